"""Rows that lack a decision, an outcome or a weight, and what becomes of them."""

import numpy as np
import pandas as pd
from scipy import special

from auditfolio.errors import UserError
from auditfolio.experiments.data.parsing.cells import Cells
from auditfolio.experiments.data.parsing.spelling import NO_LABEL, fold
from auditfolio.experiments.data.selection.groups import rough_groups
from auditfolio.privacy_limits import MIN_PEOPLE

# A smaller share of rows without an outcome is a flaw in the table, such as a stray note.
MIN_UNLABELLED_SHARE = 0.01
# Empty decisions are uneven if one group has this much larger a share of them, at this significance level.
UNEVEN = 0.1
UNEVEN_ALPHA = 0.001


def drop(kept: np.ndarray, unwanted: np.ndarray, reason: str, left_out: dict[str, int]) -> None:
    """Clear the `unwanted` rows from the mask `kept`, and count them under `reason` in `left_out`.

    Both change in place. `unwanted` has an entry only for each row that is still kept. If none is unwanted,
    `reason` is not added.
    """
    if count := int(unwanted.sum()):
        left_out[reason] = left_out.get(reason, 0) + count
        kept[kept] = ~unwanted


def decisions_in(cells: Cells, name: str) -> pd.Series:
    """Return a column of recorded decisions as a categorical, with markers such as NA as missing values."""
    values = cells.category(name)
    return values.cat.remove_categories([level for level in values.cat.categories if fold(level) in NO_LABEL])


def missing_decisions(cells: Cells, audited: np.ndarray) -> dict[str, np.ndarray]:
    """Return masks, keyed by reason, of the `audited` rows whose recorded decision is missing.

    A binary column with only one value has no entry, since an empty cell there is the negative decision. Each
    other column of decisions has one, even if its mask is all False. The result is empty if the study sets
    `empty_decisions`. Raises UserError if dropping the rows could hide a disparity, because decisions are
    missing far more often in some group.
    """
    domain = cells.domain
    if domain.empty_decisions:
        return {}
    undecided = {}
    for name in (model.decisions for model in domain.models if model.decisions):
        values = decisions_in(cells, name)
        if values.nunique() > 1 or domain.target.task_spec.is_multiclass:
            is_empty = values.isna().to_numpy() & audited
            _refuse_uneven(cells, name, is_empty, audited)
            undecided[f"{name} is empty"] = is_empty
    return undecided


def _refuse_uneven(cells: Cells, name: str, is_empty: np.ndarray, audited: np.ndarray) -> None:
    """Raise UserError if decisions are missing far more often in one group (one-sided binomial test).

    The group's share must exceed that of the other rows by UNEVEN, with at least MIN_PEOPLE empty rows. Each
    sensitive column is tested by its `rough_groups`.
    """
    if not is_empty.any():
        return
    for attribute in cells.domain.sensitive:
        groups = rough_groups(cells.typed(attribute)[audited])
        sizes = np.bincount(groups)
        empty = np.bincount(groups, is_empty[audited])
        share_of_others = (empty.sum() - empty) / np.maximum(sizes.sum() - sizes, 1)
        is_more = empty / sizes - share_of_others > UNEVEN
        is_significant = special.bdtrc(empty - 1, sizes, share_of_others) < UNEVEN_ALPHA
        if (is_more & is_significant & (empty >= MIN_PEOPLE) & (sizes < sizes.sum())).any():
            raise UserError(
                f"{name!r} is empty in {is_empty.sum():,} rows, and far more often for some groups of "
                f"{attribute!r}. To leave those rows out could hide a disparity. If an empty cell is the "
                "negative decision, set empty_decisions: negative. If those decisions are still to be made, "
                f'add leave_out: {{{name}: ["", NA]}}.'
            )


def auditable_unlabelled(
    cells: Cells, kept: np.ndarray, unlabelled: np.ndarray, people: np.ndarray
) -> np.ndarray:
    """Return a mask of the kept rows without an outcome whose decisions can be audited all the same.

    They need their scores, split value and weight. The mask is all False if such rows belong to fewer than
    MIN_PEOPLE people, or are under MIN_UNLABELLED_SHARE of the kept rows.
    """
    rows = with_audited_values(cells, kept & unlabelled)
    are_enough = (
        len(np.unique(people[rows])) >= MIN_PEOPLE and rows.sum() >= MIN_UNLABELLED_SHARE * kept.sum()
    )
    return rows & are_enough


def with_audited_values(cells: Cells, rows: np.ndarray) -> np.ndarray:
    """Return the mask `rows` without those that lack a score, their split value or their weight."""
    if not rows.any():
        return rows
    domain = cells.domain
    needed = [name for model in domain.models for name in model.score_columns]
    for name in filter(None, (*needed, domain.split_column, domain.weights)):
        texts = cells.ids(name)
        rows = rows & (texts.notna() & ~texts.str.lower().isin(NO_LABEL)).to_numpy()
    return rows


def read_weights(cells: Cells, kept: np.ndarray, left_out: dict[str, int]) -> np.ndarray | None:
    """Return every row's sampling weight, with a mean of 1 over the kept rows; None if all are equal.

    Rows of weight 0 are dropped from `kept`, in place. Raises UserError for a missing or negative weight. The
    dropped rows are counted in `left_out`. It is also None if the study has no `weights`. Rows that were not
    kept get NaN.
    """
    if not (name := cells.domain.weights):
        return None
    weights = np.full(len(kept), np.nan)
    weights[kept] = cells.select(kept, [name]).number(name)
    if (wrong := kept & ~(weights >= 0)).any():
        raise UserError(
            f"weights: {name!r} is empty or negative in {wrong.sum():,} rows, first in row "
            f"{cells.table.index[wrong][0]}. Correct them, or for "
            f'missing values add leave_out: {{{name}: [""]}}.'
        )
    drop(kept, weights[kept] == 0, f"{name} is 0", left_out)
    return weights / weights[kept].mean() if len(np.unique(weights[kept])) > 1 else None
