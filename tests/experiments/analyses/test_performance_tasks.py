"""Performance, thresholds and baselines for amounts, classes and bare decisions, and under weights."""

import numpy as np
import pytest
from sklearn import metrics
from sklearn.ensemble import ExtraTreesClassifier, ExtraTreesRegressor

from auditfolio.experiments.analyses.performance.conformal import half_width
from auditfolio.experiments.data.design import Design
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
    prices,
    true_grades,
    true_price,
)

SCORES = [{"name": "m", "scores": "s"}]
CHANCES = [{"name": "m", "scores": {name: f"p{name}" for name in "ABC"}}]


@pytest.fixture(params=["plain", "weighted and partly labelled"])
def sampled(request):
    """From a table to the one to audit, its settings, its rows with an outcome, and their weights."""

    def sample(table):
        if request.param == "plain":
            return table, {}, table, None
        rng = np.random.default_rng(7)
        table = table.assign(w=rng.lognormal(0, 0.5, len(table)) * (1 + (table.age > 40)))
        known = rng.random(len(table)) < 0.7
        return table.assign(y=table.y.where(known)), {"weights": "w"}, table[known], table.w[known]

    return sample


def with_chances(table, chances):
    return table.assign(**{f"p{name}": column for name, column in zip("ABC", chances.T, strict=True)})


def assert_agrees(found, stock, **fields):
    assert {name: found.one(name, **fields).value for name in stock} == pytest.approx(stock)


def test_yes_or_no_agrees_with_scikit_learn(sampled):
    table, settings, known, weights = sampled(loans().assign(s=loan_risk))
    result, given = artifact("performance", table, models=SCORES, **settings), {"sample_weight": weights}
    stock = {
        "auc": metrics.roc_auc_score(known.y, known.s, **given),
        "brier": metrics.brier_score_loss(known.y, known.s, **given),
        "accuracy": metrics.accuracy_score(known.y, known.s >= 0.5, **given),
        "precision": metrics.precision_score(known.y, known.s >= 0.5, **given),
        "selection_rate": np.average(table.s >= 0.5, weights=table.get("w")),
        "true_positives": len(known)
        * metrics.confusion_matrix(known.y, known.s >= 0.5, normalize="all", **given)[1, 1],
    }
    assert_agrees(Found(result.findings), stock)
    curve = np.column_stack(metrics.roc_curve(known.y, known.s, drop_intermediate=False, **given)[:2])
    for point in zip(result.plot["false_positive_rate"], result.plot["true_positive_rate"], strict=True):
        assert np.abs(curve - point).sum(1).min() < 1e-9
    in_use = analyse("thresholds", table, models=SCORES, **settings).one("accuracy", current=True)
    assert in_use.value == pytest.approx(stock["accuracy"])


def test_amounts_agree_with_scikit_learn(sampled):
    table, settings, known, weights = sampled(prices().assign(s=lambda frame: true_price(frame) + 3))
    found = analyse("performance", table, target=AMOUNT, models=SCORES, **settings)
    stock = {
        "rmse": metrics.root_mean_squared_error,
        "mae": metrics.mean_absolute_error,
        "r2": metrics.r2_score,
    }
    stock = {name: measure(known.y, known.s, sample_weight=weights) for name, measure in stock.items()}
    assert_agrees(found, stock | {"bias": np.average(known.s - known.y, weights=weights)})
    assert found.one("rmse").detail.constant == pytest.approx(stock["rmse"] / (1 - stock["r2"]) ** 0.5)
    assert found.one("auc_lead").verdict is None and min(band.n for band in found.where("band_outcome")) >= 30


def test_classes_agree_with_scikit_learn(sampled):
    # Without ties, which a last digit would break one way here and another there.
    untied = 0.9 * true_grades(grades()) + 0.1 * np.random.default_rng(0).dirichlet([1, 1, 1], 1500)
    table, settings, known, weights = sampled(with_chances(grades(), untied))
    result = artifact("performance", table, target=CLASSES, models=CHANCES, **settings)
    found, given, chances = Found(result.findings), {"sample_weight": weights}, untied[known.index]
    picked = np.array(list("ABC"))[chances.argmax(1)]
    whole = {
        "accuracy": metrics.accuracy_score(known.y, picked, **given),
        "log_loss": metrics.log_loss(known.y, chances, **given),
    }
    assert_agrees(found, whole, output=None)
    for name in "ABC":
        stock = {
            "auc": metrics.roc_auc_score(known.y == name, known[f"p{name}"], **given),
            "true_positive_rate": metrics.recall_score(known.y == name, picked == name, **given),
        }
        assert_agrees(found, stock, output=name)
    matrix = metrics.confusion_matrix(known.y, picked, labels=result.plot["actual"], normalize="all", **given)
    assert np.array(result.plot["counts"]) == pytest.approx(len(known) * matrix, abs=0.01)


def test_classes_in_the_wrong_order_raise_one_alarm():
    table = with_chances(grades(), true_grades(grades())[:, ::-1])
    found = analyse("performance", table, target=CLASSES, models=CHANCES)
    assert [(item.metric, item.output) for item in found.where(verdict="suspect")] == [("accuracy", None)]


def test_a_class_that_is_never_picked_raises_none():
    table = grades().assign(d=lambda frame: frame.y.replace("C", "B"))
    found = analyse("performance", table, target=CLASSES, models=[{"name": "m", "decisions": "d"}])
    assert not found.where(verdict="suspect") and not found.where("auc") and not found.where("log_loss")


def test_worse_than_the_mean_is_suspect():
    table = prices().assign(s=lambda frame: true_price(frame) + 80)
    assert analyse("performance", table, target=AMOUNT, models=SCORES).one("r2").verdict == "suspect"


def test_an_interval_falls_short_only_where_errors_are_larger():
    table = prices(4000).assign(s=true_price)
    table["y"] += np.random.default_rng(2).normal(0, 25, 4000) * (table.job == "none")
    found = analyse("performance", table, target=AMOUNT, models=SCORES, sensitive=["job", "sex"])
    assert [item.group for item in found.where("coverage", verdict="falls_short")] == ["none"]
    overall = found.one("coverage", feature=None)
    assert overall.value == pytest.approx(0.9, abs=0.03) and overall.n + found.one("interval_width").n == 4000


def test_the_half_width_is_the_conformal_quantile_but_never_an_extreme():
    misses = np.arange(1, 201) - 0.5
    assert half_width(misses, Design(np.arange(200))) == 181
    assert half_width(misses[:50], Design(np.arange(50))) is None


@pytest.mark.parametrize("seen", [True, False])
@pytest.mark.parametrize("task", ["amount", "classes"])
def test_a_model_judged_on_its_training_rows_is_suspect(task, seen):
    make = prices if task == "amount" else grades
    table, fitted_on = (make(1000, seed).dropna() for seed in (0, 0 if seen else 5))
    inputs = ["amount", "age", "income"]
    if task == "amount":
        forest = ExtraTreesRegressor(20, random_state=0).fit(fitted_on[inputs], fitted_on.y)
        found = analyse(
            "performance",
            table.assign(s=forest.predict(table[inputs])),
            target=AMOUNT,
            models=SCORES,
            features=inputs,
        )
    else:
        forest = ExtraTreesClassifier(20, random_state=0).fit(fitted_on[inputs], fitted_on.y)
        found = analyse(
            "performance",
            with_chances(table, forest.predict_proba(table[inputs])),
            target=CLASSES,
            models=CHANCES,
            features=inputs,
        )
    assert bool(found.where("auc_lead", verdict="suspect")) == seen


def test_without_an_outcome_there_are_only_rates_and_gaps():
    table = loans(3000).assign(s=lambda frame: loan_risk(frame) * np.where(frame.sex == "F", 1, 0.5))
    table, study = table.drop(columns="y"), {"target": NO_OUTCOME, "models": SCORES, "sensitive": ["sex"]}
    assert {item.metric for item in analyse("performance", table, **study)} == {"threshold", "selection_rate"}
    found = analyse("thresholds", table, **study)
    assert {item.metric for item in found} == {"selection_rate", "widest_gap"} and len(found) > 40
    for gap in found.where("widest_gap"):
        assert gap.value == pytest.approx(np.ptp((table.s > gap.at).groupby(table.sex).mean()), abs=0.02)


def test_decisions_alone_have_errors_but_no_curves():
    table, models = loans().assign(d=lambda frame: loan_risk(frame) > 0.5), [{"name": "m", "decisions": "d"}]
    result = artifact("performance", table, models=models)
    found = Found(result.findings)
    assert found.one("accuracy").value == pytest.approx((table.d == table.y).mean())
    assert not (result.plot or found.where("auc") or found.where("calibration"))
    assert artifact("thresholds", table, models=models).status == "not_applicable"


def test_declined_applicants_have_no_error_rates():
    table = loans(3000).assign(s=loan_risk)
    table["y"] = table.y.where(table.s < 0.5)
    found = analyse("performance", table, models=SCORES)
    assert found.one("accuracy").verdict == "not_applicable" and not found.where("true_positive_rate")
    assert found.one("selection_rate").value == pytest.approx((table.s >= 0.5).mean())
    assert not analyse("thresholds", table, models=SCORES).where("accuracy")


def test_readable_models_of_an_amount_are_in_its_units():
    found = analyse("baselines", prices(4000), target=AMOUNT, on_table=True)
    assert found.one("rmse", group="gam").value == pytest.approx(10, abs=0.7)
    assert found.one("shape", at="none").value - found.one("shape", at="employed").value == pytest.approx(
        30, abs=2
    )
    for leaf in found.where("leaf"):
        assert leaf.value == pytest.approx(leaf.detail.chance, abs=10)
    gains = analyse("baselines", prices(4000), target=AMOUNT, models=["gam"])
    assert gains.one("rmse_gain", group="tree").verdict == "better"


def test_each_class_has_its_own_readable_models():
    found = analyse("baselines", grades(4000), target=CLASSES, on_table=True)
    best = true_grades(grades(4000)).max(1).mean()
    assert found.one("accuracy", group="gam").value == pytest.approx(best, abs=0.04)
    falling, rising = (found.where("shape", feature="amount", output=name) for name in "AC")
    assert falling[0].value > 1 > -1 > falling[-1].value and rising[0].value < -1 < 1 < rising[-1].value
