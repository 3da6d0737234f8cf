"""Ways in which a table can give its own label away."""

from collections.abc import Iterator
from itertools import product
from typing import Literal

import numpy as np
import pandas as pd

from auditfolio.experiments.analyses.shortcuts import amounts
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

# Several classes share the rows, down to the second figure, since each is searched for on its own.
MAX_ROWS, ROWS_FOR_MANY = 200_000, 20_000
# An AUC, and the lower end of its interval, from which a column or the order of the rows is suspect.
GIVEAWAY = 0.95, 0.92
SORTED = 0.75, 0.7
# A search that could miss even a column with this AUC is inconclusive.
LARGE = 0.97
MAX_STATES = 300
# An honest level often holds nothing but a class that has this share of all rows.
COMMON_CLASS = 0.4


def leaks(dataset: Dataset, inputs: Inputs, rng: np.random.Generator) -> Iterator[Finding]:
    most = max(MAX_ROWS // max(1, len(dataset.outcome.levels)), ROWS_FOR_MANY)
    rows = dataset.sample_of_all(most, rng).with_outcome()
    half = halves(rows.design.people, rng)
    search = _of_amount if dataset.is_amount else _of_outcomes
    for finding in search(dataset, rows, half):
        is_of_column = finding.metric == "leak" and finding.feature
        yield _by_use(finding, str(finding.feature), inputs) if is_of_column else finding
    yield from _duplicates(dataset, rng)
    sizes: dict[str | None, float | None]
    if dataset.is_amount:
        sizes = {None: amounts.detectable_correlation(rows.design)} if len(rows) >= MIN_ROWS else {}
    else:
        sizes = _detectable_aucs(outcomes(dataset, rows), rows)
    verdict = None if sizes and dataset.features else "too_few"
    yield Finding(metric="leak_checks", value=len(dataset.features), n=len(rows), verdict=verdict)
    if verdict is None:
        hardest = max(sizes, key=lambda output: sizes[output] or 1)
        large = amounts.LARGE if dataset.is_amount else LARGE
        yield detectable("detectable_leak", sizes[hardest], large, n=len(rows), output=hardest)


def outcomes(dataset: Dataset, rows: Rows) -> dict[str | None, np.ndarray]:
    """The yes-or-no outcome; or by its name, each class against the rest."""
    if dataset.task == "binary":
        return {None: rows.y}
    return {level: rows.y == place for place, level in enumerate(dataset.outcome.levels)}


def _detectable_aucs(told: dict[str | None, np.ndarray], rows: Rows) -> dict[str | None, float | None]:
    """Empty if nothing could be searched for."""
    if all(min(y.sum(), (~y).sum()) < MIN_OF_EACH for y in told.values()):
        return {}
    return {output: detectable_auc(y, rows.design, GIVEAWAY[1], GIVEAWAY[0]) for output, y in told.items()}


def _of_outcomes(dataset: Dataset, rows: Rows, half: np.ndarray) -> Iterator[Finding]:
    """A column is reported once, for the class that it tells most surely."""
    told = outcomes(dataset, rows)

    def aucs(values: np.ndarray, is_category: bool) -> dict[str | None, intervals.Estimate]:
        found = {name: univariate_auc(values, is_category, y, rows.design, half) for name, y in told.items()}
        return {name: auc for name, auc in found.items() if auc}

    for column, values in zip(dataset.features, rows.x.T, strict=True):
        if alone := aucs(values, column.is_category):
            output = max(alone, key=lambda name: alone[name].low)
            yield alone[output].finding("auc_alone", feature=column.name, output=output)
        known = ~np.isnan(values)
        for output, y in told.items():
            if not column.is_category and min((y & known).sum(), (~y & known).sum()) >= MIN_OF_EACH:
                present = ordered_auc(values[known], y[known], rows.design[known])
                alone |= {output: present} if _reaches(present, GIVEAWAY) else {}
        yield from _surest(alone, GIVEAWAY, "column", column.name) or _pure_states(
            column, values, told, rows.design, len(dataset.features)
        )
    order = aucs(rows.places.astype(float), False)
    # Sorting by any column gathers some class. Sorting by the outcome gathers them all.
    if all(_reaches(auc, SORTED) for auc in order.values()):
        yield from _surest(order, SORTED, "row_order")


def _of_amount(dataset: Dataset, rows: Rows, half: np.ndarray) -> Iterator[Finding]:
    leaking: list[Finding] = []
    for column, values in zip(dataset.features, rows.x.T, strict=True):
        if alone := amounts.correlation_alone(values, column.is_category, rows.y, rows.design, half):
            yield alone.finding("correlation_alone", feature=column.name)
            leaking += _surest({None: alone}, amounts.GIVEAWAY, "column", column.name)
    yield from leaking
    numbers = [index for index, column in enumerate(dataset.features) if not column.is_category]
    if found := amounts.exact_sum(rows.x[:, numbers], rows.y, rows.design, half):
        parts = [dataset.features[numbers[place]].name for place in found[0]]
        for name in (name for name in parts if name not in {leak.feature for leak in leaking}):
            yield found[1].finding(
                "leak", feature=name, verdict="suspect", detail=Sum(kind="sum", parts=parts)
            )
    if order := amounts.correlation_alone(rows.places.astype(float), False, rows.y, rows.design, half):
        yield from _surest({None: order}, amounts.SORTED, "row_order")


def _surest(
    told: dict[str | None, intervals.Estimate],
    marks: tuple[float, float],
    kind: Literal["column", "row_order"],
    feature: str | None = None,
) -> list[Finding]:
    """One leak, if any output's figure reaches the marks."""
    reached = [output for output, estimate in told.items() if _reaches(estimate, marks)]
    if not reached:
        return []
    output = max(reached, key=lambda name: told[name].low)
    detail = Leak(kind=kind, other_classes=len(reached) - 1) if reached[1:] else Leak(kind=kind)
    return [told[output].finding("leak", feature=feature, output=output, verdict="suspect", detail=detail)]


def _by_use(leak: Finding, column: str, inputs: Inputs) -> Finding:
    """A column flatters only a model that reads it, and one whose inputs are unknown may."""
    if not inputs.may_include(column):
        return leak.updated(verdict="unread")
    return leak if column in inputs.known else leak.updated(detail=leak.detail.updated(inputs_unknown=True))


def _reaches(auc: intervals.Estimate, marks: tuple[float, float]) -> bool:
    return auc.value >= marks[0] and auc.low >= marks[1]


def _pure_states(
    column: Column, values: np.ndarray, told: dict[str | None, np.ndarray], design: Design, features: int
) -> Iterator[Finding]:
    """A level, a code or a gap with which one outcome all but never occurs.

    Of several classes, many an honest level lacks one. So there it must lack all but one uncommon class.
    """
    distinct, codes, counts = np.unique(values, return_inverse=True, return_counts=True)
    states = [
        code for code in np.argsort(-counts, kind="stable")[:MAX_STATES] if counts[code] >= 2 * MIN_PEOPLE
    ]
    sizes, known = np.bincount(codes, design.relative), ~np.isnan(distinct)
    for (output, y), outcome in product(told.items(), (True, False) if len(told) == 1 else (False,)):
        hits = np.bincount(codes, (y == outcome) * design.relative)
        usual = hits.sum() / len(y)
        for code in (code for code in states if hits[code] <= sizes[code] * usual / 50):
            within, is_gap = codes == code, not known[code]
            if output and not is_gap and 1 - usual >= COMMON_CLASS:
                continue
            rate = intervals.Rate.of(y[within] == outcome, design[within])
            if rate.estimate(0.01 / (features * len(states) * len(told))).high > usual / 3:
                continue
            if not (column.is_category or is_gap or _stands_out(code, hits[known], sizes[known], usual / 3)):
                continue
            # A code beyond the range that may be published is still shared by the many rows just counted.
            yield intervals.rate(y[within], design[within]).finding(
                "leak",
                output=output,
                feature=column.name,
                group=str(column.cell(distinct[code])),
                verdict="suspect",
                detail=PureState(kind="missingness" if is_gap else "category", usual=design.mean(y)),
            )


def _stands_out(code: int, hits: np.ndarray, counts: np.ndarray, ordinary: float) -> bool:
    """False in the tail of a trend, which is what a strong and honest number looks like."""
    if code in (0, len(counts) - 1):
        sides = [slice(1, 2) if code == 0 else slice(-2, -1)]
    else:
        sides = [slice(code), slice(code + 1, None)]
    return all(
        counts[side].sum() >= MIN_PEOPLE and hits[side].sum() >= ordinary * counts[side].sum()
        for side in sides
    )


def _duplicates(dataset: Dataset, rng: np.random.Generator) -> Iterator[Finding]:
    """Held-out rows with a twin in training. Plain tables have twins by chance, but their outcomes differ."""
    train, test = dataset.train, dataset.test.with_outcome()
    if not len(train) or not dataset.features:
        return

    def hashes(x: np.ndarray) -> pd.Series:
        return pd.util.hash_pandas_object(pd.DataFrame(x, copy=False), index=False)

    def twins(earlier: np.ndarray, later: np.ndarray) -> np.ndarray:
        return hashes(later).map(hashes(earlier).value_counts()).fillna(0).to_numpy()

    found = twins(train.x, test.x)
    twinned = found > 0
    by_chance = (twins(train.x, rng.permuted(test.x[:20_000], axis=0)) > 0).mean()
    share = intervals.rate(twinned, test.design)
    if twinned.sum() >= MIN_PEOPLE and share.low > max(0.002, 3 * by_chance):
        alike = twins(*(np.column_stack([rows.x, rows.y]) for rows in (train, test)))
        differing = 1 - test.design[twinned].mean(alike[twinned] / found[twinned])
        shares = np.bincount(np.unique(test.y, return_inverse=True)[1], test.design.relative) / len(test)
        # At most a quarter as often as the outcomes of any two rows differ.
        if differing <= (1 - (shares**2).sum()) / 4:
            yield share.finding("leak", verdict="suspect", detail=Leak(kind="duplicates"))
