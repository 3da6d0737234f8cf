"""Explanations of amounts, classes and decisions with no outcome, with and without weights."""

import numpy as np
import pandas as pd
import pytest
from sklearn.inspection import partial_dependence, permutation_importance
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import make_scorer, roc_auc_score

from auditfolio.errors import UserError
from auditfolio.experiments.context import Case
from auditfolio.experiments.models.attribution import stratified
from benchmarks.validation import audits
from benchmarks.validation.tasks_explanations import CLASSES as GRADES
from benchmarks.validation.tasks_explanations import FEATURES, SLOPES, audit_of, draw, grade, price
from support import (
    AMOUNT,
    CLASSES,
    NO_OUTCOME,
    Found,
    analyse,
    artifact,
    grades,
    loan_risk,
    loans,
    opened,
    prices,
)

pytestmark = pytest.mark.xdist_group("shap")
FIRST = {"explain": [1], "publish": {"rows": True}}
either_way = pytest.mark.parametrize("weighted", [False, True])


def explained(analysis, table, formula, **domain):
    audit = audit_of(table, formula, **domain)
    audit.cases = (Case("1", audit.dataset.test.x[0], {}),)
    return Found(audits.found(audit, "true", analysis))


def means(table):
    return np.average(table[FEATURES], 0, table.get("w"))


def values(found):
    return np.array([item.value for item in found])


@either_way
def test_the_curves_of_a_linear_amount(weighted):
    table = draw(price, 1000, 0, weighted)
    for analysis, metric, level in (
        ("partial_dependence", "mean_prediction", price(means(table))),
        ("ale", "effect", 0),
    ):
        found = explained(analysis, table, price)
        for name, slope, mean in zip(FEATURES, SLOPES, means(table), strict=True):
            curve = found.where(metric, feature=name)
            at = np.array([point.at for point in curve])
            # ALE is centred on rows that are held within its grid.
            assert values(curve) == pytest.approx(level + slope * (at - mean), abs=1e-6 if level else 0.2)
    assert not found.where("dependence_gap")
    assert np.median([point.at for point in found.where("effect", feature="b")]) == pytest.approx(
        0.5, abs=0.04
    )


@either_way
@pytest.mark.parametrize(("analysis", "metric"), [("shapley", "contribution"), ("lime", "weight")])
def test_a_case_of_a_linear_amount(analysis, metric, weighted):
    table = draw(price, 2000, 0, weighted)
    found = explained(analysis, table, price, effort={"rows": 30})
    expected = SLOPES * (table.loc[0, FEATURES].to_numpy(float) - means(table))
    # Ignoring the weights would move the first by 75, and the second by 18.
    assert values(found.where(metric)) == pytest.approx(expected, abs=4)


@either_way
def test_the_interaction_of_a_product(weighted):
    table = draw(price, 4000, 0, weighted)
    found = explained("interactions", table, lambda x: 5000 + 1000 * x[:, 0] * x[:, 1])
    # The product of the standard deviations, with b moved to the nearest of six points.
    spread = np.cov(np.linspace(0.02, 0.98, 6), aweights=[0.116, *[0.192] * 4, 0.116], ddof=0) ** 0.5
    assert found.one("strength", feature="a", group="b").value == pytest.approx(1000 / 2 * spread, rel=0.02)
    assert found.one("strength", feature="a", group="c").value == pytest.approx(0, abs=1e-9)


@pytest.mark.parametrize("unit", [1e-6, 1e6])
def test_verdicts_do_not_depend_on_the_unit(unit):
    table = draw(price, 1000, 0).assign(y=lambda frame: frame.y * unit)

    def verdicts(dip):
        def formula(x):
            return unit * (5000 + 300 * x[:, 0] + 200 * np.maximum(x[:, 1] - 0.5, 0) - dip * x[:, 1])

        return explained("ale", table, formula, expect={"b": "rises"}).one("expectation").verdict

    assert (verdicts(2), verdicts(40)) == ("consistent", "contradicted")


@either_way
@pytest.mark.parametrize("formula", [price, grade])
def test_agreement_with_scikit_learn(formula, weighted):
    table = draw(formula, 1000, 0)
    if weighted:
        # scikit-learn lends values unweighted, so these weights do not go with the features.
        table["w"] = np.where(table.y > (5000 if formula is price else "A"), 1.3, 1) * (1 + table.index % 3)
    x, weights = table[FEATURES].to_numpy(), table.get("w")
    model = (LinearRegression() if formula is price else LogisticRegression()).fit(x, table.y)
    predict, outputs = (model.predict, [None]) if formula is price else (model.predict_proba, GRADES)

    found = explained("partial_dependence", table, predict)
    curves = [found.where("mean_prediction", feature="b", output=output) for output in outputs]
    grid = {1: [point.at for point in curves[0]]}
    stock = partial_dependence(model, x, [1], custom_values=grid, sample_weight=weights, method="brute")
    assert np.array([*map(values, curves)]) == pytest.approx(stock["average"])

    def auc_of_b(y, chances, sample_weight=None):
        return roc_auc_score(y == "B", chances[:, 1], sample_weight=sample_weight)

    scoring = {"rmse_rise": "neg_root_mean_squared_error", "r2_drop": "r2"}
    if formula is grade:
        scoring = {"auc_drop": make_scorer(auc_of_b, response_method="predict_proba")}
    found = explained("permutation_importance", table, predict, effort={"repeats": 30})
    for metric, scorer in scoring.items():
        stock = permutation_importance(
            model, x, table.y, scoring=scorer, n_repeats=30, random_state=0, sample_weight=weights
        )
        own = values(found.where(metric, output=None if formula is price else "B"))
        assert (abs(own - stock.importances_mean) <= 4 * stock.importances_std * (2 / 30) ** 0.5 + 1e-9).all()


def test_the_classes_agree_with_shap():
    import shap

    table = draw(grade, 100, 0)
    found, x = explained("shapley", table, grade, effort={"rows": 30}), table[FEATURES].to_numpy()
    stock = shap.ExactExplainer(grade, shap.maskers.Independent(x, max_samples=100))(x[:1], silent=True)
    own = np.array([values(found.where("contribution", output=name)) for name in GRADES])
    assert np.abs(own.T - stock.values[0]).max() < 1e-6


@either_way
def test_the_classes_share_a_background_that_has_their_means(weighted):
    table = draw(grade, 3000, 0, weighted)
    found = explained("shapley", table, grade, effort={"rows": 30})
    bases = values(found.where("base"))
    assert bases.sum() == pytest.approx(1)
    assert bases == pytest.approx(np.average(grade(table[FEATURES].to_numpy()), 0, table.get("w")), abs=0.002)
    assert values(found.where("contribution", feature="a")).sum() == pytest.approx(0, abs=1e-9)


@pytest.mark.parametrize("rows", [60, 5000])
def test_a_weighted_background_is_weighted_also_in_what_the_score_ignores(rows):
    scores, heavy = np.random.default_rng(0).random(rows), np.arange(rows) % 2
    chosen = stratified(scores, 100, 1.0 + 8 * heavy)
    assert scores[chosen].mean() == pytest.approx(np.average(scores, weights=1 + 8 * heavy), abs=0.002)
    assert heavy[chosen].mean() == pytest.approx(0.9, abs=0.1)


def test_an_expectation_is_about_the_positive_classes():
    table, expect = draw(grade, 600, 0), {"a": "falls"}
    found = explained("ale", table, grade, expect=expect, target=CLASSES | {"positive": ["B", "C"]})
    assert (found.one("expectation").output, found.one("expectation").verdict) == ("B or C", "consistent")
    with pytest.raises(UserError, match=r"target\.positive"):
        audit_of(table, grade, expect=expect)


def test_gradients_add_up_to_an_amount_and_are_left_out_for_classes():
    found = analyse("attention", prices(600), target=AMOUNT, models=["tabnet"], **FIRST)
    start, end = (found.one(metric).value for metric in ("base", "prediction"))
    assert 50 < end < 250
    assert values(found.where("integrated_gradient")).sum() == pytest.approx(end - start, abs=0.01)
    found = analyse("attention", grades(400), target=CLASSES, models=["tabnet"])
    assert {item.metric for item in found} == {"mask", "excitation"}


@pytest.mark.parametrize(
    "analysis", ["partial_dependence", "ale", "interactions", "shapley", "lime", "what_if"]
)
def test_a_model_with_no_outcome_is_explained(analysis):
    table = loans(400).drop(columns="y")
    found = analyse(analysis, table, loan_risk, target=NO_OUTCOME, sensitive=["sex"], effort={"rows": 40})
    assert found and not [item for item in found if item.row and "true" in item.row]


def test_only_rows_with_an_outcome_are_shuffled():
    table = loans(800)
    table["y"] = table.y.where(loan_risk(table) < 0.5)
    assert opened(table, loan_risk).dataset.test.labelled.mean() < 0.9
    partly, known = (
        analyse("permutation_importance", rows, loan_risk, threshold=0.5)
        for rows in (table, table.dropna(subset="y"))
    )
    assert values(partly) == pytest.approx(values(known))


@pytest.mark.parametrize(
    ("count", "kept"), [(3, {"members"}), (7, {"scores", "curves", "flagged", "flagged_curves"})]
)
def test_few_classes_are_published_once_and_many_as_curves(count, kept):
    table = loans(700).assign(y=lambda frame: pd.qcut(frame.amount, count, list("ABCDEFG")[:count]))
    result = artifact(
        "what_if", table, target=CLASSES, models=["gam"], explain=[1], publish={"model": True, "rows": True}
    )
    assert set(result.outputs["A"].plot) == kept
    assert len(result.plot.get("parts", [])) == (count if "members" in kept else 0)
