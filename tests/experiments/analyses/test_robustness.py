import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, ndtr
from sklearn.ensemble import RandomForestClassifier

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


def normal_table(rows, seed, shift=0.0):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.normal(shift, size=(rows, 16)), columns=list("abcdefghijklmnop"))
    return table.assign(y=rng.random(rows) < 0.5)


def test_shifts_too_small_for_any_column_show_in_the_score():
    def model(frame):
        return expit(frame.sum(axis=1) / 4)

    def found(shift, **options):
        later = normal_table(1500, 1, shift)
        return analyse("robustness", normal_table(3000, 0), model, test_data=later, **options)

    assert not found(0.12, on_table=True).where(verdict="drifted")
    score = found(0.12).one("score_drift", verdict="drifted", mean_is="higher")
    assert score.low < ndtr(0.12 * 4 / 2**0.5) < score.high
    assert not found(0).where(verdict="drifted")


def test_a_model_that_knows_its_training_rows_by_heart_has_not_drifted():
    earlier = normal_table(1000, 0)[["a", "b", "y"]]
    forest = RandomForestClassifier(20, random_state=0).fit(earlier[["a", "b"]], earlier.y)
    score = analyse("robustness", earlier, forest, test_data=normal_table(1000, 1)[["a", "b", "y"]]).one(
        "score_drift"
    )
    assert score.low > 0.6 and score.verdict is None
