"""From a domain's table to its Dataset, and to the account of what was read."""

from dataclasses import dataclass

import numpy as np

from auditfolio.artifacts import RowCounts
from auditfolio.errors import UserError
from auditfolio.experiments.data.cells import Cells
from auditfolio.experiments.data.column import Column
from auditfolio.experiments.data.dataset import Dataset, Rows
from auditfolio.experiments.data.features import Columns, Need, choose_columns, column_of
from auditfolio.experiments.data.groups import groupings
from auditfolio.experiments.data.rows import ChosenRows, Table
from auditfolio.experiments.data.split import TEST, TRAIN, VALIDATION


@dataclass(frozen=True)
class Loaded:
    dataset: Dataset
    rows: ChosenRows
    counts: RowCounts
    tables: dict[str, str]
    columns_left_out: dict[str, str]
    # For each held-out row, the supplied scores.
    scores: dict[str, np.ndarray]

    @property
    def ids(self) -> np.ndarray:
        """Of the held-out rows: each one's id, or its place in the table."""
        return self.rows.ids[self.rows.held_out]


def load(table: Table, needs: dict[str, Need]) -> Loaded:
    """`needs` holds the columns that supplied models read."""
    domain, rows = table.cells.domain, table.rows
    columns = choose_columns(table, needs)
    train, validation, test = (_part(columns, rows, part) for part in (TRAIN, VALIDATION, TEST))
    dataset = Dataset(
        tuple(column for column, _ in columns.features.values()),
        tuple(column for column, _ in columns.others.values()),
        domain.target.column,
        train,
        validation,
        test,
        groupings(domain.sensitive, _sensitive(table), rows.people, rows.held_out),
    )
    counts = RowCounts(
        read=len(rows.kept),
        left_out=rows.left_out,
        train=len(dataset.train),
        validation=len(dataset.validation),
        test=len(dataset.test),
        positive=int(rows.y.sum()),
        people=len(np.unique(rows.people)) if domain.id or rows.person_columns else None,
        people_by=rows.person_columns,
    )
    scores = {model.scores: _scores(table, model.scores) for model in domain.models if model.scores}
    left_out = table.cells.table.attrs.get("unnamed", {}) | columns.left_out
    return Loaded(dataset, rows, counts, table.digests, left_out, scores)


def _part(columns: Columns, rows: ChosenRows, part: int) -> Rows:
    taken = np.flatnonzero(rows.parts == part)
    x = np.empty((len(taken), len(columns.features)))
    for index, (_, values) in enumerate(columns.features.values()):
        x[:, index] = values[taken]
    others = {name: values[taken] for name, (_, values) in columns.others.items()}
    return Rows(x, rows.y[taken], rows.people[taken], taken, others)


def _sensitive(table: Table) -> dict[str, tuple[Column, np.ndarray]]:
    """As tidied, since `f` and `F` are one group even where a model tells them apart."""
    found = {name: column_of(name, table.cells.typed(name), table) for name in table.cells.domain.sensitive}
    for name in (name for name, (column, _) in found.items() if column.is_private):
        raise UserError(
            f"sensitive: {name!r} looks like ids or people's names, which the site may not show. If it holds "
            "groups, give it another name with rename."
        )
    return found


def held_out_numbers(table: Table, name: str) -> np.ndarray:
    return Cells(table.cells.table[table.rows.held_out], table.cells.domain).number(name).to_numpy()


def _scores(table: Table, name: str) -> np.ndarray:
    scores = held_out_numbers(table, name)
    if (gaps := np.isnan(scores)).any():
        raise UserError(
            f"scores: {name!r} is empty in {gaps.sum():,} held-out rows, first in row "
            f'{table.row_numbers[gaps][0]}. Fill them in, or add leave_out: {{{name}: [""]}}.'
        )
    return scores
