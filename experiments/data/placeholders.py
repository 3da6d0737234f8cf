"""Recognise numbers such as -999 that probably stand for a missing value."""

import re

import numpy as np
import pandas as pd

from auditfolio.errors import UserError, quote_cells
from auditfolio.experiments.data.parsing.cells import Cells
from auditfolio.privacy_limits import MIN_PEOPLE

# A placeholder is this many times as far from the other values as those are from one another.
MIN_DISTANCE = 3
# With fewer other values, their range says little.
MIN_OTHER_VALUES = 5
# Codes such as -997, -998 and -999 come together, up to this many at each end.
MAX_CODES = 3
# Below this, a negative number among positive ones could be a real one.
MIN_NEGATIVE_GAP = 9


def placeholders(values: np.ndarray) -> list[float]:
    """Return the whole numbers that many rows share, and that lie far outside the other values, in order."""
    distinct, counts = np.unique(values[np.isfinite(values)], return_counts=True)
    found: list[float] = []
    while (outer := _outer_codes(distinct, counts)).any():
        found += distinct[outer].tolist()
        distinct = distinct[~outer]
        counts = counts[~outer]
    return sorted(found)


def _outer_codes(distinct: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Return a mask of the placeholders at one end of the sorted `distinct` values; all false if none."""
    indices = np.arange(len(distinct))
    for size in range(1, min(MAX_CODES, len(distinct) - MIN_OTHER_VALUES) + 1):
        for outer in (indices < size, indices >= len(distinct) - size):
            if counts[outer].sum() >= MIN_PEOPLE and _are_codes(distinct[outer], distinct[~outer]):
                return outer
    return np.zeros(len(distinct), bool)


def _are_codes(outer: np.ndarray, others: np.ndarray) -> bool:
    """Whether the `outer` values are far from the `others`, or are like -99 in a column with no negatives.

    Both are sorted. 0 and 1 are never codes, since they are the natural limits of amounts and probabilities.
    """
    if (outer % 1).any() or np.isin(outer, (0, 1)).any():
        return False
    gap = max(others[0] - outer[-1], outer[0] - others[-1])
    is_usual_negative = all(re.fullmatch(r"-(1|9+|9+[78])", f"{value:.0f}") for value in outer)
    if is_usual_negative and others[0] >= 0 and gap >= MIN_NEGATIVE_GAP:
        return True
    return bool(gap > MIN_DISTANCE * (others[-1] - others[0]))


def undeclared_placeholders(name: str, values: pd.Series | np.ndarray, cells: Cells) -> list[float]:
    """Return the placeholders in a typed column. There are none unless it holds numbers and has no `type`."""
    is_doubtful = pd.api.types.is_float_dtype(values) and not cells.settings(name).type
    return placeholders(np.asarray(values)) if is_doubtful else []


def describe_placeholders(name: str, found: list[float]) -> str:
    """Return a sentence on the placeholders that were `found` in a column."""
    return (
        f"{name!r} often holds {quote_cells(*(f'{value:.0f}' for value in found))}, far from its other "
        "values, which may stand for a missing value."
    )


def placeholder_notice(name: str, found: list[float], cells: Cells) -> str:
    """Return sentences on an input's placeholders, and on the settings that say what they are."""
    notice = (
        f"{describe_placeholders(name, found)} If so, list it under columns.{name}.missing, or it will "
        f"distort the column's curves and noise tests. If it is real, set columns.{name}.type: number."
    )
    if any(model.is_callable for model in cells.domain.models):
        notice += (
            " A supplied model gets an empty cell for a value under missing, so do not list one that it was "
            "fitted on."
        )
    return notice


def refuse_placeholders(name: str, values: np.ndarray, cells: Cells) -> None:
    """Raise UserError if a column of outcomes or scores has placeholders, which would spoil every figure."""
    if found := undeclared_placeholders(name, values, cells):
        raise UserError(
            f"{describe_placeholders(name, found)} If so, list it under columns.{name}.missing. If it is "
            f"real, set columns.{name}.type: number."
        )
