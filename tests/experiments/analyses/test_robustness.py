import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from support import analyse, artifact, bit_rule, bits, loans


def test_the_search_finds_every_flip_of_a_linear_model():
    table = pd.DataFrame(np.random.default_rng(0).uniform(-1, 1, (500, 2)), columns=["a", "b"]).assign(
        y=[0, 1] * 250
    )
    found = analyse("robustness", table, lambda frame: expit(frame.a - 3 * frame.b), publish={"rows": True})
    for worst in found.where("worst_flips"):
        reach = worst.at * (table.a.std(ddof=0) + 3 * table.b.std(ddof=0))
        assert worst.value == pytest.approx((abs(table.a - 3 * table.b) < reach).mean(), abs=0.003)
    assert 0 < found.one("noise_flips", at=0.2).value < found.one("worst_flips", at=0.2).value / 2


def test_drift_is_found_in_the_column_that_moved():
    later = loans(1000, seed=1)
    for table, expected in ((later, []), (later.assign(age=later.age + 12), ["age"])):
        found = analyse("robustness", loans(2000), on_table=True, test_data=table)
        assert [finding.feature for finding in found.where(verdict="drifted")] == expected


def test_a_rare_state_that_triples_has_drifted():
    def table(rate, seed):
        return loans(6000, seed).assign(y=np.random.default_rng(seed + 9).random(6000) < rate)

    found = analyse("robustness", table(0.04, 0), on_table=True, test_data=table(0.14, 1))
    drifted = found.one(verdict="drifted")
    assert drifted.feature == "y" and drifted.value < 0.56
    assert abs(drifted.detail.after - drifted.detail.before) == pytest.approx(0.1, abs=0.015)


def test_small_whole_numbers_are_not_called_robust():
    assert artifact("robustness", bits(10), bit_rule).status == "not_applicable"
