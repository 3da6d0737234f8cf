import pytest
from sklearn.inspection import permutation_importance

from support import analyse, bit_rule, bits, loan_pipeline, loans


def test_known_answer():
    found = analyse(
        "permutation_importance", bits(), bit_rule, features=list("abc"), effort={"rows": 8000, "repeats": 20}
    )
    rises = [found.one("brier_rise", feature=name) for name in "abc"]
    assert [rise.value for rise in rises] == pytest.approx([0.100, 0.065, 0], abs=0.002)
    assert rises[0].low < 0.100 < rises[0].high


@pytest.mark.parametrize(("metric", "scoring"), [("auc_drop", "roc_auc"), ("brier_rise", "neg_brier_score")])
def test_agrees_with_scikit_learn_on_a_fitted_pipeline(metric, scoring):
    model, table = loan_pipeline(loans(seed=1)), loans(2000)
    found = analyse("permutation_importance", table, model, effort={"repeats": 30})
    rows = table.drop(columns="y")
    stock = permutation_importance(model, rows, table.y, scoring=scoring, n_repeats=30, random_state=0)
    for name, mean, spread in zip(rows, stock.importances_mean, stock.importances_std, strict=True):
        # Two means of 30 shuffles each, within four standard errors.
        assert found.one(metric, feature=name).value == pytest.approx(
            mean, abs=4 * spread * (2 / 30) ** 0.5 + 1e-9
        )
