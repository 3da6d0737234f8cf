"""Turn a Dataset's rows back into the frame that a supplied model was fitted on."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from auditfolio.errors import UserError
from auditfolio.experiments.data.column import Column
from auditfolio.experiments.data.load import Loaded
from auditfolio.experiments.data.one_hot import level_names
from auditfolio.experiments.data.spelling import READ_AS_GAPS, column_for, fold
from auditfolio.experiments.models.fitted import UNPLACED, Known
from auditfolio.study import Domain


@dataclass(frozen=True)
class Input:
    """One column that the model reads. `lookup` gives its value for each level, and last for missing."""

    name: str
    place: int
    column: Column
    lookup: np.ndarray | None = None
    dtype: pd.CategoricalDtype | None = None

    def values(self, x: np.ndarray) -> pd.Series:
        values = x[:, self.place]
        if self.lookup is None:
            series = self.column.series(values)
        else:
            taken = self.lookup[np.where(np.isnan(values), -1, values).astype(np.intp)]
            series = pd.Series(taken, dtype=taken.dtype)
        if self.dtype is None:
            return series
        return pd.Series(
            pd.Categorical.from_codes(self.dtype.categories.get_indexer(series), dtype=self.dtype)
        )


def inputs_for(
    names: list[str], known: dict[str, Known], loaded: Loaded, domain: Domain
) -> tuple[Input, ...]:
    """`names` are the model's own; without them it gets the table's columns as they were read."""
    dataset = loaded.dataset
    dummies = {
        member: (feature, level)
        for feature, settings in domain.columns.items()
        for member, level in level_names(settings.one_hot).items()
    }
    names = names or [
        name
        for feature in dataset.feature_names
        for name in [key for key in dummies if dummies[key][0] == feature] or [feature]
    ]
    unplaced = list(known[UNPLACED].categories or []) if UNPLACED in known else []
    inputs = []
    for name in names:
        own = column_for(name, [*dataset.feature_names, *dummies]) or name
        feature, level = dummies.get(own, (own, None))
        place, column = dataset.feature_names.index(feature), dataset.column(feature)
        if level is not None:
            flags = [float(fold(level) == fold(other)) for other in column.levels]
            inputs.append(Input(name, place, column, np.array([*flags, np.nan])))
            continue
        expected = known.get(column_for(name, known) or name)
        if unplaced and column.is_category:
            expected = Known(unplaced.pop(0), True)
        if expected is None and isinstance(stored := loaded.dtypes[feature], pd.CategoricalDtype):
            expected = Known(stored.categories.tolist(), True)
        if expected and expected.categories is None:
            if feature not in domain.columns or not domain.columns[feature].order:
                raise UserError(
                    f"it has not kept the categories of {name!r}. List them as fitted, under "
                    f"columns.{feature}.order."
                )
            expected = Known(domain.columns[feature].order, True)
        dtype = (
            pd.CategoricalDtype(expected.categories) if expected and expected.needs_category_type else None
        )
        lookup = _lookup(column, expected, dataset.test.x[:, place]) if column.is_category else None
        inputs.append(Input(name, place, column, lookup, dtype))
    return tuple(inputs)


def _lookup(column: Column, expected: Known | None, values: np.ndarray) -> np.ndarray:
    levels: list[Any] = _as_pandas_reads(column.levels)
    if expected and expected.categories:
        spellings = {fold(level): level for level in expected.categories if not pd.isna(level)}
        # pandas' reader turns None and NA into gaps, so a model that never saw such a level knew it as one.
        spellings = dict.fromkeys(READ_AS_GAPS, np.nan) | spellings
        exact = {level: level for level in expected.categories if isinstance(level, str)}
        levels = [
            exact.get(text, spellings.get(fold(text), level))
            for text, level in zip(column.levels, levels, strict=True)
        ]
        strange = [code for code, text in enumerate(column.levels) if fold(text) not in spellings]
        if np.isin(values, strange).mean() > 0.5:
            raise UserError(
                f"it was fitted with {column.name!r} holding {expected.categories[:6]}, but most rows hold "
                f"other values, such as {column.levels[strange[0]]!r}. Give it the table as it was coded "
                "then."
            )
    if any(isinstance(level, str) for level in levels) or (
        column.has_gaps and any(isinstance(level, bool) for level in levels)
    ):
        return np.array([*levels, np.nan], object)
    return np.array([*levels, np.nan if column.has_gaps or not levels else levels[0]])


def _as_pandas_reads(levels: tuple[str, ...]) -> list[Any]:
    if {fold(level) for level in levels} <= {"true", "false"}:
        return [fold(level) == "true" for level in levels]
    numbers = pd.to_numeric(pd.Series(levels), errors="coerce")
    codes = any(level[0] == "0" and level[1:2].isdigit() for level in levels)
    return list(levels) if codes or numbers.isna().any() else numbers.tolist()
