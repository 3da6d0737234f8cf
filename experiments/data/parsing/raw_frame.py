"""Build the raw frame that a supplied model expects: a DataFrame's own types, or those that pandas reads."""

import io

import numpy as np
import pandas as pd
from pandas.api import types

from auditfolio.errors import UserError
from auditfolio.experiments.data.parsing.cells import Cells
from auditfolio.experiments.data.parsing.spelling import as_text, fold


def raw_table(cells: Cells, is_prepared: bool) -> pd.DataFrame:
    """Return the raw frame: every column as pandas reads it, with the study's `missing` values as NaN.

    Only a text file's cells are parsed, and not if `is_prepared`: the study's `prepare` has typed those. Each
    column is read with its own decimal mark, but a comma-separated file with a point unless the study sets
    `decimal`.
    """
    separator = cells.info.separator
    # A file with decimal commas is one that its user reads with them.
    may_have_commas = separator != "," or cells.domain.decimal
    columns = {}
    for name, column in cells.table.items():
        marked = cells.listed_as_missing(name)
        column = column.mask(marked) if marked.any() else column
        if separator and not is_prepared:
            column = as_pandas_reads(column, cells.decimal_mark(name) if may_have_commas else ".")
        columns[name] = column.infer_objects() if marked.any() else column
    return pd.DataFrame(columns, cells.table.index)


def as_pandas_reads(texts: pd.Series, decimal: str = ".") -> pd.Series:
    """What `read_csv` makes of a column of these cells.

    The index is kept. Empty cells and pandas' own markers, such as NA, become missing values.
    """
    codes, distinct = pd.factorize(texts.astype(str).fillna(""))
    lines = "\n".join('"' + distinct.str.replace('"', '""') + '"')
    read = pd.read_csv(
        io.StringIO(lines), names=[0], skip_blank_lines=False, decimal=decimal, low_memory=False
    )
    return read[0].take(codes).set_axis(texts.index)


def with_merges(raw: pd.DataFrame, cells: Cells) -> pd.DataFrame:
    """Return the raw frame after the study's `merge`.

    A merged column is retyped as `read_csv` would read it, and stays categorical if it was. `raw` itself is
    not changed.
    """
    raw = raw.copy(deep=False)
    for name, settings in cells.domain.columns.items():
        if settings.merge and name in raw:
            merged = cells.merges(name)
            codes, distinct = pd.factorize(cells.table[name])
            texts = [
                merged.get(fold(as_text(cell)), cell if isinstance(cell, str) else as_text(cell))
                for cell in distinct
            ]
            written = pd.Series(np.array([*texts, ""], object)[codes], raw.index)
            column = as_pandas_reads(written.mask(cells.listed_as_missing(name)))
            raw[name] = column.astype("category") if raw[name].dtype == "category" else column
    return raw


def new_levels(categorical: pd.Series, values: pd.Series) -> pd.Index:
    """Return the distinct `values` that are no levels of the categorical, in order of appearance."""
    return pd.Index(values.dropna().unique().tolist()).difference(categorical.cat.categories, sort=False)


def _is_text(column: pd.Series) -> bool:
    """Whether a column holds strings, perhaps mixed with other objects."""
    return types.is_string_dtype(column.dtype) and types.infer_dtype(column) in ("string", "mixed")


def parsed(name: str, raw: pd.Series, cells: Cells) -> pd.Series | None:
    """Return the numbers or dates in a raw text column, such as `$1,250`; None for any other column.

    Raises UserError for percentages whose scale the study does not give. Numbers are integers if all are
    whole and none is missing. ISO dates keep their own time zone. A cell that does not fit the column's type
    also raises UserError.
    """
    if not _is_text(raw) or (typed := cells.typed(name)).dtype == "category":
        return None
    if types.is_datetime64_any_dtype(typed):
        return _in_own_zone(raw, typed)
    if cells.has_percent_signs(name) and not cells.settings(name).percent:
        raise UserError(
            f"column {name!r} has percent signs, and it needs numbers. Say whether it learnt 12% as 0.12 or "
            f"as 12: set columns.{name}.percent to fraction or to points."
        )
    return typed.astype(np.int64) if ((typed % 1 == 0) & (typed.abs() < 2**53)).all() else typed


def _in_own_zone(texts: pd.Series, in_utc: pd.Series) -> pd.Series:
    """Return ISO 8601 texts as datetimes in their own time zone, or else `in_utc`.

    `in_utc` is returned for the whole column if any text has another format, or if the UTC offsets differ.
    """
    try:
        return pd.to_datetime(texts, format="ISO8601")
    # Other spellings, or several zones.
    except ValueError:
        return in_utc
