"""Hold out the latest rows, which are the ones that a model in use would meet."""

import numpy as np
import pandas as pd

from auditfolio.errors import UserError
from auditfolio.experiments.data.column import as_floats
from auditfolio.experiments.data.parsing.cells import Cells
from auditfolio.experiments.data.parsing.dates import period_starts
from auditfolio.experiments.data.selection.split import TEST_SHARE

# A model keeps at least this share of the dated rows to learn from.
MIN_EARLIER_SHARE = 0.4


def later_by_split(cells: Cells, basis: np.ndarray) -> np.ndarray:
    """Return a mask of the rows that the study's `split` holds out: those from `test_from` on.

    Without `test_from`, it holds out from the date that starts the latest quarter of the rows in `basis`.
    Raises UserError if some row has no date or number (a period such as 2025-Q1 is neither), or if
    `test_from` does not parse.
    """
    split = cells.domain.split
    assert split and split.by
    times = cells.typed(split.by)
    if times.dtype == "category" or times.isna().any():
        raise UserError(
            f"split.by: {split.by!r} must hold a date or a number in every row. "
            f'For missing values, add leave_out: {{{split.by}: [""]}}.'
        )
    if split.test_from is None:
        return (times >= times[basis].quantile(1 - TEST_SHARE, interpolation="higher")).to_numpy()
    try:
        is_number = times.dtype == float
        start = float(split.test_from) if is_number else pd.to_datetime(split.test_from, format="ISO8601")
        return (times >= start).to_numpy()
    except (ValueError, TypeError):
        raise UserError(
            f"split.test_from: write {split.test_from!r} as a number, or as a date such as 2024-01-31."
        ) from None


def later_by_time(cells: Cells, basis: np.ndarray) -> np.ndarray:
    """A mask of the latest quarter or so of the rows, by the study's `time`. Undated rows are not in it.

    Only the rows in `basis` set the date, and their earliest time is never held out. A single held-out period
    is joined by the one before it, if MIN_EARLIER_SHARE of the rows remain. Raises UserError for fewer than
    two distinct times.
    """
    assert cells.domain.time
    name = cells.domain.time.column
    times = _times(cells.typed(name), name)
    dated = times[basis & ~np.isnan(times)]
    distinct = np.unique(dated)
    if len(distinct) < 2:
        raise UserError(
            f"time: trained models are tested on the latest rows, but {name!r} has fewer than two values. "
            "Remove time, or set split: {random: true}."
        )
    start = max(np.quantile(dated, 1 - TEST_SHARE, method="higher"), distinct[1])
    # A single held-out period could be compared with no other.
    if start == distinct[-1] and np.mean(dated < distinct[-2]) >= MIN_EARLIER_SHARE:
        start = distinct[-2]
    return np.asarray(times >= start)


def _times(typed: pd.Series, name: str) -> np.ndarray:
    """Return dates, numbers or periods such as 2025-Q1 as floats in time order, with NaN if missing.

    Raises UserError for a category whose levels are not months or quarters.
    """
    if typed.dtype != "category":
        return as_floats(typed)
    return period_starts(list(typed.cat.categories), typed.cat.codes.to_numpy(), name)
