"""Align a supplied model's input: the raw frame, changed only where the model cannot take it as it is."""

from collections.abc import Hashable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from auditfolio.errors import UserError, quote_cells, suggest
from auditfolio.experiments.adapters.categories import UNMATCHED, KnownLevels, known_categories
from auditfolio.experiments.data.parsing.one_hot import source_columns
from auditfolio.experiments.data.parsing.raw_frame import parsed
from auditfolio.experiments.data.parsing.spelling import (
    READ_AS_MISSING,
    as_text,
    cell_codes,
    column_for,
    fold,
)
from auditfolio.experiments.data.selection.features import reserved_columns, why_private, why_unusable
from auditfolio.experiments.data.selection.rows import Table
from auditfolio.experiments.models.supplied.offsets import with_offsets
from auditfolio.experiments.models.supplied.wrapper import ModelRaised, Supplied, as_frame, as_polars

# A model that knows more levels than this may well meet mostly new ones.
FEW_LEVELS = 100


@dataclass(frozen=True)
class AlignedInput:
    """The columns that a model is given, for all rows in use.

    Each field is keyed by the table's column name.
    """

    # The model's name for each column, in its order.
    names: dict[str, Hashable]
    values: dict[str, pd.Series]
    # The rows in which a column was changed from its raw value.
    corrected: dict[str, np.ndarray]
    # The columns that the model is known to take as categories.
    categories: set[str]

    def frame(self, rows: np.ndarray) -> pd.DataFrame:
        """Return the model's input for `rows`, which is a boolean mask or an array of indices.

        The columns have the model's names, and the rows are numbered from 0.
        """
        columns = {
            model_name: self.values[name].iloc[rows].reset_index(drop=True)
            for name, model_name in self.names.items()
        }
        return pd.DataFrame(columns)


def align_input(supplied: Supplied, table: Table) -> tuple[AlignedInput, np.ndarray]:
    """Return the first input that the model accepts, and its output for the held-out rows.

    Sets `supplied.offsets`, and may switch `supplied.convert` to Polars. Raises UserError if all inputs fail.
    """
    failures: list[UserError] = []
    for inputs in _column_sets(supplied, table):
        names, supplied.offsets = with_offsets(inputs, supplied.settings)
        aligned = _in_known_spellings(names, supplied, table)
        try:
            return _with_fewest_parsed(aligned, supplied, table)
        except ModelRaised as error:
            failures.append(error)
    if table.cells.info.is_polars and supplied.convert is as_frame:
        supplied.convert = as_polars
        with suppress(UserError):
            return align_input(supplied, table)
    for name in supplied.adapter.names:
        if column_for(name, table.raw) is None:
            raise _missing_column_error(name, table)
    raise failures[0]


def _missing_column_error(name: str, table: Table) -> UserError:
    """Return the error for an absent input, with advice on `prepare` if it looks one-hot encoded."""
    advice = suggest(name, table.raw)
    if sources := [column for column in table.raw if name.startswith(f"{column}_")]:
        advice = (
            f"If it is made from {sources[-1]!r}, as by get_dummies, make it in the study's prepare function."
        )
    return UserError(f"it needs a column {name!r}, which the table lacks. {advice}")


def _column_sets(supplied: Supplied, table: Table) -> Iterator[dict[str, Hashable]]:
    """Yield the sets of columns to try, the likeliest first, as maps from the table's name to the model's.

    A model that names its inputs gets only those. Any other gets each of `_column_candidates`, first in the
    file's spelling and then in the table's, without repeats. One that takes an array without names gets only
    the study's features, and UserError is raised if it lists none.
    """
    domain = table.cells.domain
    adapter = supplied.adapter
    if adapter.names:
        yield _named_inputs(supplied, table)
        return
    if adapter.takes_array and not domain.features:
        raise UserError("it was fitted without column names. List its columns, in order, under features.")
    original_names = table.cells.info.original_names
    tried = []
    for columns in _column_candidates(table, only_first=adapter.takes_array):
        for model_names in ([original_names.get(name, name) for name in columns], columns):
            if (names := list(zip(columns, model_names, strict=True))) not in tried:
                tried.append(names)
                yield dict(names)


def _named_inputs(supplied: Supplied, table: Table) -> dict[str, Hashable]:
    """Return a map from the table's name to the model's, for each column that the model names.

    If the table lacks any, the model's `source_names` are used instead, if it has some. A column that is
    still absent is left out, or raises UserError if the model has code of its own.
    """
    adapter = supplied.adapter
    found = {name: _column_named(name, table) for name in adapter.names}
    if not all(found.values()) and adapter.source_names:
        found = {name: _column_named(name, table) for name in adapter.source_names}
    # A ColumnTransformer does without the columns that it drops. Other code might fill them in silently.
    for name, column in found.items():
        if column is None and supplied.foreign_code:
            raise _missing_column_error(name, table)
    return {column: name for name, column in found.items() if column}


def _column_candidates(table: Table, only_first: bool) -> Iterator[list[str]]:
    """Yield the features' columns; then, unless `only_first`, all columns, and then the usable features.

    A plain function may insist on the id, or may take every column for a number. "All" never includes the
    target, the weights or columns of predictions. If the study lists no features, they are all columns less
    the reserved ones, the split and the time.
    """
    domain = table.cells.domain
    never_passed = (domain.target.column, domain.target.duration, domain.weights, *domain.score_columns)
    everything = [name for name in table.raw if name not in never_passed]
    if domain.features:
        features = source_columns(domain.features, domain)
    else:
        excluded = {*reserved_columns(domain), domain.split_column}
        if domain.time:
            excluded.add(domain.time.column)
        features = [name for name in everything if name not in excluded]
    yield features
    if not only_first:
        yield everything
        yield [name for name in features if _is_usable(name, table)]


def _is_usable(name: str, table: Table) -> bool:
    """Whether the column can be parsed, and is neither private nor otherwise unfit to be a feature.

    A raw column that the audit has not read counts as usable.
    """
    try:
        typed = table.cells.typed(name) if name in table.cells.table else None
    except UserError:
        return False
    return typed is None or not (why_private(name, typed, table) or why_unusable(typed, table.rows.people))


def _column_named(name: str, table: Table) -> str | None:
    """Return the table's column for the model's `name`, or None if there is none.

    A column that the file spells exactly so is preferred. Otherwise `column_for` looks it up.
    """
    exact = [
        column
        for column, model_name in table.cells.info.original_names.items()
        if model_name == name and column in table.raw
    ]
    return exact[0] if exact else column_for(name, table.raw)


def _with_fewest_parsed(
    aligned: AlignedInput, supplied: Supplied, table: Table
) -> tuple[AlignedInput, np.ndarray]:
    """Return the input and the model's held-out output, parsing text such as `$1,250` only where it must.

    Raises ModelRaised if the model fails even with all such columns parsed. `aligned` is not changed. In the
    copy, parsed cells that pandas could not read count as corrected.
    """
    held_out = table.rows.held_out

    def score_with(numbers: dict[str, pd.Series]) -> tuple[AlignedInput, np.ndarray]:
        corrected = {name: _unreadable(aligned.values[name]) for name in numbers}
        changed = replace(aligned, values=aligned.values | numbers, corrected=aligned.corrected | corrected)
        return changed, supplied.scores(changed.frame(held_out))

    try:
        return score_with({})
    except ModelRaised as error:
        failure = error
    numbers = {}
    ambiguities = {}
    for name in aligned.names:
        if name in aligned.categories or name not in table.cells.table:
            continue
        try:
            if (values := parsed(name, aligned.values[name], table.cells)) is not None:
                numbers[name] = values
        except UserError as ambiguity:
            ambiguities[name] = ambiguity
    try:
        best = score_with(numbers) if numbers else None
    except ModelRaised as error:
        best = None
        failure = error
    if best is None:
        raise ModelRaised(" ".join(map(str, ambiguities.values()))) if ambiguities else failure
    if len(numbers) == 1:
        return best
    for name in list(numbers):
        with suppress(ModelRaised):
            best = score_with({other: values for other, values in numbers.items() if other != name})
            del numbers[name]
    return best


def _unreadable(texts: pd.Series) -> np.ndarray:
    """Return a mask of the cells that are present but that pandas cannot read as numbers."""
    return (texts.notna() & pd.to_numeric(texts, errors="coerce").isna()).to_numpy()


def _in_known_spellings(names: dict[str, Hashable], supplied: Supplied, table: Table) -> AlignedInput:
    """Return the input, with categories spelt and typed as they were when the model was fitted.

    Other columns are passed as they are. Raises UserError if most values are unknown to the model, or if it
    needs categories that neither it nor the study lists.
    """
    extra = supplied.offsets.extra if supplied.offsets else []
    known = supplied.adapter.run(
        known_categories, [str(model_name) for model_name in names.values() if model_name not in extra]
    )
    unplaced = list(known.pop(UNMATCHED).categories or []) if UNMATCHED in known else []
    aligned = AlignedInput(names, {}, {}, set())
    for name, model_name in names.items():
        values = pd.Series(table.raw[name].array, dtype=table.raw[name].dtype)
        expected = known.get(column_for(str(model_name), known) or "")
        if unplaced and _holds_levels(name, unplaced[0], table):
            expected = KnownLevels(unplaced.pop(0), True)
        lacks_levels = expected and expected.needs_category_type and expected.categories is None
        if lacks_levels and values.dtype != "category":
            expected = KnownLevels(_stated_levels(name, table), True)
        if expected:
            aligned.categories.add(name)
        if expected and expected.categories is not None:
            values, aligned.corrected[name] = _respelt(name, values, expected, table)
        aligned.values[name] = values
    return aligned


def _stated_levels(name: str, table: Table) -> list[str]:
    """Return the study's `order` for a column whose levels the model has not kept, or raise UserError."""
    if order := table.cells.settings(name).order:
        return order
    raise UserError(
        f"it has not kept the categories of {name!r}. List them as fitted, under columns.{name}.order."
    )


def _holds_levels(name: str, levels: list[Any], table: Table) -> bool:
    """Whether the column is the next of those that LightGBM took as categories, which has these levels.

    A column that is categorical, raw or as the audit types it, counts whatever its levels. Another counts if
    over 90% of its known values are among `levels`, and it has more than half as many distinct values.
    """
    values = table.raw[name]
    if values.dtype == "category":
        return True
    if name in table.cells.table and table.cells.typed(name).dtype == "category":
        return True
    # A text file does not show that a column of numbers was a category, but its values do.
    return bool(values.dropna().isin(levels).mean() > 0.9 and values.nunique() > len(levels) / 2)


def _respelt(
    name: str, values: pd.Series, expected: KnownLevels, table: Table
) -> tuple[pd.Series, np.ndarray]:
    """Return `values` in the spellings that the model was fitted on, and a mask of the corrected rows.

    Raises UserError if the model knows few levels and most held-out rows have none of them. Unknown values
    are kept, unless the model needs pandas categories, in which they become missing.
    """
    levels = [level for level in expected.categories or [] if not pd.isna(level)]
    seen = set(levels)
    by_fold = dict[str, list[Any]]()
    for level in levels:
        by_fold.setdefault(fold(as_text(level)), []).append(level)
    is_plain = name in table.cells.table and not table.cells.settings(name).merge
    written = table.cells.table[name] if is_plain else values
    _, firsts, codes = np.unique(cell_codes(written), return_index=True, return_inverse=True)
    new_values = []
    changed = []
    is_unseen = []
    for value, text in zip(values.iloc[firsts].tolist(), written.iloc[firsts].tolist(), strict=True):
        new, is_corrected = _known_spelling(value, text, seen, by_fold)
        new_values.append(new)
        changed.append(is_corrected)
        is_unseen.append(not pd.isna(new) and new not in seen)
    unseen = np.array(is_unseen)[codes]
    if len(levels) <= FEW_LEVELS and unseen[table.rows.held_out].mean() > 0.5:
        raise UserError(
            f"it was fitted with {name!r} holding {quote_cells(*levels[:6])}, but most rows hold other "
            f"values, such as {quote_cells(values[unseen].iloc[0])}. Give it the table as it was coded then."
        )
    respelt = pd.Series(new_values, dtype=object)
    if expected.needs_category_type and (values.dtype != "category" or any(changed) or unseen.any()):
        dtype = pd.CategoricalDtype(levels, values.dtype == "category" and values.cat.ordered)
        values = pd.Series(
            pd.Categorical.from_codes(dtype.categories.get_indexer(respelt)[codes], dtype=dtype)
        )
    elif list(map(repr, new_values)) != list(map(repr, values.iloc[firsts].tolist())):
        values = respelt.infer_objects().take(codes).reset_index(drop=True)
    return values, np.array(changed)[codes]


def _known_spelling(value: Any, text: Any, seen: set[Any], by_fold: dict[str, list[Any]]) -> tuple[Any, bool]:
    """Return what to pass for a cell, and whether that counts as a correction.

    `value` is the cell in the raw frame, and `text` as the file writes it. `seen` holds the model's levels,
    and `by_fold` groups them by `fold`. A cell that matches a level in either form needs no correction.
    Otherwise it is corrected to the only level that folds alike, or to NaN if it reads as missing, or else
    left as it is.
    """
    if value in seen:
        return value, False
    if text in seen:
        # pandas reads `02139` as a number and `None` as missing, but this model was fitted on the text.
        return text, False
    key = "" if pd.isna(text) else fold(as_text(text))
    matches = by_fold.get(key, [])
    if key and len(matches) == 1:
        return matches[0], True
    if key in ("", *READ_AS_MISSING) and not pd.isna(value):
        return np.nan, True
    return value, False
