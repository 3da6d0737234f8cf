"""Turn a Dataset's rows, real or altered, into the frame of the owner's values that a model is handed."""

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
    """Numbers that the owner holds as numbers."""

    index: int
    column: Column
    dtype: Any

    def __call__(self, x: np.ndarray) -> pd.Series:
        values, (low, high) = x[:, self.index], self.column.finite
        if high < np.inf:
            values = np.select([values < low, values > high], [-np.inf, np.inf], values)
        series = pd.Series(values)
        if types.is_integer_dtype(self.dtype):
            nullable = isinstance(self.dtype, pd.api.extensions.ExtensionDtype)
            if (np.nan_to_num(values) % 1).any() or (series.hasnans and not nullable):
                return series
        return series.astype(self.dtype)


@dataclass(frozen=True)
class Lookup:
    """The owner's value for each of the Dataset's. A new number or date is written as its neighbour is."""

    index: int
    column: Column
    # In order, with any gap last.
    keys: np.ndarray
    values: pd.Series

    def __call__(self, x: np.ndarray) -> pd.Series:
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
    """For rows that hold places among the owner's `values`, and so can have ones that the Dataset lacks."""

    index: int
    values: pd.Series

    def __call__(self, x: np.ndarray) -> pd.Series:
        return self.values.take(x[:, self.index].astype(np.intp))


Input = Constant | Cast | Lookup | Taken


@dataclass(frozen=True)
class Frames:
    inputs: dict[Hashable, Input]

    def __call__(self, x: np.ndarray) -> pd.DataFrame:
        return pd.DataFrame({name: made(x).reset_index(drop=True) for name, made in self.inputs.items()})


def input_for(values: pd.Series, feature: str | None, dataset: Dataset) -> Input:
    """`values` is what the model is handed in every row in use, and `feature` what that stands for."""
    if feature is None:
        return Constant(values.take(commonest_rows(values, 1)))
    index, column = dataset.feature_names.index(feature), dataset.column(feature)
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
    """A row for each of the commonest values; or, for each code of `within`, one with its commonest value."""
    codes = cell_codes(values)
    groups = np.zeros(len(codes), np.int64) if within is None else within
    _, firsts, counts = np.unique(groups * (codes.max() + 1) + codes, return_index=True, return_counts=True)
    rows = firsts[np.argsort(-counts, kind="stable")]
    return rows[:most] if within is None else rows[np.unique(groups[rows], return_index=True)[1]]


def _other_number(example: Any, old: float, new: float) -> Any:
    """`new`, of the type of `example`, which stands for `old`; as text, with its signs and decimal mark."""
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
    """`new`, in the type, zone and spelling of `example`, which stands for `old`."""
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
