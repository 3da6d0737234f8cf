"""One typed column, and what may be published of it.

Every value is held as a float: a number as itself, a date as days since 1970, a category as the
position of its level. NaN is missing.
"""

import math
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pandas as pd

from auditfolio.experiments.data.parsing.spelling import find, fold
from auditfolio.findings import MISSING, RARE, Cell
from auditfolio.pickling import restore_fields
from auditfolio.privacy_limits import MIN_PEOPLE, Privacy

_EPOCH = pd.Timestamp("1970-01-01")


@dataclass(frozen=True)
class Column:
    """A column's type and levels, and the range and precision at which its values may be published."""

    name: str
    kind: Literal["number", "date", "category"]
    levels: tuple[str, ...] = ()
    # Levels that enough people share to be named, commonest first.
    common: tuple[int, ...] = ()
    # The range that may be published; NaN when the column has too few values.
    low: float = math.nan
    high: float = math.nan
    whole: bool = False
    decimals: int = 0
    has_missing: bool = False
    # An identifier. It is a category, and none of its levels is common.
    is_private: bool = False
    # Dates of which some belong to few people, so that only the first of a month may be shown.
    by_month: bool = False
    # Where the column has infinities, values outside this range stand for them.
    finite: tuple[float, float] = (-math.inf, math.inf)

    __setstate__ = restore_fields

    @property
    def is_category(self) -> bool:
        return self.kind == "category"

    def code(self, level: str, setting: str) -> int:
        """Return a level's code, however it is spelt.

        Raises UserError, naming `setting`, if there is none.
        """
        return self.levels.index(find(level, self.levels, setting))

    def publishable(self, values: np.ndarray) -> np.ndarray:
        """Return numbers or dates rounded, and clipped to the range that may be published.

        Dates that may be shown only by month are rounded to the nearest first of a month. All results are NaN
        if the column has no publishable range.
        """
        rounded = _month_start(values + 15) if self.by_month else np.round(values, self.decimals)
        return np.clip(rounded, self.low, self.high)

    def moderated(self, values: np.ndarray, privacy: Privacy) -> np.ndarray:
        """Return a group's values, clipped to the published range if their mean is outside it.

        Otherwise `values` itself is returned. So it is if `privacy` is exact, or if any value is NaN.
        """
        is_outside = values.mean() < self.low or values.mean() > self.high
        return values.clip(self.low, self.high) if is_outside and not privacy.is_exact else values

    def cell(self, value: float) -> Cell:
        """Decode a value for display. NaN gives MISSING, and a rare level gives RARE.

        A date gives its day in ISO form, and a whole number gives an int. A stand-in for infinity gives
        "infinity" or "minus infinity". Nothing is clipped to the published range.
        """
        if math.isnan(value):
            return MISSING
        if self.is_category:
            return self.levels[int(value)] if int(value) in self.common else RARE
        if self.kind == "date":
            return str(np.datetime64(math.floor(value), "D"))
        if not self.finite[0] <= value <= self.finite[1]:
            return "infinity" if value > self.finite[1] else "minus infinity"
        return int(value) if float(value).is_integer() and abs(value) < 1e15 else float(value)


def binary_column(name: str) -> Column:
    """Return a Column for a binary value, 0 or 1."""
    return Column(name, "number", low=0, high=1, whole=True)


def as_floats(typed: pd.Series) -> np.ndarray:
    """Return numbers as floats, or dates as days since 1970, with NaN where missing."""
    is_date = pd.api.types.is_datetime64_any_dtype(typed)
    return ((typed - _EPOCH) / pd.Timedelta(days=1) if is_date else typed).to_numpy(float)


def describe(
    typed: pd.Series, name: str, people: np.ndarray, order: list[str], whole_range: bool = False
) -> tuple[Column, np.ndarray]:
    """Return a typed series as a Column and its float values.

    `order` lists the levels that come first. `whole_range` lets its extremes and exact dates be shown.
    Otherwise the range leaves out the most extreme people, and is NaN if there are too few. Unused levels are
    dropped. Infinities are replaced by finite stand-ins.
    """
    if isinstance(typed.dtype, pd.CategoricalDtype):
        return _describe_category(typed.cat.remove_unused_categories(), name, people, order)
    is_date = pd.api.types.is_datetime64_any_dtype(typed)
    values = as_floats(typed)
    finite = values[np.isfinite(values)]
    people = people[np.isfinite(values)]
    whole = bool((finite == np.round(finite)).all() and (np.abs(finite) < 1e15).all())
    low, high = (
        (finite.min(), finite.max()) if whole_range and len(finite) else _published_range(finite, people)
    )
    column = Column(
        name,
        "date" if is_date else "number",
        low=float(low),
        high=float(high),
        whole=whole,
        decimals=0 if whole or is_date else _decimals(finite),
        has_missing=bool(np.isnan(values).any()),
    )
    if is_date and not whole_range and not math.isnan(low):
        return _without_exact_dates(column, finite, people), values
    return _with_stand_ins(column, values) if np.isinf(values).any() else (column, values)


def _without_exact_dates(column: Column, values: np.ndarray, people: np.ndarray) -> Column:
    """Return the column with its range in whole days, or in whole months if too few people share some day.

    Only days inside the range are tested. A range of months ends on the first day after its last month, and
    sets `by_month`.
    """
    days, codes = np.unique(np.floor(values), return_inverse=True)
    low = math.floor(column.low)
    high = math.floor(column.high)
    shown = (days >= low) & (days <= high)
    if people_per_code(codes, people, len(days))[shown].min(initial=MIN_PEOPLE) >= MIN_PEOPLE:
        return replace(column, low=low, high=high)
    first, last = _month_start(np.array([low, high]))
    return replace(column, low=float(first), high=float(_month_start(last + 31)), by_month=True)


def _month_start(days: np.ndarray) -> np.ndarray:
    """Return the first day of each date's month, both in days since 1970. NaN stays NaN."""
    dates = np.nan_to_num(days).astype(np.int64).astype("datetime64[D]")
    return np.where(
        np.isnan(days), np.nan, dates.astype("datetime64[M]").astype("datetime64[D]").astype(float)
    )


def _with_stand_ins(column: Column, values: np.ndarray) -> tuple[Column, np.ndarray]:
    """Replace each infinity by a number far beyond all others, since sums and quantiles need finite ones.

    Both results are copies. The Column's `finite` is twice the largest finite magnitude on each side of 0,
    and the stand-ins are twice that.
    """
    reach = 2 * np.ceil(np.abs(values[np.isfinite(values)]).max(initial=1))
    return replace(column, finite=(-reach, reach)), np.clip(values, -2 * reach, 2 * reach)


def _describe_category(
    typed: pd.Series, name: str, people: np.ndarray, order: list[str]
) -> tuple[Column, np.ndarray]:
    """Return a categorical's Column, and its level codes as floats with NaN where missing.

    The levels in `order` come first, and the rest keep their order. A level is common if at least MIN_PEOPLE
    people have it. `common` lists those levels' codes, starting with the one that most people have. `order`
    is matched without regard to letter case or stray spaces.
    """
    rank = {fold(level): index for index, level in enumerate(order)}
    levels = sorted(typed.cat.categories, key=lambda level: rank.get(fold(level), len(rank)))
    codes = typed.cat.reorder_categories(levels).cat.codes.to_numpy(np.int64)
    known = codes >= 0
    sharing = people_per_code(codes[known], people[known], len(levels))
    common = [code for code in np.argsort(-sharing, kind="stable").tolist() if sharing[code] >= MIN_PEOPLE]
    column = Column(name, "category", tuple(levels), tuple(common), has_missing=not known.all())
    return column, np.where(known, codes, np.nan)


def people_per_code(codes: np.ndarray, people: np.ndarray, size: int) -> np.ndarray:
    """Return the number of distinct people with each code from 0 to `size` - 1.

    Privacy thresholds count people, since ten rows of one person hide nobody.
    """
    return np.bincount(pd.unique(people * max(size, 1) + codes) % max(size, 1), minlength=size)


def _published_range(values: np.ndarray, people: np.ndarray) -> tuple[float, float]:
    """Return the range from the MIN_PEOPLE-th smallest person to the MIN_PEOPLE-th largest.

    Both ends are NaN with fewer than twice MIN_PEOPLE people.
    """
    by_person = pd.Series(values).groupby(people, sort=False)
    if by_person.ngroups < 2 * MIN_PEOPLE:
        return math.nan, math.nan
    low = float(by_person.min().nsmallest(MIN_PEOPLE).iloc[-1])
    return low, float(by_person.max().nlargest(MIN_PEOPLE).iloc[-1])


def _decimals(values: np.ndarray) -> int:
    """Return enough decimals to resolve a hundredth of the distinct values' interquartile range.

    It is never more than the values use. A column with at most 20 distinct values keeps all the decimals that
    it uses, if those are at most six.
    """
    distinct = np.unique(values)
    spread = np.subtract(*np.quantile(distinct, [0.75, 0.25]))
    needed = max(0, 2 - math.floor(math.log10(spread))) if spread > 0 else 6
    used = next((decimals for decimals in range(7) if (np.round(distinct, decimals) == distinct).all()), 15)
    return used if len(distinct) <= 20 and used < 15 else min(needed, used)
