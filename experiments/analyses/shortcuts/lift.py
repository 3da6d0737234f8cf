"""Partial leakage: the share of a model's lift over guessing that depends on one column."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np
from scipy.stats import rankdata

from auditfolio.experiments.analyses.shortcuts import regression
from auditfolio.experiments.analyses.shortcuts.leaks import outcomes
from auditfolio.experiments.analyses.shortcuts.trees import CrossFit, can_fit, cross_fitted
from auditfolio.experiments.context import Context
from auditfolio.experiments.data.column import Column
from auditfolio.experiments.data.dataset import Dataset, Rows
from auditfolio.experiments.data.design import Design
from auditfolio.experiments.stats import intervals
from auditfolio.experiments.stats.univariate import halves, learnt_scores
from auditfolio.findings import Detail, Finding
from auditfolio.specs.analyses.shortcuts import CorrelationLift, Lift
from auditfolio.specs.settings import WithEffort
from auditfolio.specs.tasks import Family

MAX_ROWS = 15_000
# Each column that is tried costs two more fits.
TRIED = 2
# The top feature of a wide, honest table seldom carries more. Call duration in UCI's bank marketing has 34%.
DOMINANT = 0.2
# Among few features an honest one carries more, so it must also have this many times an even share; but the
# limit must stay within reach of a leak.
TIMES_EVEN = 2
HIGHEST_LIMIT = 0.75
# Each class costs its own fits, so only the largest are used.
MAX_CLASSES = 10
# Two columns are near copies if their ranks, or their target encodings, have this correlation.
COPY_CORRELATION = 0.9


@dataclass(frozen=True)
class LiftMeasure:
    """The measure of performance whose lift over guessing is shared out."""

    # What the trees are fitted to: one array of shape (rows,) for each class, or else a single one.
    targets: Callable[[Dataset, Rows], Iterable[np.ndarray]]
    # From a target, its scores and their design: the value with each row's influence, and with its interval.
    influence: Callable[[np.ndarray, np.ndarray, Design], tuple[float, np.ndarray]]
    estimate: Callable[[np.ndarray, np.ndarray, Design], intervals.Estimate]
    # A finding's detail, from the performance with and without the column.
    detail: Callable[[float, float], Detail]
    # The performance of guessing.
    baseline: float
    # Below this there is too little lift to share out.
    minimum: float
    # Below this a model is too weak to suggest that it knows the outcome.
    strong: float


AUC = LiftMeasure(
    targets=lambda dataset, rows: outcomes(dataset, rows).values(),
    influence=intervals.auc_influence,
    estimate=intervals.auc,
    detail=lambda with_it, without: Lift(auc_with=with_it, auc_without=without),
    baseline=0.5,
    minimum=0.55,
    strong=0.7,
)
RANK_CORRELATION = LiftMeasure(
    targets=lambda _, rows: [regression.ranks(rows.y, rows.design)],
    influence=regression.correlation_influence,
    estimate=regression.correlation,
    detail=lambda with_it, without: CorrelationLift(correlation_with=with_it, correlation_without=without),
    baseline=0.0,
    minimum=0.1,
    strong=0.4,
)
MEASURES: dict[Family, LiftMeasure] = {"binary": AUC, "multiclass": AUC, "regression": RANK_CORRELATION}


def lift_shares(context: Context[WithEffort]) -> Iterator[Finding]:
    """Yield the share of the lift that is lost by refitting without a column (drop-column importance).

    Of the columns that a model may read, the TRIED with the most gain in boosted trees are tried. Each is
    left out with its near copies, which would otherwise stand in for it. The lift is AUC − 0.5, averaged over
    the largest classes, or the rank correlation for regression. A large share is `dominant` only if the trees
    predict well. Nothing is yielded with under two distinct columns, too few rows, or too little lift. Shares
    and their intervals are clipped to the range from 0 to 1.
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
    measure = MEASURES[dataset.task_spec.family]
    usable = (y for y in measure.targets(dataset, rows) if can_fit(y, half))
    targets = sorted(usable, key=lambda y: -y.sum())[:MAX_CLASSES]
    if len(columns) < 2 or not targets:
        return

    def fitted(used: dict[int, Column]) -> list[tuple[np.ndarray, CrossFit]]:
        return [(y, cross_fitted(rows.x, used, y, rows.design, half)) for y in targets]

    def performance(fits: list[tuple[np.ndarray, CrossFit]]) -> tuple[float, np.ndarray]:
        """Return the mean performance over the targets, and each row's influence on it."""
        values, influences = zip(
            *(measure.influence(y, fit.scores, rows.design) for y, fit in fits), strict=True
        )
        return float(np.mean(values)), np.mean(influences, axis=0)

    full_fits = fitted(columns)
    if np.mean([measure.estimate(y, fit.scores, rows.design).low for y, fit in full_fits]) <= measure.minimum:
        return
    with_all, influence = performance(full_fits)
    is_strong = with_all >= measure.strong
    lift = with_all - measure.baseline
    by_gain = sorted(columns, key=lambda index: -sum(fit.gains[index] for _, fit in full_fits))
    for index, copies in islice(_with_copies(by_gain, columns, rows, targets[0], half), TRIED):
        others = {other: column for other, column in columns.items() if other not in (index, *copies)}
        if not others:
            return
        limit = np.clip(TIMES_EVEN / (len(others) + 1), DOMINANT, HIGHEST_LIMIT)
        without, influence_without = performance(fitted(others))
        kept = (without - measure.baseline) / lift
        share = intervals.from_influence(1 - kept, (kept * influence - influence_without) / lift, rows.design)
        value, low, high = np.clip([share.value, share.low, share.high], 0, 1)
        detail = measure.detail(with_all, without)
        yield intervals.Estimate(value, low, high, share.n).finding(
            "lift_share",
            feature=columns[index].name,
            verdict="dominant" if is_strong and share.low > limit else None,
            detail=detail.updated(copies=[columns[copy].name for copy in copies]) if copies else detail,
        )


def _with_copies(
    order: list[int], columns: dict[int, Column], rows: Rows, y: np.ndarray, half: np.ndarray
) -> Iterator[tuple[int, list[int]]]:
    """Yield each column's index in this order, with the indices of its near copies, which are then skipped.

    A near copy has nearly the same ranks or, in any type of column, tells nearly the same about `y`.
    """

    def forms(index: int) -> list[np.ndarray]:
        """Return the column's target encoding and, for a number, its ranks with missing values lowest."""
        values = rows.x[:, index]
        is_category = columns[index].is_category
        encoded = learnt_scores(values, is_category, y, rows.design, half)
        return [encoded] if is_category else [encoded, rankdata(np.nan_to_num(values, nan=-np.inf))]

    skipped: set[int] = set()
    for index in order:
        if index not in skipped:
            own = forms(index)
            copies = [other for other in order if other != index and any(map(_are_alike, own, forms(other)))]
            skipped.update(copies)
            yield index, copies


def _are_alike(first: np.ndarray, second: np.ndarray) -> bool:
    """Whether both arrays vary, and their correlation reaches COPY_CORRELATION in either direction."""
    return bool(first.std() and second.std() and abs(np.corrcoef(first, second)[0, 1]) >= COPY_CORRELATION)
