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
    # The first row has a = b = 0.
    assert [found.one("weight", feature=name).value for name in "abc"] == pytest.approx(
        [-0.4, 0.2, 0], abs=0.003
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
        "lime", table, lambda frame: 0.5 * frame["income"].isna() + 0.2 * (frame["job"] == "none"), **FIRST
    )
    income, job = (found.one("weight", feature=name) for name in ("income", "job"))
    assert (income.detail.state.stored(), job.detail.state.stored()) == ({"is": "(missing)"}, {"is": "none"})
    assert [income.value, job.value] == pytest.approx([0.5, 0.2], abs=0.01)
