"""Which rows of a table are used, whose they are, and which part each falls in."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from auditfolio.artifacts import Outcome
from auditfolio.errors import UserError
from auditfolio.experiments.data.cells import Cells
from auditfolio.experiments.data.persons import person_columns
from auditfolio.experiments.data.spelling import as_text, cell_codes, find, fold
from auditfolio.experiments.data.split import TEST, TEST_SHARE, TRAIN, VALIDATION, split
from auditfolio.experiments.data.tables import fetch_all
from auditfolio.experiments.data.task import Task
from auditfolio.privacy_limits import MIN_PEOPLE
from auditfolio.study import Domain

MIN_OF_EACH_OUTCOME = 3


@dataclass(frozen=True)
class ChosenRows:
    """`kept` marks rows of the table; the other arrays have an entry for each kept row."""

    kept: np.ndarray
    y: np.ndarray
    ids: np.ndarray
    people: np.ndarray
    parts: np.ndarray
    how: str
    left_out: dict[str, int]
    outcome: Outcome
    positives: list[str]
    # Where the study has no id: the columns by which repeated people were found.
    person_columns: list[str]

    @property
    def held_out(self) -> np.ndarray:
        return self.parts == TEST


@dataclass(frozen=True)
class Table:
    """The rows in use, as we tidy them and, where a model is supplied, as their owner holds them."""

    cells: Cells
    own: pd.DataFrame
    rows: ChosenRows
    digests: dict[str, str]

    @property
    def row_numbers(self) -> np.ndarray:
        """Of the held-out rows, as a spreadsheet shows them."""
        return self.cells.table.index.to_numpy()[self.rows.held_out]


def read_rows(domain: Domain, task: Task, folder: Path, data: Path | None, seed: int) -> Table:
    fetched, test_rows = fetch_all(domain, folder, data)
    rows = choose_rows(fetched.table, test_rows, domain, task, seed)
    table, own = (frame if rows.kept.all() else frame[rows.kept] for frame in (fetched.table, fetched.own))
    return Table(Cells(table, domain), own, rows, fetched.digests)


def choose_rows(
    table: pd.DataFrame, test_rows: np.ndarray | None, domain: Domain, task: Task, seed: int
) -> ChosenRows:
    left_out: dict[str, int] = {}
    kept = _wanted(Cells(table, domain), left_out)
    found = [] if domain.id else _repeated_people(Cells(table, domain), test_rows)
    ids, people = _identify(Cells(table, domain), found, test_rows)
    labels, outcome, positives, unlabelled = task.read(
        Cells(table.loc[kept, [domain.target.column]], domain), people[kept]
    )
    left_out |= unlabelled
    kept[kept] = labels.notna()
    y = labels.dropna().to_numpy(bool)
    ids, people = ids[kept], people[kept]
    if test_rows is not None:
        how, held_out = "test_data", test_rows[kept]
    elif domain.split:
        how, held_out = "time", _later(Cells(table.loc[kept, [domain.split.by]], domain))
    else:
        how, held_out = ("all", np.ones(len(y), bool)) if domain.all_supplied else ("random", None)
    parts = split(task.strata(y, people), people, held_out, seed)
    if how == "random" and domain.explain:
        parts[np.isin(ids.astype(str), domain.explain)] = TEST
    # Our own models can be kept from such a person. A supplied one may have seen them already.
    seen = how == "test_data" and any(model.is_callable for model in domain.models)
    side = (parts == TEST) == seen
    if (twice := side & np.isin(people, people[~side])).any():
        reason = (
            "a supplied model may have seen the same person or row in data"
            if seen
            else "the same person or row is held out"
        )
        left_out[reason] = int(twice.sum())
        kept[kept] = ~twice
        y, ids, people, parts = y[~twice], ids[~twice], people[~twice], parts[~twice]
    rows = ChosenRows(kept, y, ids, people, parts, how, left_out, outcome, positives, found)
    _check_outcomes(rows, domain)
    return rows


def _wanted(cells: Cells, left_out: dict[str, int]) -> np.ndarray:
    kept = np.ones(len(cells.table), bool)
    for name, values in cells.domain.leave_out.items():
        # As written, since the values to leave out may also be marks for missing.
        codes, distinct = pd.factorize(cells.table[name])
        unwanted, present = {fold(value) for value in values}, [fold(as_text(cell)) for cell in distinct]
        matches = np.isin(codes, [code for code, cell in enumerate(present) if cell in unwanted])
        if "" in unwanted:
            matches |= cells.ids(name).isna().to_numpy()
        elif not matches.any():
            find(values[0], map(as_text, distinct), f"leave_out.{name}")
        # The values stay unnamed: they may be ids or rare categories.
        left_out[f"the study leaves them out by {name}"] = int((kept & matches).sum())
        kept &= ~matches
    return kept


def _repeated_people(cells: Cells, test_rows: np.ndarray | None) -> list[str]:
    """Sought in each table apart, since two tables may both number their rows from 1."""
    sides = [np.ones(len(cells.table), bool)] if test_rows is None else [~test_rows, test_rows]
    return next((found for side in sides if (found := person_columns(cells, np.flatnonzero(side)))), [])


def _identify(cells: Cells, found: list[str], test_rows: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
    """Each row's id and person. Without an id, a row is known by its place in its table."""
    places = np.arange(len(cells.table))
    numbers = places + 1 - (0 if test_rows is None else (~test_rows).sum())
    columns = [cells.domain.id] if cells.domain.id else found
    if not columns:
        return numbers, places if test_rows is None else _copies(cells, test_rows)
    ids = pd.DataFrame({name: cells.ids(name).array for name in columns})
    people = ids.groupby(columns, sort=False, dropna=False).ngroup().to_numpy()
    anonymous = ids.isna().all(axis=1).to_numpy()
    people = np.where(anonymous, people.max() + 1 + places, people)
    if not cells.domain.id:
        return numbers, people
    names = ids[cells.domain.id].to_numpy(object)
    names[anonymous] = [f"row {number}" for number in numbers[anonymous]]
    return names, people


def _copies(cells: Cells, test_rows: np.ndarray) -> np.ndarray:
    """Where no two rows are alike by chance, a row that is in both tables is one person."""
    shared = [
        name
        for name in cells.table
        if all(cells.table[name][side].notna().any() for side in (test_rows, ~test_rows))
    ]
    codes = pd.DataFrame({name: cell_codes(cells.table[name]) for name in shared})
    people = pd.factorize(pd.util.hash_pandas_object(codes, index=False))[0]
    chance_copies = pd.Series(people[~test_rows]).duplicated().mean()
    return people if chance_copies < 0.001 else np.arange(len(people))


def _later(cells: Cells) -> np.ndarray:
    assert cells.domain.split
    name, start = cells.domain.split.by, cells.domain.split.test_from
    times = cells.typed(name)
    if times.dtype == "category" or times.isna().any():
        raise UserError(
            f"split.by: {name!r} must hold a date or a number in every row. "
            f'For gaps, add leave_out: {{{name}: [""]}}.'
        )
    if start is None:
        return (times >= times.quantile(1 - TEST_SHARE, interpolation="higher")).to_numpy()
    try:
        return (
            times >= (float(start) if times.dtype == float else pd.to_datetime(start, format="ISO8601"))
        ).to_numpy()
    except (ValueError, TypeError):
        raise UserError(
            f"split.test_from: write {start!r} as a number, or as a date such as 2024-01-31."
        ) from None


def _check_outcomes(chosen: ChosenRows, domain: Domain) -> None:
    names = {TEST: "held-out"} | (
        {} if domain.all_supplied else {TRAIN: "training", VALIDATION: "validation"}
    )
    for part, name in names.items():
        within = chosen.parts == part
        positive, rows = int(chosen.y[within].sum()), int(within.sum())
        # The held-out rows' figures are published, so there it is people that count.
        size = len(np.unique(chosen.people[within])) if part == TEST else rows
        if min(positive, rows - positive) < MIN_OF_EACH_OUTCOME or size < MIN_PEOPLE:
            gone = "".join(
                f" {count:,} were left out because {reason}."
                for reason, count in chosen.left_out.items()
                if count
            )
            whose = f" They belong to {size} people." if size < rows else ""
            if whose and chosen.person_columns:
                whose += (
                    f" People were told apart by {', '.join(chosen.person_columns)}. If that is wrong, set "
                    "id, or one_row_per_person: true."
                )
            raise UserError(
                f"Too few rows: of the {rows:,} {name} rows, {positive:,} are positive "
                f"({chosen.outcome.definition}).{whose}{gone} Each part needs {MIN_PEOPLE} people, and "
                f"{MIN_OF_EACH_OUTCOME} rows of each outcome. Check the target, or bring more rows."
            )
