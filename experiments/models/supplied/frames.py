"""Turn a Dataset's rows, real or altered, back into the raw frame that a supplied model takes."""

import datetime
import re
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types
from pandas.tseries.api import guess_datetime_format

from auditfolio.experiments.data.column import Column
from auditfolio.experiments.data.dataset import Dataset
from auditfolio.experiments.data.parsing import numbers
from auditfolio.experiments.data.parsing.spelling import cell_codes


@dataclass(frozen=True)
class Constant:
    """A column that the model is handed but does not use."""

    value: pd.Series

    def __call__(self, x: np.ndarray) -> pd.Series:
        return self.value.take(np.zeros(len(x), np.intp))


@dataclass(frozen=True)
class Cast:
    """A numeric column, cast back to its raw dtype. It stays float if an integer dtype cannot hold it."""

    index: int
    column: Column
    dtype: Any

    def __call__(self, x: np.ndarray) -> pd.Series:
        """Return the column in its raw dtype.

        An integer column stays float if its dtype cannot hold the values: fractions, numbers out of range or
        missing values. If the column had infinities, values beyond its finite range become infinite again.
        """
        values = x[:, self.index]
        low, high = self.column.finite
        if high < np.inf:
            values = np.select([values < low, values > high], [-np.inf, np.inf], values)
        series = pd.Series(values)
        if types.is_integer_dtype(self.dtype):
            nullable = isinstance(self.dtype, pd.api.extensions.ExtensionDtype)
            limits = np.iinfo(self.dtype.numpy_dtype if nullable else self.dtype)
            overflows = ((values < limits.min) | (values > limits.max)).any()
            if overflows or (np.nan_to_num(values) % 1).any() or (series.hasnans and not nullable):
                return series
        return series.astype(self.dtype)


@dataclass(frozen=True)
class Lookup:
    """A column whose raw values are looked up. A new number or date is formatted like its neighbour."""

    index: int
    column: Column
    # The Dataset's distinct values, sorted, with any NaN last.
    keys: np.ndarray
    values: pd.Series

    def __call__(self, x: np.ndarray) -> pd.Series:
        """Return the raw value for each row of `x`, in a Series whose index is arbitrary.

        A value that the Dataset lacks is written in the format of the next known one, or of the last. If that
        format is unclear, the known value itself is given.
        """
        wanted = x[:, self.index]
        last = len(self.keys) - 1
        found = np.searchsorted(self.keys, wanted).clip(0, last)
        if not (new := (self.keys[found] != wanted) & ~np.isnan(wanted)).any():
            return self.values.take(found)
        distinct, codes = np.unique(wanted[new], return_inverse=True)
        near = np.searchsorted(self.keys, distinct).clip(0, last - np.isnan(self.keys[-1]))
        rewrite = _other_date if self.column.kind == "date" else _other_number
        written = [
            rewrite(self.values.iat[at], self.keys[at], value)
            for at, value in zip(near, distinct, strict=True)
        ]
        found[new] = last + 1 + codes
        return pd.concat([self.values, pd.Series(written, dtype=self.values.dtype)]).take(found)


@dataclass(frozen=True)
class Taken:
    """A column for which `x` holds indices into the raw `values`, so it can have values the Dataset lacks."""

    index: int
    values: pd.Series

    def __call__(self, x: np.ndarray) -> pd.Series:
        return self.values.take(x[:, self.index].astype(np.intp))


Input = Constant | Cast | Lookup | Taken


@dataclass(frozen=True)
class Frames:
    """Builds the model's input frame from a Dataset's rows. `inputs` is keyed by the model's column names."""

    inputs: dict[Hashable, Input]

    def __call__(self, x: np.ndarray) -> pd.DataFrame:
        return pd.DataFrame({name: made(x).reset_index(drop=True) for name, made in self.inputs.items()})


def input_for(values: pd.Series, feature: str | None, dataset: Dataset) -> Input:
    """Return the function that rebuilds one input column from a Dataset's rows.

    `values` is the raw column for all rows in use. `feature` is its feature, or None if the model ignores it.
    An ignored column always gets its commonest value. A numeric one is cast to its raw dtype. Any other is
    looked up, and each value gets its commonest raw spelling.
    """
    if feature is None:
        return Constant(values.take(commonest_rows(values, 1)))
    index = dataset.feature_names.index(feature)
    column = dataset.column(feature)
    if column.kind == "number" and types.is_numeric_dtype(values):
        return Cast(index, column, values.dtype)
    x = np.empty(len(values))
    for part in (dataset.train, dataset.validation, dataset.test):
        x[part.places] = part.x[:, index]
    keys, codes = np.unique(x, return_inverse=True)
    return Lookup(index, column, keys, values.take(commonest_rows(values, within=codes)))


def commonest_rows(
    values: pd.Series, most: int | None = None, within: np.ndarray | None = None
) -> np.ndarray:
    """Return the index of the first row of each of the `most` commonest values, the commonest first.

    Missing counts as a value. Given group codes `within`, return instead one row for each group, in the order
    of the codes, with the group's commonest value. `most` is then ignored.
    """
    codes = cell_codes(values)
    groups = np.zeros(len(codes), np.int64) if within is None else within
    _, firsts, counts = np.unique(groups * (codes.max() + 1) + codes, return_index=True, return_counts=True)
    rows = firsts[np.argsort(-counts, kind="stable")]
    return rows[:most] if within is None else rows[np.unique(groups[rows], return_index=True)[1]]


def _other_number(example: Any, old: float, new: float) -> Any:
    """Return `new` formatted like `example`, the raw form of `old`; or `example` if that is unclear.

    A fraction stays a float even if `example` is an integer. Text keeps its prefix, suffix and decimal mark,
    but loses any thousands separators.
    """
    if not isinstance(example, str):
        return type(example)(f"{new:.15g}") if new.is_integer() or not isinstance(example, int) else new
    if digits := re.search(r"[-+]?\d(?:[\d.,' ]*\d)?", example):
        for mark, read in numbers.readings(pd.Series([digits[0]])).items():
            # A percentage may stand for its hundredth.
            for scale in (1, 100):
                if np.isclose(read[0], old * scale):
                    written = f"{new * scale:.12g}".replace(".", mark)
                    return example[: digits.start()] + written + example[digits.end() :]
    return example


def _other_date(example: Any, old: float, new: float) -> Any:
    """Return `new` in the type, zone and format of `example`, the raw form of `old`. Both are in days.

    Returns `example` if its format is unclear.
    """
    later = datetime.timedelta(seconds=round((new - old) * 86400))
    if isinstance(example, datetime.date):
        return example + later
    text = example if isinstance(example, str) else f"{example:.0f}"
    for day_first in (False, True):
        if spelling := guess_datetime_format(text, dayfirst=day_first):
            date = pd.to_datetime(text, format=spelling)
            if abs(date.timestamp() / 86400 - old) < 1e-4:
                return type(example)((date + later).strftime(spelling))
    return example
