"""A leak need not be near-perfect: how much of the lift over guessing rests on one column."""

from collections.abc import Iterator

import numpy as np

from auditfolio.experiments.analyses.shortcuts import amounts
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
TIMES_EVEN, HIGHEST_LIMIT = 2, 0.75
# Below this AUC, or this rank correlation, a model is too weak to suggest that it knows the outcome.
STRONG, STRONG_CORRELATION = 0.7, 0.4
# Below this AUC, or this rank correlation, there is too little lift to share out.
SOME_LIFT, SOME_CORRELATION = 0.55, 0.1
# Each class costs its own fits, so only the largest are used.
MAX_CLASSES = 10


def lift_shares(context: Context[WithEffort]) -> Iterator[Finding]:
    """For the columns that boosted trees gain most from, the share of the lift lost on refitting without.

    The lift is AUC − 0.5, averaged over any classes; for an amount it is the rank correlation.
    """
    dataset, rng = context.dataset, context.rng()
    rows = dataset.sample_of_all(MAX_ROWS, rng).with_outcome()
    half = halves(rows.design.people, rng)
    columns = {
        index: column
        for index, column in enumerate(dataset.features)
        if context.inputs.may_include(column.name)
    }
    targets = [amounts.ranks(rows.y, rows.design)] if dataset.is_amount else outcomes(dataset, rows).values()
    targets = sorted((y for y in targets if can_fit(y, half)), key=lambda y: -y.sum())[:MAX_CLASSES]
    if len(columns) < 2 or not targets:
        return
    measure, estimate, guessing, least = (
        (amounts.correlation_influence, amounts.correlation, 0.0, SOME_CORRELATION)
        if dataset.is_amount
        else (intervals.auc_influence, intervals.auc, 0.5, SOME_LIFT)
    )

    def fitted(used: dict[int, Column]) -> list[tuple[np.ndarray, CrossFit]]:
        return [(y, cross_fitted(rows.x, used, y, rows.design, half)) for y in targets]

    def merit(fits: list[tuple[np.ndarray, CrossFit]]) -> tuple[float, np.ndarray]:
        values, influences = zip(*(measure(y, fit.scores, rows.design) for y, fit in fits), strict=True)
        return float(np.mean(values)), np.mean(influences, axis=0)

    whole = fitted(columns)
    if np.mean([estimate(y, fit.scores, rows.design).low for y, fit in whole]) <= least:
        return
    with_it, influence = merit(whole)
    is_strong = with_it >= (STRONG_CORRELATION if dataset.is_amount else STRONG)
    limit = np.clip(TIMES_EVEN / len(columns), DOMINANT, HIGHEST_LIMIT)
    for index in sorted(columns, key=lambda index: -sum(fit.gains[index] for _, fit in whole))[:TRIED]:
        without, its_influence = merit(
            fitted({place: column for place, column in columns.items() if place != index})
        )
        kept = (without - guessing) / (with_it - guessing)
        share = intervals.from_influence(
            1 - kept, (kept * influence - its_influence) / (with_it - guessing), rows.design
        )
        value, low, high = np.clip([share.value, share.low, share.high], 0, 1)
        yield intervals.Estimate(value, low, high, share.n).finding(
            "lift_share",
            feature=columns[index].name,
            verdict="dominant" if is_strong and share.low > limit else None,
            detail=CorrelationLift(correlation_with=with_it, correlation_without=without)
            if dataset.is_amount
            else Lift(auc_with=with_it, auc_without=without),
        )
