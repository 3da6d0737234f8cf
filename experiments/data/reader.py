"""Read further rows, as a DataFrame of the table's own columns, the way that a Dataset's were read."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from auditfolio.experiments.data.column import Column, as_floats
from auditfolio.experiments.data.parsing.cells import Cells
from auditfolio.experiments.data.parsing.one_hot import collapse
from auditfolio.experiments.data.parsing.spelling import NO, YES, fold, tidy
from auditfolio.study import ColumnSettings, Domain

_UNSEEN = -1
READING_KEYS = ("missing", "decimal", "day_first", "first_year")


@dataclass(frozen=True)
class Reader:
    """Encodes a DataFrame with the table's own columns as a feature matrix, as the Dataset was encoded."""

    features: tuple[Column, ...]
    # The study's settings for each feature, and those for all cells.
    columns: dict[str, ColumnSettings]
    settings: dict[str, Any]

    @classmethod
    def of(cls, features: tuple[Column, ...], domain: Domain) -> "Reader":
        """Return a Reader with the study's parsing settings, without those that only affect display."""
        columns = {
            column.name: domain.columns.get(column.name, ColumnSettings()).model_copy(
                update={"label": None, "unit": None, "names": {}}
            )
            for column in features
        }
        return cls(features, columns, {key: getattr(domain, key) for key in READING_KEYS})

    def sources(self, name: str) -> list[str]:
        """Return the table's columns behind a feature: its one-hot columns, or else itself."""
        return self.columns[name].one_hot or [name]

    def __call__(self, frame: pd.DataFrame, names: list[str]) -> np.ndarray:
        """Return a (rows, features) matrix, with NaN for the features that are not among `names`.

        Raises ValueError if `frame` lacks a column. An unseen or missing level becomes the commonest one,
        unless the Dataset had missing values in that column, in which case it is NaN. Raises UserError if a
        number or date does not parse.
        """
        table = frame.rename(columns=tidy).reset_index(drop=True)
        if absent := [source for name in names for source in self.sources(name) if source not in table]:
            raise ValueError(f"The table lacks the columns {', '.join(absent)}.")
        for name in (name for name in names if self.columns[name].one_hot):
            table = collapse(table, name, self.sources(name))
        cells = Cells(table, Domain.model_construct(columns=self.columns, **self.settings))
        x = np.full((len(table), len(self.features)), np.nan)
        for index, column in enumerate(self.features):
            if column.name in names:
                x[:, index] = _imputed(column, encode(column, cells)[0])
        return x


def encode(column: Column, cells: Cells) -> tuple[np.ndarray, np.ndarray]:
    """Return a column of further rows as the Dataset encodes it, and a mask of the rows with an unseen level.

    Unseen levels and missing values are NaN. The mask is all false for numbers and dates. Raises UserError if
    a number or date does not parse.
    """
    if not column.is_category:
        return _numbers(column, cells), np.zeros(len(cells.table), bool)
    codes = _level_codes(column, cells)
    is_unseen = codes == _UNSEEN
    return np.where(is_unseen, np.nan, codes), is_unseen


def _numbers(column: Column, cells: Cells) -> np.ndarray:
    """Return a numeric or date column as floats, parsed as `column.kind`, which a few rows may not show.

    If the Dataset's column had infinities, values are clipped to its stand-ins for them.
    """
    name = column.name
    domain = cells.domain
    typed = cells.typed(name) if column.kind == "date" else None
    if typed is None or not pd.api.types.is_datetime64_any_dtype(typed):
        settings = cells.settings(name).model_copy(update={"type": column.kind})
        stated = domain.model_copy(update={"columns": domain.columns | {name: settings}})
        typed = Cells(cells.table, stated, cells.info).typed(name)
    return np.clip(as_floats(typed), 2 * column.finite[0], 2 * column.finite[1])


def _level_codes(column: Column, cells: Cells) -> np.ndarray:
    """Return each row's level code: _UNSEEN for a level that the Dataset lacks, and NaN if missing.

    Levels match in any letter case. In a column of yes and no, other spellings such as `1` and `True` match
    too.
    """
    codes = {fold(level): code for code, level in enumerate(column.levels)}
    # One format writes True where another writes 1.
    if codes.keys() <= YES | NO:
        for words in (YES, NO):
            if len(found := words & codes.keys()) == 1:
                codes |= dict.fromkeys(words, codes[found.pop()])
    typed = cells.category(column.name).cat
    return np.array([*(codes.get(fold(level), _UNSEEN) for level in typed.categories), np.nan])[typed.codes]


def _imputed(column: Column, values: np.ndarray) -> np.ndarray:
    """Return `values`, with the commonest level for NaN if the column is a category with no missing value.

    If no level is in `column.common`, the first level (code 0) is used.
    """
    if not column.is_category or column.has_missing:
        return values
    return np.where(np.isnan(values), next(iter(column.common), 0), values)
