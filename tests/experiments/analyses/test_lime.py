import numpy as np
import pandas as pd
import pytest

from support import analyse, bits, loans

FIRST = {"explain": [1], "publish": {"rows": True}}


def test_a_linear_model_is_recovered():
    found = analyse(
        "lime",
        bits(10),
        lambda frame: 0.3 + 0.4 * frame["a"] - 0.2 * frame["b"],
        features=list("abc"),
        **FIRST,
    )
    # The first row has a = b = 0, and the table has a half of each.
    assert [found.one("weight", feature=name).value for name in "abc"] == pytest.approx(
        [-0.2, 0.1, 0], abs=0.003
    )
    assert found.one("fidelity").value > 0.99 and found.one("fidelity").verdict is None
    assert found.one("stability").value == 1


def test_a_poor_fit_is_called_poor():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.integers(2, size=(500, 9))).add_prefix("x").rename(columns={"x8": "y"})
    assert (
        analyse("lime", table, lambda frame: frame.sum(axis=1) % 2, **FIRST).one("fidelity").verdict == "poor"
    )


def test_missing_is_a_state_and_a_category_is_one_feature():
    table = loans()
    table.loc[0, ["income", "job"]] = np.nan, "none"
    found = analyse(
        "lime",
        table,
        lambda frame: 0.5 * frame["income"].isna() + 0.2 * (frame["job"] == "none"),
        threshold=0.5,
        **FIRST,
    )
    income, job = (found.one("weight", feature=name) for name in ("income", "job"))
    assert (income.detail.state.stored(), job.detail.state.stored()) == ({"is": "(missing)"}, {"is": "none"})
    expected = [0.5 * table.income.notna().mean(), 0.2 * (table.job != "none").mean()]
    assert [income.value, job.value] == pytest.approx(expected, abs=0.01)


@pytest.mark.parametrize("seed", range(3))
def test_a_sum_of_curves_is_fitted_and_each_weight_is_the_own_term_less_its_mean(seed):
    rng = np.random.default_rng(seed)
    table, heights = pd.DataFrame(rng.integers(4, size=(600, 12))).add_prefix("x"), rng.random((12, 4)) / 12

    def terms(frame):
        return heights[np.arange(12), frame.to_numpy(int)]

    found = analyse(
        "lime", table.assign(y=[0, 1] * 300), lambda frame: terms(frame).sum(1), threshold=0.5, **FIRST
    )
    weights = [found.one("weight", feature=name).value for name in table]
    assert weights == pytest.approx(terms(table)[0] - terms(table).mean(0), abs=0.001)
    assert found.one("fidelity").value > 0.99


def test_a_model_that_never_moves_has_no_weights_and_no_poor_fit():
    found = analyse("lime", bits(10), lambda frame: 0.3 + 0 * frame["a"], **FIRST)
    assert {item.value for item in found.where("weight")} == {0} and found.one("fidelity").verdict is None
