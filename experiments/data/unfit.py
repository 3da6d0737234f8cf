"""Rows that lack a decision, an outcome or a weight, and what becomes of them."""

import numpy as np
import pandas as pd

from auditfolio.errors import UserError
from auditfolio.experiments.data.cells import Cells
from auditfolio.experiments.data.spelling import NO_LABEL, fold
from auditfolio.privacy_limits import MIN_PEOPLE

# A smaller share of rows without an outcome is a flaw in the table, such as a stray note.
MIN_OPEN_SHARE = 0.01


def drop(kept: np.ndarray, unwanted: np.ndarray, reason: str, left_out: dict[str, int]) -> None:
    """Takes out of `kept` the rows that `unwanted`, which has an entry for each kept row, marks."""
    if count := int(unwanted.sum()):
        left_out[reason] = left_out.get(reason, 0) + count
        kept[kept] = ~unwanted


def decisions_in(cells: Cells, name: str) -> pd.Series:
    values = cells.category(name)
    return values.cat.remove_categories([level for level in values.cat.categories if fold(level) in NO_LABEL])


def left_undecided(cells: Cells, audited: np.ndarray) -> dict[str, np.ndarray]:
    """By reason, the audited rows that have no decision yet. Beside a single mark, an empty cell is a no."""
    columns = (decisions_in(cells, model.decisions) for model in cells.domain.models if model.decisions)
    return {
        f"{values.name} is empty": values.isna().to_numpy() & audited
        for values in columns
        if values.nunique() > 1
    }


def open_rows(cells: Cells, kept: np.ndarray, unlabelled: np.ndarray, people: np.ndarray) -> np.ndarray:
    """The rows without an outcome whose decisions can be audited all the same."""
    domain, rows = cells.domain, kept & unlabelled
    if not rows.any():
        return rows
    needed = [name for model in domain.models for name in model.score_columns]
    for name in filter(None, (*needed, domain.split_column, domain.weights)):
        texts = cells.ids(name)
        rows &= (texts.notna() & ~texts.str.lower().isin(NO_LABEL)).to_numpy()
    return rows & (len(np.unique(people[rows])) >= MIN_PEOPLE and rows.sum() >= MIN_OPEN_SHARE * kept.sum())


def read_weights(cells: Cells, kept: np.ndarray, left_out: dict[str, int]) -> np.ndarray | None:
    """For every row of the table, with a mean of 1 over those kept; None if all count alike. Rows that weigh
    nothing are dropped."""
    if not (name := cells.domain.weights):
        return None
    weights = np.full(len(kept), np.nan)
    weights[kept] = Cells(cells.table.loc[kept, [name]], cells.domain).number(name)
    if (wrong := kept & ~(weights >= 0)).any():
        raise UserError(
            f"weights: {name!r} is empty or negative in {wrong.sum():,} rows, first in row "
            f'{cells.table.index[wrong][0]}. Correct them, or for gaps add leave_out: {{{name}: [""]}}.'
        )
    drop(kept, weights[kept] == 0, f"{name} is 0", left_out)
    return weights / weights[kept].mean() if len(np.unique(weights[kept])) > 1 else None
