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

UNSEEN = -1
READING_KEYS = ("missing", "decimal", "day_first", "first_year")


@dataclass(frozen=True)
class Reader:
    features: tuple[Column, ...]
    # The study's settings for each feature, and those for all cells.
    columns: dict[str, ColumnSettings]
    settings: dict[str, Any]

    @classmethod
    def of(cls, features: tuple[Column, ...], domain: Domain) -> "Reader":
        columns = {
            column.name: domain.columns.get(column.name, ColumnSettings()).model_copy(
                update={"label": None, "unit": None, "names": {}}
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
                x[:, index] = (
                    _known_levels(column, cells) if column.is_category else amounts_in(column, cells)
                )
        return x


def amounts_in(column: Column, cells: Cells) -> np.ndarray:
    """Of a number or a date. The Dataset has settled the type, which a few rows may not show."""
    name, domain = column.name, cells.domain
    typed = cells.typed(name) if column.kind == "date" else None
    if typed is None or not pd.api.types.is_datetime64_any_dtype(typed):
        settings = cells.settings(name).model_copy(update={"type": column.kind})
        stated = domain.model_copy(update={"columns": domain.columns | {name: settings}})
        typed = Cells(cells.table, stated).typed(name)
    return np.clip(as_floats(typed), 2 * column.finite[0], 2 * column.finite[1])


def levels_in(column: Column, cells: Cells) -> np.ndarray:
    """Each row's level, or UNSEEN for one that the Dataset lacks."""
    places = {fold(level): place for place, level in enumerate(column.levels)}
    # One format writes True where another writes 1.
    for words in (YES, NO) if places.keys() <= YES | NO else ():
        if len(found := words & places.keys()) == 1:
            places |= dict.fromkeys(words, places[found.pop()])
    typed = cells.category(column.name).cat
    return np.array([*(places.get(fold(level), UNSEEN) for level in typed.categories), np.nan])[typed.codes]


def _known_levels(column: Column, cells: Cells) -> np.ndarray:
    """An unseen level counts as a gap. Where the Dataset has no gaps, both count as its commonest level."""
    codes = levels_in(column, cells)
    unknown = np.nan if column.has_gaps else next(iter(column.common), 0)
    return np.where(np.isnan(codes) | (codes == UNSEEN), unknown, codes)
