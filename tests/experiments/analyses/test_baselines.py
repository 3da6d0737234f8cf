import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from support import analyse, artifact, loan_risk, loans


def table(chance):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {"a": rng.integers(10, size=8000), "b": rng.normal(size=8000), "kind": rng.choice(list("pqr"), 8000)}
    )
    return frame.assign(y=rng.random(8000) < chance(frame))


def test_the_additive_model_recovers_its_terms_and_a_black_box_buys_nothing():
    rows = table(lambda frame: expit(0.3 * (frame.a - 4.5) + (frame.kind == "p")))
    found = analyse("baselines", rows, on_table=True)
    curve = found.where("shape", feature="a")
    assert [point.value for point in curve] == pytest.approx(
        [0.3 * (point.at - 4.5) for point in curve], abs=0.25
    )
    assert found.one("shape", at="p").value - found.one("shape", at="q").value == pytest.approx(1, abs=0.2)
    assert analyse("baselines", rows, models=["lightgbm"]).one("auc_gain", group="gam").verdict != "better"


def test_the_tree_and_the_rules_recover_a_rule():
    found = analyse(
        "baselines",
        table(lambda frame: np.where((frame.a > 4) & (frame.kind == "p"), 0.9, 0.1)),
        on_table=True,
    )
    first, _otherwise = found.where("rule")
    assert first.detail.stored()["conditions"] == [
        {"feature": "a", "state": {"above": 4}},
        {"feature": "kind", "state": {"is": "p"}},
    ]
    assert (first.value, first.detail.support) == pytest.approx((0.9, 1 / 6), abs=0.04)
    assert sum(
        leaf.detail.support for leaf in found.where("leaf") if leaf.detail.chance > 0.5
    ) == pytest.approx(first.detail.support)


def test_a_black_box_buys_what_no_sum_of_curves_can_hold():
    rows = table(lambda frame: expit(frame.b * (frame.a - 4.5)))
    assert analyse("baselines", rows, models=["lightgbm"]).one("auc_gain", group="gam").low > 0.25


def test_without_training_rows_there_are_no_baselines():
    assert "no training rows" in artifact("baselines", loans(), loan_risk).reason
