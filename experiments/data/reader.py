"""Read further rows, as a DataFrame of the table's own columns, the way that a Dataset's were read."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from auditfolio.experiments.data.cells import Cells
from auditfolio.experiments.data.column import Column, as_floats
from auditfolio.experiments.data.one_hot import collapse
from auditfolio.experiments.data.spelling import fold, tidy
from auditfolio.study import ColumnSettings, Domain

READING_KEYS = ("missing", "decimal", "day_first", "first_year")


@dataclass(frozen=True)
class Reader:
    features: tuple[Column, ...]
    # The study's settings for each feature, with its type settled, and those for all cells.
    columns: dict[str, ColumnSettings]
    settings: dict[str, Any]

    @classmethod
    def of(cls, features: tuple[Column, ...], domain: Domain) -> "Reader":
        columns = {
            column.name: domain.columns.get(column.name, ColumnSettings()).model_copy(
                update={"type": column.kind, "label": None, "unit": None, "names": {}}
            )
            for column in features
        }
        return cls(features, columns, {key: getattr(domain, key) for key in READING_KEYS})

    def sources(self, name: str) -> list[str]:
        """The table's columns behind a feature."""
        return self.columns[name].one_hot or [name]

    def __call__(self, frame: pd.DataFrame, names: list[str]) -> np.ndarray:
        """Rows of a Dataset, with gaps for the features that are not among `names`."""
        table = frame.rename(columns=tidy).reset_index(drop=True)
        if lacking := [source for name in names for source in self.sources(name) if source not in table]:
            raise ValueError(f"The table lacks the columns {', '.join(lacking)}.")
        for name in (name for name in names if self.columns[name].one_hot):
            table = collapse(table, name, self.sources(name))
        cells = Cells(table, Domain.model_construct(columns=self.columns, **self.settings))
        x = np.full((len(table), len(self.features)), np.nan)
        for index, column in enumerate(self.features):
            if column.name in names:
                typed = cells.typed(column.name)
                x[:, index] = _codes(typed, column) if column.is_category else _numbers(typed, column)
        return x


def _codes(typed: pd.Series, column: Column) -> np.ndarray:
    """A value that the Dataset lacks counts as a gap; or, where it has none, as its commonest value."""
    places = {fold(level): code for code, level in enumerate(column.levels)}
    unknown = np.nan if column.has_gaps else next(iter(column.common), 0)
    return np.array([*(places.get(fold(level), unknown) for level in typed.cat.categories), unknown])[
        typed.cat.codes
    ]


def _numbers(typed: pd.Series, column: Column) -> np.ndarray:
    return np.clip(as_floats(typed), 2 * column.finite[0], 2 * column.finite[1])
