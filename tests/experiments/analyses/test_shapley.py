import numpy as np
import pandas as pd
import pytest
import shap
from hypothesis import given
from hypothesis import strategies as st

from auditfolio.experiments.analyses.shapley import stratified
from auditfolio.experiments.models.attribution import by_shap
from auditfolio.experiments.models.model import Model
from support import analyse, bit_rule, bits, loan_risk, loans


def test_known_answer():
    found = analyse("shapley", bits(), bit_rule, features=list("abc"), explain=[8], publish={"rows": True})
    assert found.one("base", row="8").value == pytest.approx(0.35, abs=0.002)
    assert found.one("prediction", row="8").value == pytest.approx(0.8)
    values = [found.one("contribution", row="8", feature=name).value for name in "abc"]
    assert values == pytest.approx([0.25, 0.20, 0], abs=0.003)


def test_values_add_up_with_gaps_and_categories_and_start_from_the_mean():
    table = loans()
    found = analyse("shapley", table, loan_risk, features=list(table)[:-1], effort={"rows": 40})
    assert len(found.where("prediction")) == 5
    for prediction in found.where("prediction"):
        base = found.one("base", row=prediction.row).value
        parts = found.where("contribution", row=prediction.row)
        assert [part.feature for part in parts] == ["income", "amount", "age", "job", "sex"]
        assert base + sum(part.value for part in parts) == pytest.approx(prediction.value)
        assert base == pytest.approx(loan_risk(table).mean(), abs=1e-3)
    assert found.one("mean_absolute", feature="sex").value == pytest.approx(0, abs=1e-12)


def test_many_features_that_vary_little_around_a_large_value():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(1e7 + rng.random((100, 12)).round(3)).add_prefix("x").assign(y=[0, 1] * 50)
    found = analyse(
        "shapley",
        table,
        lambda frame: (frame["x0"] - 1e7) / 2,
        threshold=0.5,
        explain=[1],
        publish={"rows": True},
        effort={"rows": 30},
    )
    assert found.one("contribution", feature="x0").value == pytest.approx(
        (table.x0[0] - table.x0.mean()) / 2, abs=1e-7
    )


@given(st.integers(0, 1000), st.integers(101, 3000), st.floats(0.2, 8))
def test_the_background_has_the_mean_of_the_table(seed, rows, skew):
    scores = np.random.default_rng(seed).random(rows) ** skew
    chosen = stratified(scores, 100)
    assert len(set(chosen)) == 100
    assert scores[chosen].mean() == pytest.approx(scores.mean(), abs=0.01)


def test_overall_figures_of_a_product_match_its_exact_values():
    found = analyse("shapley", bits(50), lambda frame: 0.8 * frame.a * frame.b, features=list("abc"))
    # The value of a is 0.4 (a - 1/2)(b + 1/2).
    size = found.one("mean_absolute", feature="a")
    assert size.low < 0.2 < size.high and size.high - size.low < 0.06
    means = [item.value for item in found.where("mean_contribution", feature="a")]
    assert means == pytest.approx([-0.2, 0.2], abs=0.03)


def test_sampled_sets_give_nothing_to_a_feature_that_changes_nothing():
    rng = np.random.default_rng(0)
    background, x = rng.random((100, 14)), rng.random((3, 14))
    rule = Model(None, lambda rows: rows[:, 1:].prod(1) ** 0.2, None, (), np.empty(0))
    values = by_shap(rule, background, x, 20, 0)
    assert not values[:, 0].any()
    exact = shap.ExactExplainer(rule.scorer, shap.maskers.Independent(background))(x, silent=True).values
    assert values == pytest.approx(exact, abs=0.003)
