"""Parse dates in the formats that people write."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from auditfolio.errors import UserError, quote_cells
from auditfolio.experiments.data.parsing.spelling import words_in

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DAY = r"\d{1,2}(?:st|nd|rd|th)?"
_YEAR = r"(?:\d{4}|\d{2})"
_TIME = r"(?:(?:t|,? )\d{1,2}:\d{2}.*)?"
_YEAR_LAST = rf"(\d{{1,2}})[-/.](\d{{1,2}})[-/.]{_YEAR}{_TIME}"
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_BEFORE_YEAR = rf"(?:\d{{1,2}}[-/.]\d{{1,2}}[-/.]|{_DAY}[- /]{_MONTH},?[- /]|{_MONTH} {_DAY},? )"
_ANY_DATE = rf"{_WEEKDAY}(?:\d{{4}}[-/.]\d{{1,2}}[-/.]\d{{1,2}}|{_BEFORE_YEAR}{_YEAR}){_TIME}"
_BIRTH = r"birth|brth|geburt|geboorte|naissance|nacimiento|nasci|\b(born|dob|bday|bdate)\b"
_MONTH_OR_QUARTER = r"(19|20)\d\d([-/](0?[1-9]|1[0-2])|[- ]?[Qq][1-4])"


def period_starts(levels: Sequence[str], codes: np.ndarray, column: str) -> np.ndarray:
    """Return the first day of each row's month or quarter, such as 2025-03 or 2025-Q1, in days since 1970.

    `codes` indexes `levels`. A code of -1 or NaN gives NaN. Raises UserError if a level is no such period.
    """
    if not all(re.fullmatch(_MONTH_OR_QUARTER, level) for level in levels):
        raise UserError(
            f"time: {column!r} must hold dates, months such as 2025-03, quarters such as 2025-Q1, or "
            "numbers such as years. List any marks for no date under missing."
        )
    starts = [pd.Period(level.replace(" ", "").replace("/", "-")).start_time for level in levels]
    days = np.append(np.array(starts, "datetime64[D]").astype(float), np.nan)
    return np.asarray(days[np.nan_to_num(codes, nan=-1).astype(int)])


def look_like_dates(texts: pd.Series) -> pd.Series:
    """Return a mask of the texts that have the form of a date, valid or not."""
    return texts.str.fullmatch(_ANY_DATE, case=False)


def read_dates(texts: pd.Series, column: str, day_first: bool | None, first_year: int | None) -> pd.Series:
    """Parse texts as naive UTC datetimes, with NaT where a text is no date.

    Two-digit years fall in the hundred years from `first_year`. A date that contradicts `day_first` gives
    NaT. Without `day_first`, a number over 12 anywhere in the column settles the order of day and month.
    Raises UserError if the century or that order is ambiguous, or if the column shows both orders.
    """
    written = texts
    texts = _with_centuries(texts, column, first_year).str.replace(f"(?i)^{_WEEKDAY}", "", regex=True)
    parts = texts.str.lower().str.extract(f"^{_YEAR_LAST}$").astype(float)
    year_last = parts[0].notna()
    if day_first is None and (parts[0] != parts[1])[year_last].any():
        day_first, month_first = (parts > 12).any()
        if day_first == month_first:
            example = written[year_last & (parts[0] != parts[1])].iloc[0]
            raise UserError(
                f"Column {column!r} does not show whether the day or the month comes first in "
                f"{quote_cells(example)}. Set day_first: true or day_first: false."
            )
    # The parser quietly swaps day and month where the given order fails, so such dates are ruled out here.
    order = r"\2/\1/" if day_first else r"\1/\2/"
    texts = texts.where(~year_last, texts.str.replace(r"^(\d{1,2})[-/.](\d{1,2})[-/.]", order, regex=True))
    impossible = parts[1 if day_first else 0] > 12
    dates = pd.to_datetime(
        texts.where(look_like_dates(texts) & ~impossible), format="mixed", errors="coerce", utc=True
    )
    return dates.dt.tz_localize(None)


def _with_centuries(texts: pd.Series, column: str, first_year: int | None) -> pd.Series:
    """Expand two-digit years into the hundred years from `first_year`. Other texts are unchanged.

    pandas would choose the century by today's date. If `first_year` is None it is 1969, but UserError is
    raised for a year from 35 to 68, or for any two-digit year in a column that is named like a birth date.
    """
    pattern = rf"(?i)^({_WEEKDAY}{_BEFORE_YEAR})(\d\d)({_TIME})$"
    if not (short := texts.str.fullmatch(pattern)).any():
        return texts
    parts = texts[short].str.extract(pattern)
    years = parts[1].astype(int)
    if first_year is None:
        of_birth = any(re.search(_BIRTH, word) for word in words_in(column))
        if (unclear := years.between(35, 68) | of_birth).any():
            raise UserError(
                f"Column {column!r} does not show the century of {quote_cells(texts[unclear.idxmax()])}. "
                "Set first_year to the earliest year that two digits can mean, such as first_year: 1930."
            )
        first_year = 1969
    years = first_year + (years - first_year) % 100
    return texts.mask(short, parts[0] + years.astype(str) + parts[2])


def numbers_as_dates(values: pd.Series, column: str) -> pd.Series:
    """Return numbers as dates if all read as such, and otherwise unchanged.

    They may be like 19840131 (years 1900 to 2100), or a spreadsheet's day counts (1908 to 2099) in a column
    that is named like a date. Missing values become NaT. A column with only one distinct value, or one that
    is not of floats, is never converted.
    """
    if not pd.api.types.is_float_dtype(values):
        return values
    low = values.min()
    high = values.max()
    if 19000101 <= low < high <= 21001231:
        dates = pd.to_datetime(values.map("{:.10g}".format), format="%Y%m%d", errors="coerce")
        return dates if dates.count() == values.count() else values
    # From 1908, so that no year is taken for a count of days, to 2099.
    named = re.search(r"(?<!\bto) date$|^(date|dob|born|birthdate|date of \w+)$", " ".join(words_in(column)))
    if named and 3000 <= low < high <= 73000:
        return pd.to_datetime(values, unit="D", origin="1899-12-30").dt.round("s")
    return values
