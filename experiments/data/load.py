"""Build a domain's Dataset from its table, with a record of what was read and left out."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from auditfolio.errors import UserError
from auditfolio.experiments.data.column import Column
from auditfolio.experiments.data.dataset import Dataset, Rows
from auditfolio.experiments.data.design import Design
from auditfolio.experiments.data.outliers import robust_deviation
from auditfolio.experiments.data.personal.identifiers import how_to_overrule
from auditfolio.experiments.data.placeholders import (
    placeholder_notice,
    refuse_placeholders,
    undeclared_placeholders,
)
from auditfolio.experiments.data.selection.features import (
    Columns,
    Need,
    choose_columns,
    column_of,
    why_private,
)
from auditfolio.experiments.data.selection.groups import groupings, strata
from auditfolio.experiments.data.selection.incomplete_rows import decisions_in
from auditfolio.experiments.data.selection.rows import ChosenRows, Table
from auditfolio.experiments.data.selection.split import TEST, TRAIN, VALIDATION
from auditfolio.experiments.progress import say
from auditfolio.findings import Cell
from auditfolio.results.artifacts import RowCounts


@dataclass(frozen=True)
class Loaded:
    """A Dataset, with the record of how it was read and any scores and decisions that the table supplies."""

    dataset: Dataset
    rows: ChosenRows
    counts: RowCounts
    tables: dict[str, str]
    columns_left_out: dict[str, str]
    # For each held-out row, the supplied scores and decisions, by column.
    scores: dict[str, np.ndarray]
    decisions: dict[str, pd.Series]
    # For a binary outcome, the table's commonest negative and positive labels.
    labels: tuple[Cell, Cell]

    @property
    def ids(self) -> np.ndarray:
        """Each held-out row's id, or its row number if the study has no `id`."""
        return self.rows.ids[self.rows.held_out]


def load(table: Table, needs: dict[str, Need]) -> Loaded:
    """Choose and encode the table's columns, and return the split Dataset.

    `needs` holds the columns that supplied models read. Scores and decisions from the table are kept for the
    held-out rows only. Raises UserError if a requested column cannot be used, a sensitive one cannot be
    grouped, or a held-out row lacks a score.
    """
    domain = table.cells.domain
    rows = table.rows
    columns = choose_columns(table, needs)
    _report_placeholders(columns, table)
    summary = _summary(rows)
    train, validation, test = (_part(columns, rows, part) for part in (TRAIN, VALIDATION, TEST))
    min_people = domain.publish.privacy.min_people
    sensitive = _group_columns(table, "sensitive", domain.sensitive)
    sensitive = {
        name: (column, _known_for_bands(name, values, table)) for name, (column, values) in sensitive.items()
    }
    groups = groupings(domain.sensitive, sensitive, rows.people, rows.held_out, min_people)
    follow_up = rows.follow_up and rows.follow_up[rows.held_out]
    dataset = Dataset(
        tuple(column for column, _ in columns.features.values()),
        tuple(column for column, _ in columns.others.values()),
        rows.column,
        train,
        validation,
        test,
        groups,
        task=domain.target.kind,
        spread=summary.get("spread"),
        held_out_at_random=rows.how == "random",
        media=table.media,
        hidden_from_trained=tuple(name for name in domain.hidden_from_trained if name in columns.features),
        strata=strata(
            _group_columns(table, "strata", domain.strata), groups, rows.people, rows.held_out, min_people
        ),
        copies=rows.copies,
        follow_up=follow_up if rows.has_all_censored else None,
    )
    counts = RowCounts(
        read=len(rows.kept),
        left_out=rows.left_out,
        train=len(dataset.train),
        validation=len(dataset.validation),
        test=len(dataset.test),
        unlabelled=int((~test.labelled).sum()) if domain.target.column else 0,
        censored=int(follow_up.is_censored.sum()) if follow_up else 0,
        censoring_by=list(follow_up.differs_by) if follow_up else [],
        weights=domain.weights,
        effective=_effective_rows(rows),
        people=len(np.unique(rows.people)) if domain.id or rows.person_columns else None,
        people_by=rows.person_columns,
        **summary,
    )
    scores = {name: _scores(table, name) for model in domain.models for name in model.score_columns}
    decisions = {
        name: decisions_in(table.cells, name)[rows.held_out].cat.remove_unused_categories()
        for model in domain.models
        if (name := model.decisions)
    }
    left_out = table.cells.info.unread_columns | columns.left_out
    return Loaded(dataset, rows, counts, table.digests, left_out, scores, decisions, _labels(table))


def _report_placeholders(columns: Columns, table: Table) -> None:
    """Print a notice for each feature or sensitive column with a placeholder. Models still get the number."""
    sensitive = {
        name: columns.others[name] for name in table.cells.domain.sensitive if name in columns.others
    }
    for name, (column, values) in (columns.features | sensitive).items():
        # Infinities have finite stand-ins, which are far from the other values too.
        real = values[(values >= column.finite[0]) & (values <= column.finite[1])]
        if column.kind == "number" and (found := undeclared_placeholders(name, real, table.cells)):
            say(placeholder_notice(name, found, table.cells))


def _known_for_bands(name: str, values: np.ndarray, table: Table) -> np.ndarray:
    """Return a sensitive column's values, with NaN for a placeholder that would share a band with others.

    An age of -999 then counts as unknown, and not as young.
    """
    bands = table.cells.domain.sensitive[name].bands
    if not bands:
        return values
    found = undeclared_placeholders(name, table.cells.typed(name), table.cells)
    is_placeholder = np.isin(values, found)
    codes = np.digitize(values, bands)
    shares_band = np.isin(codes, codes[~is_placeholder & ~np.isnan(values)])
    return np.where(is_placeholder & shares_band, np.nan, values)


def _effective_rows(rows: ChosenRows) -> int | None:
    """Return Kish's effective number of held-out rows, or None if there are no sampling weights."""
    if rows.weights is None:
        return None
    weights = rows.weights[rows.held_out]
    return round(Design(np.arange(len(weights)), weights).effective_rows)


def _labels(table: Table) -> tuple[Cell, Cell]:
    """Return the commonest negative and positive labels of a binary target; otherwise 0 and 1.

    They are ints if both are whole numbers, and otherwise text. A target that is cut at a number gives 0 and
    1.
    """
    rows = table.rows
    if not rows.outcome.has_binary_outcome or not rows.positives:
        return 0, 1
    values = table.cells.category(str(rows.outcome.column))
    no, yes = (str(values[rows.labelled & (rows.y == side)].mode().iloc[0]) for side in (False, True))
    if all(label.removeprefix("-").isdecimal() for label in (no, yes)):
        return int(no), int(yes)
    return no, yes


def _summary(rows: ChosenRows) -> dict[str, Any]:
    """Return the fields of RowCounts that summarise the labelled rows' outcomes.

    Those are the class counts and shares for multiclass, the mean and spread for regression, and the positive
    count and mean for binary. Counts are unweighted, and the rest weighted. Without an outcome it is empty.
    The spread is a robust estimate of the standard deviation.
    """
    y = rows.y[rows.labelled]
    design = rows.outcome_design[rows.labelled]
    if rows.outcome.is_multiclass:
        counts = np.bincount(y, minlength=len(rows.outcome.classes))
        sums = np.bincount(y, design.relative, minlength=len(rows.outcome.classes))
        return {"classes": counts.tolist(), "shares": (sums / len(y)).tolist()}
    if rows.outcome.is_amount:
        return {"mean": design.mean(y), "spread": robust_deviation(y, design)}
    return {"positive": int(y.sum()), "mean": design.mean(y)} if rows.outcome.has_binary_outcome else {}


def _part(columns: Columns, rows: ChosenRows, part: int) -> Rows:
    """Return the Rows of one part: TRAIN, VALIDATION or TEST.

    Its `places` are indices among all rows in use. Its weights are not rescaled to the part.
    """
    indices = np.flatnonzero(rows.parts == part)
    x = np.empty((len(indices), len(columns.features)))
    for index, (_, values) in enumerate(columns.features.values()):
        x[:, index] = values[indices]
    others = {name: values[indices] for name, (_, values) in columns.others.items()}
    weights = None if rows.weights is None else rows.weights[indices]
    censoring = None if rows.censoring is None else rows.censoring[indices]
    made = Rows(
        x, rows.y[indices], rows.labelled[indices], rows.people[indices], indices, weights, others, censoring
    )
    # Models are fitted with `weights`, so those must include the censoring weights.
    return made if part == TEST or censoring is None else made.with_outcome()


def _group_columns(table: Table, key: str, names: Iterable[str]) -> dict[str, tuple[Column, np.ndarray]]:
    """Return each column that the study's `key` lists, and its values. Raises UserError if one is personal.

    The tidied values are used, since `f` and `F` are one group even where a model tells them apart.
    """
    found = {name: column_of(name, table.cells.typed(name), table) for name in names}
    for name, (column, _) in found.items():
        if not column.is_private:
            continue
        reason = why_private(name, table.cells.typed(name), table)
        raise UserError(
            f"{key}: the site may not show {name!r}, because {reason}. If it holds groups, "
            f"{how_to_overrule(name)}."
        )
    return found


def held_out_numbers(table: Table, name: str) -> np.ndarray:
    """Return a numeric column's values in the held-out rows, with NaN where missing."""
    return table.cells.select(table.rows.held_out).number(name).to_numpy()


def _scores(table: Table, name: str) -> np.ndarray:
    """Return a score column's values in the held-out rows. Raises UserError if any is missing.

    It also raises UserError if a value is not a number, or seems to be a placeholder.
    """
    scores = held_out_numbers(table, name)
    if (missing := np.isnan(scores)).any():
        raise UserError(
            f"scores: {name!r} is empty in {missing.sum():,} held-out rows, first in row "
            f'{table.row_numbers[missing][0]}. Fill them in, or add leave_out: {{{name}: [""]}}.'
        )
    refuse_placeholders(name, scores, table.cells)
    return scores
