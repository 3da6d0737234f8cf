import numpy as np
import pandas as pd
import pytest
from fairlearn import metrics as fair
from sklearn.metrics import precision_score

from auditfolio.errors import UserError
from auditfolio.experiments.analyses.fairness import rule as verdicts
from auditfolio.experiments.stats.intervals import Rate
from auditfolio.specs.analyses.fairness import Tolerance
from support import Rule, analyse, loan_pipeline, loan_risk, loans, opened

SCORES = [{"name": "vendor", "scores": "score"}]


def flagging(**groups):
    """Groups of (rows, share flagged), whose outcomes alternate."""
    parts = [
        pd.DataFrame(
            {"s": name, "score": (np.arange(rows) < round(rows * share)) * 1.0, "y": np.arange(rows) % 2}
        )
        for name, (rows, share) in groups.items()
    ]
    return pd.concat(parts)


def audit(table, **domain):
    return analyse("fairness", table, **({"models": SCORES, "sensitive": ["s"]} | domain))


def test_rates_agree_with_fairlearn_on_a_fitted_pipeline():
    model, table = loan_pipeline(loans(seed=1)), loans(3000)
    found = analyse("fairness", table, model, sensitive=["job", "sex"])
    decisions = model.predict(table.drop(columns="y"))
    measures = {
        "selection_rate": fair.selection_rate,
        "precision": precision_score,
        "true_positive_rate": fair.true_positive_rate,
        "false_positive_rate": fair.false_positive_rate,
    }
    for columns in (["job"], ["sex"], ["job", "sex"]):
        stock = fair.MetricFrame(
            metrics=measures, y_true=table.y, y_pred=decisions, sensitive_features=table[columns]
        )
        for group, row in stock.by_group.iterrows():
            label = group if isinstance(group, str) else " × ".join(group)
            ours = [found.one(metric, feature=" × ".join(columns), group=label).value for metric in measures]
            assert ours == pytest.approx(row.tolist())
    lowest = min(ratio.value for ratio in found.where("impact_ratio", feature="job"))
    assert lowest == pytest.approx(
        fair.demographic_parity_ratio(table.y, decisions, sensitive_features=table.job)
    )


@pytest.mark.parametrize(
    ("women", "men", "verdict"),
    [
        ((5000, 0.30), (4000, 0.50), "disparity"),
        ((20000, 0.064), (10000, 0.111), "disparity"),
        ((20000, 0.936), (10000, 0.889), "disparity"),
        ((20000, 0.30), (10000, 0.31), "within_tolerance"),
        ((200, 0.30), (100, 0.38), "inconclusive"),
        ((2500, 0.33), (1100, 0.24), "disparity"),
        ((30000, 0.30), (20000, 0.347), "inconclusive"),
        ((500, 0.64), (29, 0.0), "disparity"),
        ((500, 0.30), (15, 0.6), "too_few"),
    ],
)
def test_verdicts(women, men, verdict):
    test = audit(flagging(F=women, M=men)).one("group_fairness")
    assert (test.group, test.n, test.verdict) == ("M", men[0], verdict)
    assert test.value == pytest.approx(men[1] - women[1])


def test_the_impact_ratio_is_of_the_favourable_decision_and_against_a_named_group():
    table = flagging(F=(2000, 0.2), M=(1000, 0.6), **{"": (500, 0.0)})
    found = audit(table, target={"column": "y", "positive_is": "bad"})
    assert found.one("impact_ratio", group="M").value == pytest.approx(0.5)
    assert found.one("selection_rate", group="unknown").n == 500
    assert audit(table, target="y").one("impact_ratio").verdict == "not_applicable"


def test_small_groups_are_pooled_unnamed_and_an_empty_rate_is_no_pass():
    found = audit(flagging(F=(500, 0.3), M=(400, 0.0), X=(4, 0.5), Z=(3, 1.0)))
    assert {finding.group for finding in found} == {"F", "M", "(rare values)", None}
    pooled = found.one("selection_rate", group="(rare values)")
    assert (pooled.n, pooled.value, pooled.verdict) == (7, None, "too_few")
    assert {finding.n for finding in found.where(group="(rare values)")} == {7}
    parity = found.one("predictive_parity", group="M")
    assert (parity.n, parity.value, parity.verdict) == (0, None, "too_few")


def test_nothing_passes_when_everyone_gets_one_decision():
    found = audit(flagging(F=(50000, 0.005), M=(40000, 0.005)))
    assert found.where(verdict="inconclusive") and not found.where(verdict="within_tolerance")


@pytest.mark.parametrize(
    ("truth_for_men", "verdict"),
    [(lambda p: p, "within_tolerance"), (lambda p: p * 0.6, "disparity"), (lambda p: 1 - p, "disparity")],
)
def test_conditional_frequencies_allow_for_different_scores_within_a_band(truth_for_men, verdict):
    rng = np.random.default_rng(0)
    men = rng.random(60000) < 0.4
    score = np.where(men, rng.beta(2, 2, len(men)), rng.beta(1, 4, len(men)))
    y = rng.random(len(men)) < np.where(men, truth_for_men(score), score)
    found = audit(pd.DataFrame({"s": np.where(men, "M", "F"), "score": score, "y": y}))
    assert found.one("conditional_frequencies").verdict == verdict


def test_causal_discrimination_counts_decisions_that_turn_on_the_attribute():
    table = loans(3000)
    found = analyse(
        "fairness", table, lambda frame: 0.2 + 0.4 * (frame.sex == "M") * (frame.age < 35), sensitive=["sex"]
    )
    share = found.one("causal_discrimination")
    assert (share.value, share.verdict) == (pytest.approx((table.age < 35).mean()), "disparity")
    assert found.one("score_shift", group="M").value == pytest.approx(0.4 * share.value)
    blind = Rule(loan_risk, ["income", "amount", "job"])
    assert (
        analyse("fairness", table, blind, sensitive=["sex"]).one("causal_discrimination").verdict
        == "not_applicable"
    )


def test_repeating_people_does_not_narrow_an_interval():
    table = flagging(F=(300, 0.3), M=(200, 0.4)).assign(person=range(500))
    once = audit(table, id="person").one("selection_rate", group="M")
    repeated = audit(pd.concat([table] * 10), id="person").one("selection_rate", group="M")
    assert repeated.n == 2000
    assert (repeated.low, repeated.high) == pytest.approx((once.low, once.high), abs=0.001)


def test_the_yardstick_is_no_tiny_group_unless_the_study_names_it():
    table = flagging(a=(2500, 0.33), b=(2500, 0.32), c=(45, 0.6))
    assert audit(table).one("impact_ratio", group="b").detail.reference == "a"
    named = audit(table, sensitive={"s": {"yardstick": "c"}}).one("impact_ratio", group="b")
    assert (named.detail.reference, named.value) == ("c", pytest.approx(0.32 / 0.6))
    with pytest.raises(UserError, match=r"sensitive\.s\.yardstick"):
        audit(table, sensitive={"s": {"yardstick": "d"}})


def test_a_small_yardstick_does_not_hide_a_shortfall_against_a_large_group():
    ratio = audit(flagging(a=(2500, 0.33), b=(1100, 0.24), c=(100, 0.34))).one("impact_ratio", group="b")
    assert (ratio.detail.reference, ratio.verdict) == ("c", "disparity")


def test_an_open_test_says_what_would_settle_it():
    small = audit(flagging(F=(401, 0.3), M=(400, 0.3))).one("group_fairness")
    error = (2 * 0.3 * 0.7 / 400) ** 0.5
    assert small.detail.open_gap is None
    assert small.detail.times_the_rows == pytest.approx((2.93 * error / 0.05) ** 2, abs=1)
    real = audit(flagging(F=(6000, 0.4), M=(5000, 0.36))).one("group_fairness")
    assert (real.verdict, real.detail.open_gap) == ("inconclusive", "lower")


def test_gaps_that_cancel_over_bands_do_not_pass():
    score = np.repeat([0.3, 0.4, 0.5, 0.6, 0.7], 500)
    chances = {"F": score, "M": score + np.repeat([0.06, 0.06, 0, -0.06, -0.06], 500)}
    draw = (np.arange(len(score)) % 500 + 0.5) / 500
    table = pd.concat(pd.DataFrame({"s": name, "score": score, "y": draw < p}) for name, p in chances.items())
    test = audit(table).one("conditional_frequencies")
    assert (test.value, test.verdict) == (pytest.approx(0, abs=0.005), "inconclusive")
    assert test.detail.bands_differ


@pytest.mark.parametrize(
    ("push", "may_use", "verdict"),
    [(0.4, False, "disparity"), (0.4, True, "permitted"), (0.1, False, "inconclusive")],
)
def test_the_rarest_use_of_a_sensitive_column_does_not_pass(push, may_use, verdict):
    table = loans(3000)
    top = table.amount.nlargest(3).min()
    found = analyse(
        "fairness",
        table,
        lambda frame: (
            0.2 + push * (frame.sex == "M") * (frame.amount >= top) + 0.4 * (frame.amount < top / 4)
        ),
        sensitive={"sex": {"may_use": may_use}},
    )
    assert found.one("causal_discrimination").verdict == verdict


def test_each_pair_of_groups_has_the_share_that_the_model_itself_turns():
    table = loans(2000)
    pairs = analyse("fairness", table, loan_risk, sensitive=["job"]).where("decisions_switched")
    assert len(pairs) == table.job.nunique() * (table.job.nunique() - 1) / 2
    for pair in pairs:
        before, after = (
            loan_risk(table.assign(job=job)) >= 0.5 for job in (pair.detail.reference, pair.group)
        )
        assert pair.value == pytest.approx((before != after).mean())
        assert pair.detail.to_positive == pytest.approx((after & ~before).mean())


@pytest.mark.parametrize("seed", range(3))
def test_the_rule_is_the_same_for_either_decision_and_never_passes_a_gap_beyond_tolerance(seed):
    rng, rule = np.random.default_rng(seed), verdicts.Rule(Tolerance(), 0.002)
    for _ in range(100):
        rows = np.rint(10 ** rng.uniform(1, 4.5, 2)).astype(int)
        shares = rng.binomial(rows, np.clip(rng.random() + rng.normal(0, 0.04, 2), 0, 1)) / rows
        judged, mirrored = (
            rule.judge_rates(verdicts.pair_of(*map(Rate, rates, rows, rows))).verdict
            for rates in (shares, 1 - shares)
        )
        assert judged == mirrored or shares[1] == 0.5
        assert judged != "within_tolerance" or abs(shares[0] - shares[1]) <= 0.05


def test_spellings_of_a_gap_are_one_unknown_group_and_never_the_reference():
    table = loans(900).assign(origin=["N/A", "null", "?", "N/A", "NA", "EU"] * 150)
    (grouping,) = opened(table, sensitive=["origin"]).loaded.dataset.groupings
    assert (
        set(grouping.labels) == {"EU", "NA", "unknown"} and grouping.labels[grouping.reference] != "unknown"
    )


@pytest.mark.parametrize("reference", ["a", "b"])
def test_a_verdict_on_two_groups_is_the_same_whichever_is_the_reference(reference):
    # The rates have a ratio of 0.78, and their complements one of 0.82.
    table = flagging(a=(20000, 0.395), b=(20000, 0.505))
    found = audit(table, sensitive={"s": {"reference": reference}}, tolerance={"difference": 0.2})
    assert found.one("group_fairness").verdict == "disparity"
    assert found.one("impact_ratio", group="a").value == pytest.approx(0.395 / 0.505)


@pytest.mark.parametrize("reference", ["a", "b"])
def test_a_group_without_outcomes_needs_evidence_even_as_the_reference(reference):
    table = flagging(a=(2000, 0.5), b=(2000, 0.5))
    table["y"] = table.y.mask((table.s == "a").to_numpy() & (table.index % 201 != 0))
    test = audit(table, sensitive={"s": {"reference": reference}}).one("equal_opportunity")
    assert test.verdict == "too_few" and not test.is_secondary


def test_the_best_treated_of_many_equal_groups_is_the_reference_of_the_impact_ratios():
    groups = {f"g{number}": (40, 0.75 if number == 20 else 0.5) for number in range(60)}
    ratio = audit(flagging(**groups)).one("impact_ratio", group="g0")
    assert (ratio.detail.reference, ratio.value) == ("g20", pytest.approx(2 / 3))
