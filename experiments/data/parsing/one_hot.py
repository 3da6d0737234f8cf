"""Detect one-hot encoded columns, and collapse them into one category."""

import os
import re
from collections.abc import Iterable

import numpy as np
import pandas as pd

from auditfolio.errors import UserError
from auditfolio.experiments.data.parsing.spelling import fold
from auditfolio.study import Domain

NONE_SET = "(none of these)"
_FLAGS = {"1": 1.0, "true": 1.0, "yes": 1.0, "0": 0.0, "false": 0.0, "no": 0.0, "": np.nan}


def level_names(members: list[str]) -> dict[str, str]:
    """Map each one-hot column to its level: its name without the prefix that all share.

    The prefix must end in a separator, such as `_` or `=`. A lone column keeps its whole name, as does one
    that would have nothing left.
    """
    shared = re.match(r".*[_.=: -]|", os.path.commonprefix(members))  # noqa: RUF071
    cut = shared.end() if shared and len(members) > 1 else 0
    return {name: name[cut:] or name for name in members}


def source_columns(features: Iterable[str], domain: Domain) -> list[str]:
    """Return the table's columns behind the features: for each, its one-hot columns or else itself."""
    sets = {name: settings.one_hot for name, settings in domain.columns.items()}
    return [member for name in features for member in sets.get(name) or [name]]


def _flags(cells: pd.Series) -> np.ndarray | None:
    """Return a binary column as 0, 1 and NaN, or None if it holds anything else.

    Yes and no, and true and false, count as 1 and 0 in any letter case. An empty cell is NaN.
    """
    codes, distinct = pd.factorize(cells)
    if len(distinct) > 20 or not all(fold(cell) in _FLAGS for cell in distinct):
        return None
    return np.array([*(_FLAGS[fold(cell)] for cell in distinct), np.nan])[codes]


def collapse(table: pd.DataFrame, name: str, members: list[str]) -> pd.DataFrame:
    """Return a copy of the table with the category `name` in place of its one-hot columns `members`.

    A row with none set gets NONE_SET, or an empty string if any member is missing. Raises UserError if they
    are not one-hot, or if the table already has a column `name`. The new column holds the `level_names` as
    text, and stands where the first member was.
    """
    if name in table:
        raise UserError(
            f"columns.{name}.one_hot: the table already has a column {name!r}. Choose a new name."
        )
    columns = []
    for member in members:
        if (flags := _flags(table[member])) is None:
            raise UserError(
                f"columns.{name}.one_hot: {member!r} holds more than 0 and 1. Remove it from the list."
            )
        columns.append(flags)
    marks = np.column_stack(columns) == 1
    if (several := marks.sum(1) > 1).any():
        raise UserError(
            f"columns.{name}.one_hot: row {table.index[several.argmax()]} has more than one of these "
            "columns set, so they are not one category. Correct the row, or remove one_hot."
        )
    levels = np.array(list(level_names(members).values()), object)[marks.argmax(1)]
    unset = np.where(np.isnan(columns).any(0), "", NONE_SET)
    table = table.copy(deep=False)
    table.insert(
        table.columns.get_loc(members[0]), name, pd.array(np.where(marks.any(1), levels, unset), dtype=str)
    )
    return table.drop(columns=members)


def likely_sets(table: pd.DataFrame, skip: set[str]) -> dict[str, list[str]]:
    """Return the likely one-hot sets by prefix: binary columns of which no row has two set.

    A set needs two columns, and a flag in over a fifth of the rows. Its prefix must not be a column's name.
    Where sets overlap, the shortest prefix wins. Columns in `skip` are ignored. A prefix is what comes before
    a `_`, `.`, `=` or `:`, without that separator.
    """
    candidates: dict[str, dict[str, np.ndarray]] = {}
    for name in table:
        if name not in skip and (flags := _flags(table[name])) is not None:
            for mark in re.finditer(r"(?<=.)[_.=:](?=.)", name):
                candidates.setdefault(name[: mark.start()], {})[name] = flags == 1
    sets: dict[str, list[str]] = {}
    for prefix, members in sorted(candidates.items(), key=lambda item: len(item[0])):
        marked = np.sum(list(members.values()), axis=0)
        taken = prefix in table or any(name in others for others in sets.values() for name in members)
        # Two rare flags can fail to meet by chance; the levels of a category cover much of the table.
        if len(members) > 1 and marked.max() == 1 and marked.mean() > 0.2 and not taken:
            sets[prefix] = list(members)
    return sets
