"""Partial leakage: the share of a model's lift over guessing that depends on one column."""

from collections.abc import Iterator

import numpy as np

from auditfolio.experiments.analyses.shortcuts import regression
from auditfolio.experiments.analyses.shortcuts.leaks import outcomes
from auditfolio.experiments.analyses.shortcuts.trees import CrossFit, can_fit, cross_fitted
from auditfolio.experiments.context import Context
from auditfolio.experiments.data.column import Column
from auditfolio.experiments.stats import intervals
from auditfolio.experiments.stats.univariate import halves
from auditfolio.findings import Finding
from auditfolio.specs.analyses.shortcuts import CorrelationLift, Lift
from auditfolio.specs.settings import WithEffort

MAX_ROWS = 15_000
# Each column that is tried costs two more fits.
TRIED = 2
# The top feature of a wide, honest table seldom carries more. Call duration in UCI's bank marketing has 34%.
DOMINANT = 0.2
# Among few features an honest one carries more, so it must also have this many times an even share; but the
# limit must stay within reach of a leak.
TIMES_EVEN = 2
HIGHEST_LIMIT = 0.75
# Below this AUC, or this rank correlation, a model is too weak to suggest that it knows the outcome.
STRONG = 0.7
STRONG_CORRELATION = 0.4
# Below this AUC, or this rank correlation, there is too little lift to share out.
SOME_LIFT = 0.55
SOME_CORRELATION = 0.1
# Each class costs its own fits, so only the largest are used.
MAX_CLASSES = 10


def lift_shares(context: Context[WithEffort]) -> Iterator[Finding]:
    """Yield, for the columns with the most gain in boosted trees, the share of the lift that is lost by
    refitting without each (drop-column importance).

    The lift is AUC − 0.5, averaged over any classes. For regression it is the rank correlation.
    """
    dataset = context.dataset
    rng = context.rng()
    rows = dataset.sample_of_all(MAX_ROWS, rng).with_outcome()
    half = halves(rows.design.people, rng)
    columns = {
        index: column
        for index, column in enumerate(dataset.features)
        if context.inputs.may_include(column.name)
    }
    targets = (
        [regression.ranks(rows.y, rows.design)] if dataset.is_amount else outcomes(dataset, rows).values()
    )
    targets = sorted((y for y in targets if can_fit(y, half)), key=lambda y: -y.sum())[:MAX_CLASSES]
    if len(columns) < 2 or not targets:
        return
    measure = regression.correlation_influence if dataset.is_amount else intervals.auc_influence
    estimate = regression.correlation if dataset.is_amount else intervals.auc
    guessing = 0.0 if dataset.is_amount else 0.5
    min_performance = SOME_CORRELATION if dataset.is_amount else SOME_LIFT

    def fitted(used: dict[int, Column]) -> list[tuple[np.ndarray, CrossFit]]:
        return [(y, cross_fitted(rows.x, used, y, rows.design, half)) for y in targets]

    def performance(fits: list[tuple[np.ndarray, CrossFit]]) -> tuple[float, np.ndarray]:
        """Return the mean performance over the targets, and each row's influence on it."""
        values, influences = zip(*(measure(y, fit.scores, rows.design) for y, fit in fits), strict=True)
        return float(np.mean(values)), np.mean(influences, axis=0)

    full_fits = fitted(columns)
    if np.mean([estimate(y, fit.scores, rows.design).low for y, fit in full_fits]) <= min_performance:
        return
    with_all, influence = performance(full_fits)
    is_strong = with_all >= (STRONG_CORRELATION if dataset.is_amount else STRONG)
    limit = np.clip(TIMES_EVEN / len(columns), DOMINANT, HIGHEST_LIMIT)
    for index in sorted(columns, key=lambda index: -sum(fit.gains[index] for _, fit in full_fits))[:TRIED]:
        others = {other: column for other, column in columns.items() if other != index}
        without, influence_without = performance(fitted(others))
        kept = (without - guessing) / (with_all - guessing)
        share = intervals.from_influence(
            1 - kept, (kept * influence - influence_without) / (with_all - guessing), rows.design
        )
        value, low, high = np.clip([share.value, share.low, share.high], 0, 1)
        yield intervals.Estimate(value, low, high, share.n).finding(
            "lift_share",
            feature=columns[index].name,
            verdict="dominant" if is_strong and share.low > limit else None,
            detail=CorrelationLift(correlation_with=with_all, correlation_without=without)
            if dataset.is_amount
            else Lift(auc_with=with_all, auc_without=without),
        )
