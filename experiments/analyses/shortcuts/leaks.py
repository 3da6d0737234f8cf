"""Ways in which a table can give its own label away."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from auditfolio.experiments.context import Inputs
from auditfolio.experiments.data.column import Column
from auditfolio.experiments.data.dataset import Dataset, Rows
from auditfolio.experiments.stats import intervals
from auditfolio.experiments.stats.power import detectable, detectable_auc
from auditfolio.experiments.stats.univariate import MIN_OF_EACH, halves, ordered_auc, univariate_auc
from auditfolio.findings import Finding
from auditfolio.privacy_limits import MIN_PEOPLE
from auditfolio.specs.analyses.shortcuts import Leak, PureState

MAX_ROWS = 200_000
# An AUC, and the lower end of its interval, from which a column or the order of the rows is suspect.
GIVEAWAY = 0.95, 0.92
SORTED = 0.75, 0.7
# A search that could miss even a column with this AUC is inconclusive.
LARGE = 0.97
MAX_STATES = 300


def leaks(dataset: Dataset, inputs: Inputs, rng: np.random.Generator) -> Iterator[Finding]:
    rows = dataset.sample_of_all(MAX_ROWS, rng)
    half = halves(rows.design.people, rng)
    for column, values in zip(dataset.features, rows.x.T, strict=True):
        known = ~np.isnan(values)
        alone = univariate_auc(values, column.is_category, rows.y, rows.design, half)
        if alone:
            yield alone.finding("auc_alone", feature=column.name)
        if not column.is_category and min((rows.y & known).sum(), (~rows.y & known).sum()) >= MIN_OF_EACH:
            present = ordered_auc(values[known], rows.y[known], rows.design[known])
            alone = present if _reaches(present, GIVEAWAY) else alone
        if alone and _reaches(alone, GIVEAWAY):
            found = [
                alone.finding("leak", feature=column.name, verdict="suspect", detail=Leak(kind="column"))
            ]
        else:
            found = list(_pure_states(column, values, rows, len(dataset.features)))
        yield from (_by_use(leak, column.name, inputs) for leak in found)
    order = univariate_auc(rows.places.astype(float), False, rows.y, rows.design, half)
    if order and _reaches(order, SORTED):
        yield order.finding("leak", verdict="suspect", detail=Leak(kind="row_order"))
    yield from _duplicates(dataset, rng)
    verdict = None if order and dataset.features else "too_few"
    yield Finding(metric="leak_checks", value=len(dataset.features), n=len(rows), verdict=verdict)
    if verdict is None:
        size = detectable_auc(rows.y, rows.design, surely_over=GIVEAWAY[1], at_least=GIVEAWAY[0])
        yield detectable("detectable_leak", size, LARGE, n=len(rows))


def _by_use(leak: Finding, column: str, inputs: Inputs) -> Finding:
    """A column flatters only a model that reads it, and one whose inputs are unknown may."""
    if not inputs.may_include(column):
        return leak.updated(verdict="unread")
    return leak if column in inputs.known else leak.updated(detail=leak.detail.updated(inputs_unknown=True))


def _reaches(auc: intervals.Estimate, marks: tuple[float, float]) -> bool:
    return auc.value >= marks[0] and auc.low >= marks[1]


def _pure_states(column: Column, values: np.ndarray, rows: Rows, features: int) -> Iterator[Finding]:
    """A level, a code or a gap with which one outcome all but never occurs."""
    distinct, codes, counts = np.unique(values, return_inverse=True, return_counts=True)
    states = [
        code for code in np.argsort(-counts, kind="stable")[:MAX_STATES] if counts[code] >= 2 * MIN_PEOPLE
    ]
    for outcome in (True, False):
        hits = np.bincount(codes, weights=rows.y == outcome)
        usual = hits.sum() / len(rows)
        for code in (code for code in states if hits[code] <= counts[code] * usual / 50):
            within, is_gap = codes == code, np.isnan(distinct[code])
            rate = intervals.Rate.of(rows.y[within] == outcome, rows.design[within])
            if rate.estimate(0.01 / (features * len(states))).high > usual / 3:
                continue
            if not (
                column.is_category
                or is_gap
                or _stands_out(code, hits[~np.isnan(distinct)], counts[~np.isnan(distinct)], usual / 3)
            ):
                continue
            # A code beyond the range that may be published is still shared by the many rows just counted.
            detail = PureState(kind="missingness" if is_gap else "category", usual=rows.y.mean())
            positive = intervals.rate(rows.y[within], rows.design[within])
            yield positive.finding(
                "leak",
                feature=column.name,
                group=str(column.cell(distinct[code])),
                verdict="suspect",
                detail=detail,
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
    train, test = dataset.train, dataset.test
    if not len(train) or not dataset.features:
        return

    def hashes(x: np.ndarray) -> pd.Series:
        return pd.util.hash_pandas_object(pd.DataFrame(x, copy=False), index=False)

    outcomes = pd.Series(train.y).groupby(hashes(train.x)).mean()
    twins = hashes(test.x).map(outcomes).to_numpy()
    twinned = ~np.isnan(twins)
    by_chance = hashes(rng.permuted(test.x[:20_000], axis=0)).isin(outcomes.index).mean()
    share = intervals.rate(twinned, test.design)
    if twinned.sum() >= MIN_PEOPLE and share.low > max(0.002, 3 * by_chance):
        agreement = 1 - np.abs(twins - test.y)[twinned].mean()
        if agreement >= 1 - test.y.var() / 2:
            yield share.finding("leak", verdict="suspect", detail=Leak(kind="duplicates"))
