"""Bin a column into a few levels or ranges whose labels may be published."""

from dataclasses import dataclass

import numpy as np

from auditfolio.experiments.data.column import Column
from auditfolio.findings import MISSING, RARE
from auditfolio.privacy_limits import MIN_PEOPLE, ROUNDING
from auditfolio.results.artifacts import Bar
from auditfolio.specs.details import State

MAX_BARS = 20
SHORTEST_MONTH = 28


@dataclass(frozen=True)
class Bins:
    """A column's bins: one for each of `edges`, then one for all other values, then one for missing.

    `edges` holds a category's common level codes, or else the inclusive upper ends of ranges.
    """

    column: Column
    edges: np.ndarray

    @classmethod
    def of(cls, column: Column, values: np.ndarray, count: int = 4) -> "Bins":
        """Return a bin for each common level, or up to `count` quantile bins with publishable edges.

        A column with at most `count` distinct values gets a bin for each. One with no publishable range, or
        no known value, gets no edges, so all its values share one bin. Values are first clipped to the
        publishable range. There is always a last bin for missing values, and a category also has one for its
        uncommon levels.
        """
        if column.is_category:
            return cls(column, np.sort(np.array(column.common, float)))
        known = np.clip(values[~np.isnan(values)], column.low, column.high)
        if np.isnan(column.low) or not len(known):
            return cls(column, np.array([]))
        distinct = np.unique(column.publishable(known) if column.kind == "date" else known)
        if len(distinct) <= count:
            return cls(column, distinct[:-1])
        edges = column.publishable(np.quantile(known, np.arange(1, count) / count, method="lower"))
        # Where most rows share the top value, it still gets a range of its own.
        return cls(column, np.unique(np.minimum(edges, distinct[-2])))

    def __len__(self) -> int:
        return len(self.edges) + 2

    def codes(self, values: np.ndarray) -> np.ndarray:
        """Return each value's bin index.

        A value on an edge falls in the lower bin. Levels with no bin of their own share the index
        `len(edges)`, and missing values get the last, `len(edges) + 1`.
        """
        codes = np.searchsorted(self.edges, values)
        if self.column.is_category:
            codes[~np.isin(values, self.edges)] = len(self.edges)
        return np.where(np.isnan(values), len(self.edges) + 1, codes)

    def state(self, code: int) -> State:
        """Return the publishable description of a bin: its value, or its range.

        The bin of missing values gives MISSING, and that of uncommon levels gives RARE. An inner range that
        holds a single whole number gives that number. The first range has no lower end, and the last has no
        upper end.
        """
        cell = self.column.cell
        edges = self.edges
        if code > len(edges):
            return State(value=MISSING)
        if self.column.is_category:
            return State(value=cell(edges[code]) if code < len(edges) else RARE)
        if self.column.whole and 0 < code < len(edges) and edges[code] - edges[code - 1] == 1:
            return State(value=cell(edges[code]))
        lower = {"above": cell(edges[code - 1])} if code else {}
        upper = {"up_to": cell(edges[code])} if code < len(edges) else {}
        return State(**lower, **upper)


def distribution(column: Column, values: np.ndarray, count_step: int = ROUNDING) -> list[Bar]:
    """Return a histogram of the non-missing values. It is empty for numbers with no publishable range.

    A category has a bar for each of its commonest levels. Numbers and dates have a bar for each value if
    those are few and each has MIN_PEOPLE rows. Otherwise the bars are ranges from about the 1st to the 99th
    percentile, and values beyond count in the end bars. Only the counts of ranges are rounded to
    `count_step`, since a bar of one row would locate that person.
    """
    known = values[~np.isnan(values)]
    if column.is_category:
        return _by_levels(column, known)
    if np.isnan(column.low):
        return []
    known = np.clip(known, column.low, column.high)
    distinct, counts = np.unique(known, return_counts=True)
    if len(distinct) <= MAX_BARS and not column.by_month and counts.min() >= MIN_PEOPLE:
        return [Bar(label=column.cell(value), count=n) for value, n in zip(distinct, counts, strict=True)]
    ends = np.quantile(known, [0.01, 0.99])
    ends = ends if ends[0] < ends[1] else np.array([column.low, column.high])
    is_date = column.kind == "date"
    if column.by_month or (is_date and len(distinct) > 1 and np.diff(distinct).min() >= SHORTEST_MONTH):
        return _by_months(column, known, ends, count_step)
    start, end = column.publishable(ends)
    if column.whole and end - start < 2 * MAX_BARS:
        starts = np.arange(start, end + 1)
        counts = np.bincount((np.clip(known, start, end) - start).astype(int), minlength=len(starts))
        if counts.min() >= MIN_PEOPLE:
            return [Bar(label=column.cell(value), count=n) for value, n in zip(starts, counts, strict=True)]
    edges = np.unique(column.publishable(np.linspace(start, end, MAX_BARS + 1)))
    if column.whole:
        # Bars must span equally many whole numbers, or their heights would alternate.
        step = max(1, np.gcd.reduce(np.diff(distinct).astype(int))) if is_date else 1
        width = step * (np.ceil((end - start) / MAX_BARS / step) or 1)
        edges = np.unique(np.minimum(np.arange(start, end + width, width), column.high))
    counts = np.histogram(np.clip(known, start, end), edges)[0] if len(edges) > 1 else np.array([], int)
    return _ranges(column, edges[:-1], edges[1:], counts, count_step)


def _by_levels(column: Column, codes: np.ndarray) -> list[Bar]:
    """Return a bar for each of up to MAX_BARS common levels, commonest first, and one for any other rows.

    That last bar is labelled RARE, or "(all other values)" if it includes common levels. Counts are exact.
    """
    counts = np.bincount(codes.astype(int), minlength=len(column.levels))
    bars = [Bar(label=column.levels[code], count=counts[code]) for code in column.common[:MAX_BARS]]
    rest = len(codes) - sum(bar.count for bar in bars)
    if rest:
        label = RARE if len(column.common) <= MAX_BARS else "(all other values)"
        bars.append(Bar(label=label, count=rest))
    return bars


def _by_months(column: Column, days: np.ndarray, ends: np.ndarray, count_step: int) -> list[Bar]:
    """Return bars of equally many whole months, labelled by the first days of their first and last months.

    They span the two dates in `ends`, and days outside those months count in the end bars. Counts are rounded
    to `count_step`.
    """
    # Where only months may be shown, the range ends on the first day after them.
    last_day = column.high - column.by_month
    first, last = np.minimum(ends, last_day).astype(int).astype("datetime64[D]").astype("datetime64[M]")
    width = int((last - first).astype(int)) // MAX_BARS + 1
    months = np.append(np.arange(first, last + 1, width), last + 1)
    edges, lasts = (each.astype("datetime64[D]").astype(float) for each in (months, months[1:] - 1))
    counts = np.histogram(np.clip(days, edges[0], edges[-1]), edges)[0]
    return _ranges(
        column, np.maximum(edges[:-1], column.low), np.maximum(lasts, column.low), counts, count_step
    )


def _ranges(column: Column, starts: np.ndarray, ends: np.ndarray, counts: np.ndarray, step: int) -> list[Bar]:
    """Return a Bar for each range, with its count rounded to a multiple of `step`."""
    return [
        Bar(label=column.cell(start), end=column.cell(end), count=round(count / step) * step)
        for start, end, count in zip(starts, ends, counts, strict=True)
    ]
