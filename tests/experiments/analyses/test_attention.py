import numpy as np
import pytest

from auditfolio.experiments.analyses.attention import integrated_gradients
from support import analyse, loans


def test_integrated_gradients_known_answer():
    credits = integrated_gradients(
        lambda x: 2 * x[:, 0] + x[:, 0] * x[:, 1], np.zeros(3), np.array([1.0, 3.0, 5.0])
    )
    assert credits == pytest.approx([3.5, 1.5, 0])


def test_masks_sum_to_one_and_gradients_to_the_change_in_prediction():
    table = loans(2000)
    found = analyse("attention", table, models=["tabnet"])
    for end in found.where("prediction"):
        change = end.value - found.one("base", row=end.row).value
        assert sum(part.value for part in found.where("integrated_gradient", row=end.row)) == pytest.approx(
            change, abs=1e-4
        )
        assert sum(part.value for part in found.where("mask", row=end.row, at=2)) == pytest.approx(1)
    assert len(found.where("prediction")) == 5
    for change in found.where("excitation", feature="amount"):
        assert change.value > 0 and change.detail.to in table.amount.to_numpy()
