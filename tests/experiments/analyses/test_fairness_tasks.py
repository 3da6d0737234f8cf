"""Fairness with no outcome, with some, of amounts and of classes, and under weights."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from fairlearn import metrics as fair
from scipy import stats
from sklearn.metrics import mean_absolute_error, precision_score

from auditfolio.experiments.engine.execution import jobs
from auditfolio.experiments.models.multiclass import classifier
from support import (
    AMOUNT,
    CLASSES,
    NO_OUTCOME,
    Found,
    analyse,
    grades,
    loan_risk,
    loans,
    opened,
    prices,
    true_price,
)

SCORES = [{"name": "vendor", "scores": "score"}]
DECISIONS = [{"name": "vendor", "decisions": "picked"}]


def audit(table, **domain):
    return analyse("fairness", table, **({"models": SCORES, "sensitive": ["sex"]} | domain))


def weighted(table):
    return table.assign(w=np.random.default_rng(0).lognormal(0, 0.5, len(table)) * (1 + table.amount / 2000))


def agrees(found, measures, y, predicted, table):
    weights = {name: {"sample_weight": table.w} for name in measures}
    stock = fair.MetricFrame(
        metrics=measures, y_true=y, y_pred=predicted, sensitive_features=table.sex, sample_params=weights
    )
    for group, row in stock.by_group.iterrows():
        assert [found.one(name, group=group).value for name in measures] == pytest.approx(row.tolist())
    return stock.by_group


def test_weighted_rates_agree_with_fairlearn_on_all_rows_and_errors_on_those_with_an_outcome():
    table = weighted(loans(3000))
    table = table.assign(score=loan_risk(table), y=table.y.mask(table.index % 3 == 0))
    found, known = audit(table, weights="w"), table.dropna(subset="y")
    rates = agrees(found, {"selection_rate": fair.selection_rate}, table.sex, table.score >= 0.5, table)
    assert min(item.value for item in found.where("impact_ratio")) == pytest.approx(
        rates.selection_rate.min() / rates.selection_rate.max()
    )
    assert found.one("selection_rate", group="F").detail.hits == (table.score[table.sex == "F"] >= 0.5).sum()
    errors = {
        "precision": precision_score,
        "true_positive_rate": fair.true_positive_rate,
        "false_positive_rate": fair.false_positive_rate,
        "false_negative_rate": fair.false_negative_rate,
    }
    agrees(found, errors, known.y.astype(int), (known.score >= 0.5) * 1, known)


def test_weighted_means_agree_with_fairlearn():
    table = weighted(prices(2000))
    table["score"] = true_price(table) + 8 * (table.sex == "M")
    measures = {
        "mean_prediction": fair.mean_prediction,
        "mae": mean_absolute_error,
        "bias": lambda y, predicted, sample_weight: np.average(predicted - y, weights=sample_weight),
    }
    found = audit(table, target=AMOUNT, weights="w")
    stock = agrees(found, measures, table.y, table.score, table)
    gaps = [found.one(name, group="M").value for name in ("prediction_gap", "error_gap", "bias_gap")]
    assert gaps == pytest.approx((stock.loc["M"] - stock.loc["F"]).tolist())
    assert not found.where("selection_rate") and not found.where("impact_ratio")


@pytest.mark.parametrize(
    ("shift", "noise", "verdicts"),
    [
        (0, 0, ("within_tolerance",) * 3),
        (5, 0, ("disparity", "disparity", "within_tolerance")),
        (0, 15, ("within_tolerance", "within_tolerance", "disparity")),
    ],
)
def test_each_gap_of_an_amount_finds_its_own_fault(shift, noise, verdicts):
    table = prices(20_000)
    push = shift + noise * np.random.default_rng(5).normal(size=len(table))
    table["score"] = true_price(table) + push * (table.sex == "M")
    found = audit(table, target=AMOUNT)
    assert tuple(found.one(name).verdict for name in ("prediction_gap", "bias_gap", "error_gap")) == verdicts
    gap = found.one("prediction_gap")
    welch = stats.ttest_ind(*(table.score[table.sex == sex] for sex in "MF"), equal_var=False)
    assert (gap.low, gap.high) == pytest.approx(tuple(welch.confidence_interval()), abs=1e-3)
    assert gap.detail.standard_deviations == pytest.approx(gap.value / table.y.std(), rel=1e-3)
    lenient = {"standard_deviations": 1, "ratio": 0.5}
    assert not audit(table, target=AMOUNT, tolerance=lenient).where(verdict="disparity")


@pytest.mark.parametrize(
    ("noise", "times", "verdict"),
    [(1, 1, "within_tolerance"), (1, 2, "disparity"), (1, 0.5, "disparity"), (1e-6, 2, "within_tolerance")],
)
def test_the_errors_of_an_accurate_regression_are_compared_by_their_ratio(noise, times, verdict):
    table = prices(2000)
    errors = np.random.default_rng(5).normal(0, noise, len(table)) * np.where(table.sex == "M", times, 1)
    gap = audit(table.assign(score=table.y + errors), target=AMOUNT).one("error_gap")
    assert abs(gap.detail.standard_deviations) < 0.05 and gap.verdict == verdict


def test_an_aim_gives_selection_rates_and_impact_ratios():
    table = prices(2000).assign(score=true_price)
    found = audit(table, target=AMOUNT | {"aim": 130, "positive_is": "bad"})
    under = (table.score < 130).groupby(table.sex).mean()
    assert found.one("selection_rate", group="M").value == pytest.approx(1 - under["M"])
    assert found.one("impact_ratio", group=under.idxmin()).value == pytest.approx(under.min() / under.max())


def test_one_residual_does_not_follow_from_the_bias_and_the_size_of_errors():
    table = prices(400)
    table["score"] = table.y + np.where(table.index == 0, -7, 5 + table.age / 10)
    found, own = audit(table, target=AMOUNT), table.sex[0]
    assert found.one("mae", group=own).withheld and found.one("error_gap").withheld
    assert found.one("bias", group=own).value is not None


@pytest.mark.parametrize(
    ("higher_is", "positive_is"), [(h, p) for h in ("positive", "negative") for p in ("good", "bad")]
)
def test_the_scoring_ratio_is_of_the_favourable_side_of_the_median(higher_is, positive_is):
    table = loans(2000).drop(columns="y")
    table["score"] = np.random.default_rng(1).normal(600, 50, len(table)) + 40 * (table.sex == "M")
    models = [SCORES[0] | {"higher_is": higher_is, "threshold": 700}]
    found = audit(table, models=models, target={"positive_is": positive_is})
    above = (table.score > table.score.median()).groupby(table.sex).mean()
    positive = above if higher_is == "positive" else 1 - above
    favoured = positive if positive_is == "good" else 1 - positive
    assert found.one("scoring_rate", group="M").value == pytest.approx(positive["M"])
    ratio = found.one("scoring_impact_ratio", group=favoured.idxmin())
    assert (ratio.value, ratio.verdict) == (pytest.approx(favoured.min() / favoured.max()), "disparity")


def test_decisions_alone_have_nothing_about_scores_or_errors():
    picked = np.concatenate([np.arange(2435) < 157, np.arange(2435) < 235])
    table = pd.DataFrame({"sex": np.repeat(["F", "M"], 2435), "picked": picked * 1})
    found = audit(table, models=DECISIONS, target=NO_OUTCOME)
    assert {item.metric for item in found} == {
        "selection_rate",
        "group_fairness",
        "impact_ratio",
        "causal_discrimination",
    }
    ratio = found.one("impact_ratio", group="F")
    assert (ratio.value, ratio.verdict) == (pytest.approx(157 / 235), "disparity")


@pytest.mark.parametrize("approved_is_flagged", [True, False])
@pytest.mark.parametrize("overrides", [0, 0.02])
def test_tests_that_are_true_by_construction_get_no_verdict(approved_is_flagged, overrides):
    table = loans(20_000).assign(score=loan_risk)
    exception = (np.random.default_rng(3).random(len(table)) < overrides) & (table.sex == "M")
    table["y"] = table.y.where(((table.score >= 0.5) == approved_is_flagged) | exception)
    found = audit(table)
    assert {item.metric for item in found.where(verdict="not_applicable")} == {
        *("equal_opportunity", "predictive_equality", "causal_discrimination"),
        *["predictive_parity"] * (not approved_is_flagged),
    }
    assert not found.where("true_positive_rate") and not found.where(verdict="disparity")
    assert found.one("group_fairness").n == (table.sex == "M").sum()


def test_classes_are_tested_together_where_the_study_names_some_and_else_each():
    table = grades(3000)
    table["picked"] = table.y.mask((table.sex == "M") & (table.index % 2 == 0), "C")
    found = audit(table, models=DECISIONS, target=CLASSES | {"positive": ["A", "B"], "positive_is": "good"})
    shares = (table.picked != "C").groupby(table.sex).mean()
    assert {item.output for item in found} == {"A or B"}
    assert found.one("impact_ratio", group="M").value == pytest.approx(shares["M"] / shares["F"])
    each = audit(table, models=DECISIONS, target=CLASSES)
    assert [item.output for item in each.where("group_fairness", verdict="disparity")] == ["A", "B", "C"]


def of_formula(table, target, model_of):
    audit = opened(
        table.assign(score=120.0, picked=table.y),
        target=target,
        sensitive=["sex"],
        features=["amount", "sex"],
        models=DECISIONS if target["task"] == "multiclass" else SCORES,
    )
    amount, sex = (audit.dataset.feature_names.index(name) for name in ("amount", "sex"))
    male = audit.dataset.column("sex").code("M", "")
    audit.models["vendor"] = model_of(
        audit.models["vendor"], audit.dataset.test.x, lambda x: (x[:, amount], x[:, sex] == male)
    )
    return Found(
        jobs.analyse(audit.blank("vendor", "fairness"), audit.context("vendor", "fairness")).findings
    )


@pytest.mark.parametrize("push", [0, 0.5])
def test_a_prediction_that_moves_with_the_column_alone_uses_it(push):
    def model_of(model, held_out, columns):
        def predict(x):
            amount, is_male = columns(x)
            return amount / 30 + push * is_male * (amount > 5000)

        return replace(model, scorer=predict, scores=predict(held_out))

    table = prices(2000)
    found, share = of_formula(table, AMOUNT, model_of), (table.amount > 5000).mean() * bool(push)
    use = found.one("causal_discrimination")
    assert (use.value, use.verdict) == (pytest.approx(share), "disparity" if push else "within_tolerance")
    assert found.one("score_shift").value == pytest.approx(push * share)


def test_a_use_among_the_other_classes_does_not_pass():
    def model_of(model, held_out, columns):
        def chances(x):
            amount, is_male = columns(x)
            return 0.1 + 0.7 * np.eye(3)[np.where(amount < 3000, 0, 1 + is_male)]

        return classifier(model.card, model.inputs, chances(held_out), chances)

    table = grades(2000)
    use = of_formula(table, CLASSES | {"positive": ["A"]}, model_of).one("causal_discrimination")
    assert (use.value, use.verdict) == (0, "disparity")
    assert use.detail.other_classes == pytest.approx((table.amount >= 3000).mean())
