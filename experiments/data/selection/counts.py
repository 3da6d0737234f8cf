"""Tables of frequencies, in which each row stands for a number of people."""

import math

import numpy as np
import pandas as pd

from auditfolio.errors import UserError
from auditfolio.experiments.data.parsing.cells import Cells
from auditfolio.experiments.data.parsing.spelling import cell_codes, fold, words_in
from auditfolio.experiments.data.readers.limits import check_size

COUNT_WORDS = {"n", "count", "counts", "freq", "frequency", "headcount", "number"}
# A table of frequencies may leave out empty combinations, but has a row for one in so many.
MAX_SPARSITY = 4
TOTALS = {"total", "totals", "subtotal", "grand total", "sum"}
# The order of the rows is no random choice of the study's, so it does not follow the seed.
SEED = 0


def rows_of_people(cells: Cells, is_held_out: np.ndarray | None) -> np.ndarray:
    """Return, for each person that the table counts, the index of their row.

    The people are shuffled, since a table that is sorted by outcome would look like a leak. Those of any test
    table, which `is_held_out` marks, stay last. Raises UserError for invalid counts or a row of totals. It
    does so too if there are too many people. The shuffle is the same for every seed of the study.
    """
    name = cells.domain.counts
    assert name
    _refuse_totals(cells)
    counts = _whole_numbers(cells, name).to_numpy()
    if (wrong := ~((counts >= 0) & (counts % 1 == 0))).any():
        raise UserError(
            f"counts: {name!r} must hold a whole number of people in every row, but row "
            f"{cells.table.index[wrong][0]} does not. Correct it or, for sampling weights, use weights."
        )
    try:
        check_size(rows=int(counts.sum()), columns=cells.table.shape[1])
    except UserError as error:
        raise UserError(f"counts: with a row for each person, {error}") from None
    rows = np.random.default_rng(SEED).permutation(np.repeat(np.arange(len(counts)), counts.astype(int)))
    return rows if is_held_out is None else rows[np.argsort(is_held_out[rows], kind="stable")]


def likely_counts(cells: Cells) -> str | None:
    """Return the column that makes a study without `counts` look like a frequency table, or None.

    It is the study's weights, or else the first that is named like a count and is not the target. It holds
    whole numbers, none missing or negative and some above 1. No two rows may agree in all other columns,
    which may have at most MAX_SPARSITY possible combinations per row. Columns that differ in every row are
    ignored. A study with an `id`, images or texts gives None. If it has `weights`, no other column is tried.
    """
    domain = cells.domain
    if domain.counts or domain.id or domain.media_column:
        return None
    named = (
        name for name in cells.table if COUNT_WORDS & set(words_in(name)) and name != domain.target.column
    )
    for name in [domain.weights] if domain.weights else named:
        try:
            values = cells.number(name) if name == domain.weights else _whole_numbers(cells, name)
        except UserError:
            continue
        if not ((values >= 0) & (values % 1 == 0)).all() or values.max() <= 1:
            continue
        codes = pd.DataFrame(
            {other: cell_codes(cells.table[other]) for other in cells.table if other != name}
        )
        # A saved index numbers the rows, and is no part of a combination.
        codes = codes.loc[:, codes.nunique() < len(codes)]
        combinations = math.prod(codes.nunique().tolist())
        if codes.shape[1] and not codes.duplicated().any() and combinations <= MAX_SPARSITY * len(codes):
            return str(name)
    return None


def _whole_numbers(cells: Cells, name: str) -> pd.Series:
    """Return a column of counts as numbers, taking the separator in 1,198 or 1.198 to mark thousands.

    That applies only if every cell is written so, and the study sets no `decimal`. The result is not checked
    to be whole. Raises UserError if a cell is neither a number nor missing.
    """
    texts = cells.ids(name)
    for separator, decimal in ((",", "."), (".", ",")):
        is_grouped = texts.str.fullmatch(rf"[1-9]\d{{0,2}}(\{separator}\d{{3}})*|0").all()
        if is_grouped and not cells.domain.decimal:
            domain = cells.domain.model_copy(update={"decimal": decimal})
            return Cells(cells.table[[name]], domain, cells.info).number(name)
    return cells.number(name)


def _refuse_totals(cells: Cells) -> None:
    """Raise UserError for a row of totals, which would count its people twice.

    Any cell that is one of TOTALS marks such a row, unless the study's `leave_out` lists it.
    """
    for name in cells.table:
        left_out = set(map(fold, cells.domain.leave_out.get(name, [])))
        is_total = cells.ids(name).str.casefold().isin(TOTALS - left_out).to_numpy()
        if is_total.any():
            word = cells.ids(name)[is_total].iloc[0]
            raise UserError(
                f"counts: row {cells.table.index[is_total][0]} looks like a total of other rows, which would "
                f"count their people twice. Remove it, or add leave_out: {{{name}: [{word}]}}."
            )
