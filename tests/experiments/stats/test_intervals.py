import numpy as np
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics
from sklearn.metrics import roc_auc_score
from statsmodels.stats.proportion import proportion_confint

from auditfolio.experiments.data.design import Design
from auditfolio.experiments.stats import intervals, measures


@given(st.integers(1, 500), st.floats(0, 1))
def test_a_rate_has_the_clopper_pearson_interval(n, share):
    hits = np.arange(n) < share * n
    ours = intervals.rate(hits, Design(np.arange(n)))
    assert (ours.low, ours.high) == pytest.approx(proportion_confint(hits.sum(), n, method="beta"))


def test_a_mean_has_the_cluster_robust_error():
    rng = np.random.default_rng(0)
    people = rng.integers(60, size=400)
    values = rng.normal(size=60)[people] + rng.normal(size=400)
    stock = sm.OLS(values, np.ones(400)).fit(cov_type="cluster", cov_kwds={"groups": people}, use_t=True)
    ours = intervals.mean(values, Design(people))
    assert (ours.low, ours.high) == pytest.approx(stock.conf_int()[0])


def test_newcombes_worked_example():
    # 56/70 against 48/80 with Wilson limits, from the 1998 paper.
    sides = [
        intervals.Estimate(k / n, *proportion_confint(k, n, method="wilson"), n)
        for k, n in ((56, 70), (48, 80))
    ]
    gap = intervals.difference(*sides)
    assert (gap.low, gap.high) == pytest.approx((0.0524, 0.3339), abs=1e-4)


def test_the_auc_interval_matches_a_bootstrap():
    rng = np.random.default_rng(0)
    y = rng.random(800) < 0.3
    scores = (y + rng.normal(size=800)).round(1)
    drawn = [roc_auc_score(y[rows], scores[rows]) for rows in rng.integers(800, size=(600, 800))]
    ours = intervals.auc(y, scores, Design(np.arange(800)))
    assert ours.value == pytest.approx(roc_auc_score(y, scores))
    assert (ours.low, ours.high) == pytest.approx(np.quantile(drawn, [0.025, 0.975]), abs=0.006)


@given(st.integers(0, 10**6))
def test_weighted_measures_are_scikit_learns(seed):
    rng = np.random.default_rng(seed)
    design = Design(np.arange(200), rng.lognormal(0, 1, 200))
    scores, amounts = rng.random(200).round(1), rng.normal(size=200)
    y = np.append([True, False], rng.random(198) < scores[2:])
    for measure, truth, theirs in (
        (measures.AUC, y, metrics.roc_auc_score),
        (measures.BRIER, y, metrics.brier_score_loss),
        (measures.RMSE, amounts, metrics.root_mean_squared_error),
        (measures.R2, amounts, metrics.r2_score),
    ):
        value, influence = measure.influence(truth, scores, design)
        assert value == pytest.approx(theirs(truth, scores, sample_weight=design.weights))
        # The influence is the change that a little more weight on one row makes.
        nudged = design.weights + 1e-6 * design.weights.sum() * (np.arange(200) == 7)
        assert (theirs(truth, scores, sample_weight=nudged) - value) / 1e-6 == pytest.approx(
            influence[7], abs=1e-3
        )


def test_weights_that_ignore_the_outcome_widen_an_interval_as_kish_says():
    rng = np.random.default_rng(0)
    weights = rng.lognormal(0, 1, 20_000)
    rate = intervals.Rate.of(rng.random(20_000) < 0.3, Design(np.arange(20_000), weights))
    assert rate.effective_n == pytest.approx(weights.sum() ** 2 / (weights**2).sum(), rel=0.1)


@given(st.lists(st.tuples(st.integers(0, 9), st.integers(1, 4)), min_size=1, max_size=12))
def test_a_weighted_median_is_that_of_repeated_rows(rows):
    values, weights = np.array(rows).T
    assert Design(values, weights * 1.0).median(values) == np.median(np.repeat(values, weights))
