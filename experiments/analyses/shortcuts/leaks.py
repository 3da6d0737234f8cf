"""Target leakage: columns, values, row order or duplicates that give the outcome away."""

from collections.abc import Callable, Iterator
from itertools import product
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from auditfolio.experiments.analyses.shortcuts import regression
from auditfolio.experiments.context import Inputs
from auditfolio.experiments.data.column import Column
from auditfolio.experiments.data.dataset import Dataset, Rows
from auditfolio.experiments.data.design import Design
from auditfolio.experiments.stats import intervals
from auditfolio.experiments.stats.power import detectable, detectable_auc
from auditfolio.experiments.stats.univariate import MIN_OF_EACH, halves, ordered_auc, univariate_auc
from auditfolio.experiments.stats.verdicts import MIN_ROWS
from auditfolio.findings import Finding
from auditfolio.privacy_limits import MIN_PEOPLE
from auditfolio.specs.analyses.shortcuts import Leak, PureState, Sum
from auditfolio.specs.tasks import Family
from auditfolio.verdicts import VerdictName

# Each class is searched for on its own, so MAX_ROWS is divided by their number, down to ROWS_FOR_MANY.
MAX_ROWS = 200_000
ROWS_FOR_MANY = 20_000
# An AUC, and the lower end of its interval, from which a column or the order of the rows is suspect.
GIVEAWAY = 0.95, 0.92
SORTED = 0.75, 0.7
# A search that could miss even a column with this AUC is inconclusive.
LARGE = 0.97
MAX_STATES = 300
# An honest level often holds nothing but a class that has this share of all rows.
COMMON_CLASS = 0.4


class LeakSearch(NamedTuple):
    """The search for leaks in one family of tasks."""

    # From the dataset, its sampled rows and a mask of half of their people to the findings.
    find: Callable[[Dataset, Rows, np.ndarray], Iterator[Finding]]
    # The minimum detectable leak by output, with None if there is none; or {} if the rows are too few.
    detectable: Callable[[Dataset, Rows], dict[str | None, float | None]]
    # A search that could miss even a leak of this size is inconclusive.
    large: float


def leaks(dataset: Dataset, inputs: Inputs, rng: np.random.Generator) -> Iterator[Finding]:
    """Yield each feature's strength alone, any leaks, the number checked, and the minimum detectable leak.

    A sample of all the rows with an outcome is searched, and the held-out rows are checked for copies of
    training rows. A leak in a column that no model can read is `unread`. With too few rows or no features,
    the number checked is `too_few` and comes last. For multiclass, the minimum is that of the hardest class.
    """
    max_rows = max(MAX_ROWS // max(1, len(dataset.outcome.levels)), ROWS_FOR_MANY)
    rows = dataset.sample_of_all(max_rows, rng).with_outcome()
    half = halves(rows.design.people, rng)
    search = SEARCHES[dataset.task_spec.family]
    for finding in search.find(dataset, rows, half):
        is_of_column = finding.metric == "leak" and finding.feature
        yield _qualified_by_use(finding, str(finding.feature), inputs) if is_of_column else finding
    yield from _duplicates(dataset, rng)
    detectable_sizes = search.detectable(dataset, rows)
    verdict: VerdictName | None = None if detectable_sizes and dataset.features else "too_few"
    yield Finding(metric="leak_checks", value=len(dataset.features), n=len(rows), verdict=verdict)
    if verdict is None:
        hardest = max(detectable_sizes, key=lambda output: detectable_sizes[output] or 1)
        yield detectable(
            "detectable_leak", detectable_sizes[hardest], search.large, n=len(rows), output=hardest
        )


def outcomes(dataset: Dataset, rows: Rows) -> dict[str | None, np.ndarray]:
    """Return boolean targets by name: the binary outcome under None, or each class against the rest."""
    if dataset.has_binary_outcome:
        return {None: rows.y}
    return {level: rows.y == code for code, level in enumerate(dataset.outcome.levels)}


def _detectable_aucs(dataset: Dataset, rows: Rows) -> dict[str | None, float | None]:
    """Return the minimum detectable AUC for each target, or {} if all have too few rows of one outcome.

    A target's value is None if no AUC would reliably be flagged.
    """
    targets = outcomes(dataset, rows)
    if all(min(y.sum(), (~y).sum()) < MIN_OF_EACH for y in targets.values()):
        return {}
    return {output: detectable_auc(y, rows.design, GIVEAWAY[1], GIVEAWAY[0]) for output, y in targets.items()}


def _detectable_correlations(dataset: Dataset, rows: Rows) -> dict[str | None, float | None]:
    """Return the minimum detectable rank correlation under the key None, or {} if there are too few rows."""
    return {None: regression.detectable_correlation(rows.design)} if len(rows) >= MIN_ROWS else {}


def _classification_leaks(dataset: Dataset, rows: Rows, half: np.ndarray) -> Iterator[Finding]:
    """Yield each feature's univariate AUC and any leak in it, then any leak in the order of the rows.

    A near-perfect column is reported once, for the class that it predicts best. A number counts even if it is
    near-perfect only where it is not missing. Other columns are searched for single values that give the
    outcome away. The order of the rows must predict every class that can be tested.
    """
    targets = outcomes(dataset, rows)

    def aucs(values: np.ndarray, is_category: bool) -> dict[str | None, intervals.Estimate]:
        found = {
            name: univariate_auc(values, is_category, y, rows.design, half) for name, y in targets.items()
        }
        return {name: auc for name, auc in found.items() if auc}

    for column, values in zip(dataset.features, rows.x.T, strict=True):
        if univariate := aucs(values, column.is_category):
            output = max(univariate, key=lambda name: univariate[name].low)
            yield univariate[output].finding("auc_alone", feature=column.name, output=output)
        known = ~np.isnan(values)
        for output, y in targets.items():
            if not column.is_category and min((y & known).sum(), (~y & known).sum()) >= MIN_OF_EACH:
                where_known = ordered_auc(values[known], y[known], rows.design[known])
                if _reaches(where_known, GIVEAWAY):
                    univariate[output] = where_known
        if leak := _strongest_leak(univariate, GIVEAWAY, "column", column.name):
            yield from leak
        else:
            yield from _pure_values(column, values, targets, rows.design, len(dataset.features))
    order = aucs(rows.places.astype(float), False)
    # Sorting by any column gathers some class. Sorting by the outcome gathers them all.
    if all(_reaches(auc, SORTED) for auc in order.values()):
        yield from _strongest_leak(order, SORTED, "row_order")


def _regression_leaks(dataset: Dataset, rows: Rows, half: np.ndarray) -> Iterator[Finding]:
    """Yield each feature's rank correlation with the target, and then any leaks.

    A leak may lie in one column, in a linear combination of columns, or in the order of the rows. A
    combination gives a finding for each of its columns that is not already a leak by itself.
    """
    leaking: list[Finding] = []
    for column, values in zip(dataset.features, rows.x.T, strict=True):
        if correlation := regression.correlation_alone(values, column.is_category, rows.y, rows.design, half):
            yield correlation.finding("correlation_alone", feature=column.name)
            leaking += _strongest_leak({None: correlation}, regression.GIVEAWAY, "column", column.name)
    yield from leaking
    numbers = [index for index, column in enumerate(dataset.features) if not column.is_category]
    if found := regression.exact_sum(rows.x[:, numbers], rows.y, rows.design, half):
        indices, r_squared = found
        parts = [dataset.features[numbers[index]].name for index in indices]
        reported = {leak.feature for leak in leaking}
        for name in parts:
            if name not in reported:
                detail = Sum(kind="sum", parts=parts)
                yield r_squared.finding("leak", feature=name, verdict="suspect", detail=detail)
    if order := regression.correlation_alone(rows.places.astype(float), False, rows.y, rows.design, half):
        yield from _strongest_leak({None: order}, regression.SORTED, "row_order")


SEARCHES: dict[Family, LeakSearch] = {
    "binary": LeakSearch(_classification_leaks, _detectable_aucs, LARGE),
    "multiclass": LeakSearch(_classification_leaks, _detectable_aucs, LARGE),
    "regression": LeakSearch(_regression_leaks, _detectable_correlations, regression.LARGE),
}


def _strongest_leak(
    estimates: dict[str | None, intervals.Estimate],
    thresholds: tuple[float, float],
    kind: Literal["column", "row_order"],
    feature: str | None = None,
) -> list[Finding]:
    """Return a list of one leak, or [] if no output's estimate reaches the thresholds.

    Among those that do, it is for the output with the highest lower bound. Its verdict is `suspect`, and its
    detail counts the other outputs that reach them.
    """
    reached = [output for output, estimate in estimates.items() if _reaches(estimate, thresholds)]
    if not reached:
        return []
    output = max(reached, key=lambda name: estimates[name].low)
    detail = Leak(kind=kind, other_classes=len(reached) - 1) if len(reached) > 1 else Leak(kind=kind)
    return [
        estimates[output].finding("leak", feature=feature, output=output, verdict="suspect", detail=detail)
    ]


def _qualified_by_use(leak: Finding, column: str, inputs: Inputs) -> Finding:
    """Return the leak itself if a model is known to read the column, and otherwise a qualified copy.

    The copy has the verdict `unread` if no model can read the column, and else `inputs_unknown` in its
    detail. A leak flatters only a model that reads it.
    """
    if not inputs.may_include(column):
        return leak.updated(verdict="unread")
    return leak if column in inputs.known else leak.updated(detail=leak.detail.updated(inputs_unknown=True))


def _reaches(auc: intervals.Estimate, thresholds: tuple[float, float]) -> bool:
    """Return whether the estimate reaches the first threshold and its lower bound the second."""
    return auc.value >= thresholds[0] and auc.low >= thresholds[1]


def _pure_values(
    column: Column, values: np.ndarray, targets: dict[str | None, np.ndarray], design: Design, n_features: int
) -> Iterator[Finding]:
    """Yield a leak for each value of the column, missing included, with which one outcome is nearly absent.

    Only the MAX_STATES commonest values are tried, if they have enough rows. A number must also stand out
    from its neighbours. In multiclass tasks many honest levels lack some class, so there a value must hold
    only one class, which must be uncommon unless the value is missing. `n_features` is for the Bonferroni
    correction.
    """
    distinct, codes, counts = np.unique(values, return_inverse=True, return_counts=True)
    states = [
        code for code in np.argsort(-counts, kind="stable")[:MAX_STATES] if counts[code] >= 2 * MIN_PEOPLE
    ]
    sizes = np.bincount(codes, design.relative)
    known = ~np.isnan(distinct)
    absent_outcomes = (True, False) if len(targets) == 1 else (False,)
    for (output, y), outcome in product(targets.items(), absent_outcomes):
        hits = np.bincount(codes, (y == outcome) * design.relative)
        base_rate = hits.sum() / len(y)
        nearly_pure = [code for code in states if hits[code] <= sizes[code] * base_rate / 50]
        for code in nearly_pure:
            within = codes == code
            is_missing = not known[code]
            if output and not is_missing and 1 - base_rate >= COMMON_CLASS:
                continue
            rate = intervals.Rate.of(y[within] == outcome, design[within])
            if rate.estimate(0.01 / (n_features * len(states) * len(targets))).high > base_rate / 3:
                continue
            if not (
                column.is_category
                or is_missing
                or _stands_out(code, hits[known], sizes[known], base_rate / 3)
            ):
                continue
            # A code beyond the range that may be published is still shared by the many rows just counted.
            yield intervals.rate(y[within], design[within]).finding(
                "leak",
                output=output,
                feature=column.name,
                group=str(column.cell(distinct[code])),
                verdict="suspect",
                detail=PureState(kind="missingness" if is_missing else "category", usual=design.mean(y)),
            )


def _stands_out(code: int, hits: np.ndarray, counts: np.ndarray, min_rate: float) -> bool:
    """Return whether the outcome's rate is at least `min_rate` on both sides of the number at `code`.

    That is false in the tail of a trend, which is how a strong but honest predictor looks. The lowest and
    highest numbers are compared only with their one neighbour. A side with under MIN_PEOPLE rows fails.
    """
    if code in (0, len(counts) - 1):
        sides = [slice(1, 2) if code == 0 else slice(-2, -1)]
    else:
        sides = [slice(code), slice(code + 1, None)]
    return all(
        counts[side].sum() >= MIN_PEOPLE and hits[side].sum() >= min_rate * counts[side].sum()
        for side in sides
    )


def _duplicates(dataset: Dataset, rng: np.random.Generator) -> Iterator[Finding]:
    """Yield a leak if far more held-out rows copy a training row's features than chance would give.

    The copies must also mostly share their outcomes: coarse tables have duplicates by chance, but their
    outcomes differ. Only held-out rows with an outcome count. Nothing is yielded without training rows or
    features.
    """
    train = dataset.train
    test = dataset.test.with_outcome()
    if not len(train) or not dataset.features:
        return

    def hashes(x: np.ndarray) -> pd.Series:
        return pd.util.hash_pandas_object(pd.DataFrame(x, copy=False), index=False)

    def count_matches(earlier: np.ndarray, later: np.ndarray) -> np.ndarray:
        return hashes(later).map(hashes(earlier).value_counts()).fillna(0).to_numpy()

    match_counts = count_matches(train.x, test.x)
    is_duplicate = match_counts > 0
    by_chance = (count_matches(train.x, rng.permuted(test.x[:20_000], axis=0)) > 0).mean()
    share = intervals.rate(is_duplicate, test.design)
    if is_duplicate.sum() >= MIN_PEOPLE and share.low > max(0.002, 3 * by_chance):
        same_outcome_counts = count_matches(*(np.column_stack([rows.x, rows.y]) for rows in (train, test)))
        differing = 1 - test.design[is_duplicate].mean(
            same_outcome_counts[is_duplicate] / match_counts[is_duplicate]
        )
        shares = np.bincount(np.unique(test.y, return_inverse=True)[1], test.design.relative) / len(test)
        # At most a quarter as often as the outcomes of any two rows differ.
        if differing <= (1 - (shares**2).sum()) / 4:
            yield share.finding("leak", verdict="suspect", detail=Leak(kind="duplicates"))
