"""Sort the held-out rows into periods that are large enough to show."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from auditfolio.errors import UserError
from auditfolio.experiments.data.column import Column, describe
from auditfolio.experiments.data.dataset import Dataset
from auditfolio.experiments.data.parsing.dates import period_starts
from auditfolio.experiments.stats.verdicts import MIN_ROWS
from auditfolio.specs.analyses.stability import TRAINING
from auditfolio.specs.settings import Time

# From the shortest: pandas' name for each, and how it is written. A week goes by its ISO number.
UNITS = {"week": ("W", "%G-W%V"), "month": ("M", "%Y-%m"), "quarter": ("Q", "%Y-Q%q"), "year": ("Y", "%Y")}
# More would neither fit a chart nor get past the ledger in good time.
MAX_PERIODS = 48
# Where the study names no unit: the shortest that gives at most so many periods, of typically so many rows.
EASILY_READ = 24
AMPLE_ROWS = 200
# With this share of them dated within the periods, the training rows are a mix of those, and no baseline.
AMONG = 0.5


@dataclass(frozen=True)
class Periods:
    """The labels of the periods, in order, and the period of each row."""

    labels: list[str]
    # Each held-out row's period, or -1 if it has no date.
    codes: np.ndarray
    # None where the column holds numbers.
    unit: str | None = None
    # The training rows are from another time than these periods, or bear no date.
    training_is_apart: bool = False
    # If not 0, so many training rows come before the held-out ones, as a first period.
    training_rows: int = 0

    def __len__(self) -> int:
        return len(self.labels)

    @cached_property
    def rows(self) -> list[np.ndarray]:
        """The row indices of each period."""
        return [np.flatnonzero(self.codes == period) for period in range(len(self))]

    @cached_property
    def baseline(self) -> int:
        """The index of the period to compare with, which is the training rows if they are a period.

        Otherwise it is the first of at least half the median size, since a table may begin late in its first.
        """
        sizes = np.array([len(rows) for rows in self.rows])
        return 0 if self.training_rows else int(np.argmax(sizes >= np.median(sizes) / 2))

    def after_training(self, rows: int) -> "Periods":
        """Return a copy with `rows` training rows put in front, as a new first period."""
        codes = np.concatenate([np.zeros(rows, int), np.where(self.codes < 0, -1, self.codes + 1)])
        return replace(self, labels=[TRAINING, *self.labels], codes=codes, training_rows=rows)


def periods_of(dataset: Dataset, time: Time) -> Periods:
    """Return the held-out rows' periods, with small ones merged; none if too few people are dated.

    Dates are cut by the calendar, and in a column of numbers each value is a period. The earliest and latest
    times are first clipped to the range that may be published. Raises UserError if the column cannot date the
    rows. An undated row has the code -1. The result also says whether the training rows are from another
    time.
    """
    column = dataset.column(time.column)
    people = dataset.test.people
    values = _times(column, dataset.values(time.column), time)
    dated = ~np.isnan(values)
    codes = np.full(len(values), -1)
    values = values[dated]
    people = people[dated]
    if len(np.unique(people)) < MIN_ROWS:
        return Periods([], codes)
    # So that no label tells of the first or last few people, and a stray date makes no period of its own.
    published = describe(pd.Series(values), time.column, people, [])[0]
    low, high = sorted((published.low, published.high))
    values = np.clip(values, low, high)
    if column.kind == "number":
        distinct, indices = np.unique(values, return_inverse=True)
        unit = None
        names = [str(column.cell(value)) for value in distinct]
    else:
        unit, indices, names = _by_calendar(values, time.every)
    ends = _ends_of_runs(indices, people)
    codes[dated] = np.searchsorted(ends, indices)
    firsts = [0, *(end + 1 for end in ends[:-1])]
    labels = [" to ".join(dict.fromkeys((names[a], names[b]))) for a, b in zip(firsts, ends, strict=True)]
    earlier = _times(column, dataset.values(time.column, dataset.train), time)
    is_apart = (
        dataset.train.design.head_count >= MIN_ROWS and np.mean((low <= earlier) & (earlier <= high)) < AMONG
    )
    return Periods(labels, codes, unit, bool(is_apart))


def _times(column: Column, values: np.ndarray, time: Time) -> np.ndarray:
    """Return the values as days since 1970, or as the column's own numbers. NaN means undated.

    A category's levels are read as periods, and give their first days. Raises UserError if they cannot be, or
    if `time.every` is set for numbers, unless it is "year" and they look like years.
    """
    if column.kind == "number" and time.every and not (time.every == "year" and 1000 < column.low < 3000):
        raise UserError(f"time: {column.name!r} holds numbers, and each is a period. Remove every.")
    if not column.is_category:
        return values
    return period_starts(column.levels, values, column.name)


def _by_calendar(days: np.ndarray, every: str | None) -> tuple[str, np.ndarray, list[str]]:
    """Return the calendar unit, each row's period, and the names of the periods that have rows.

    The unit is `every`, or a longer one, up to a year, if that gives over MAX_PERIODS periods. If `every` is
    None, it is chosen from the data.
    """
    distinct, day = np.unique(np.floor(days).astype(np.int64), return_inverse=True)
    dates = pd.DatetimeIndex(distinct.astype("datetime64[D]"))
    cut = {unit: pd.factorize(dates.to_period(code)) for unit, (code, _) in UNITS.items()}
    counts = {unit: len(spans) for unit, (_, spans) in cut.items()}
    if every:
        longer = list(UNITS)[list(UNITS).index(every) :]
        unit = next((unit for unit in longer if counts[unit] <= MAX_PERIODS), "year")
    else:
        ample = (
            unit
            for unit, (indices, _) in cut.items()
            if 1 < counts[unit] <= EASILY_READ and np.median(np.bincount(indices[day])) >= AMPLE_ROWS
        )
        several = (unit for unit in reversed(UNITS) if counts[unit] > 3)
        count = counts[next(ample, None) or next(several, "week")]
        # Dates that are all the first of a month are months, and not weeks.
        unit = next(unit for unit in reversed(UNITS) if counts[unit] == count)
    indices, spans = cut[unit]
    return unit, indices[day], list(pd.PeriodIndex(spans).strftime(UNITS[unit][1]))


def _ends_of_runs(indices: np.ndarray, people: np.ndarray) -> list[int]:
    """Return the index of the last period of each run, once small periods are merged.

    A small period joins the next, or the previous if it is the last. A period is small with under MIN_ROWS
    people or, if there are over MAX_PERIODS periods, with less than one part in MAX_PERIODS of the rows.
    """
    ordered = people[np.argsort(indices, kind="stable")]
    stops = np.cumsum(np.bincount(indices))
    min_rows = len(indices) / MAX_PERIODS if len(stops) > MAX_PERIODS else 0
    ends = []
    start = 0
    for period, stop in enumerate(stops):
        if stop - start >= max(min_rows, MIN_ROWS) and len(np.unique(ordered[start:stop])) >= MIN_ROWS:
            ends.append(period)
            start = stop
    return [*ends[:-1], len(stops) - 1]
