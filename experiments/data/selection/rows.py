"""Which rows of a table are used, whose they are, and which part each falls in."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from auditfolio.errors import UserError
from auditfolio.experiments.data.column import Column
from auditfolio.experiments.data.media import Images, Media, Texts
from auditfolio.experiments.data.parsing.cells import Cells
from auditfolio.experiments.data.parsing.spelling import as_text, cell_codes, find, fold
from auditfolio.experiments.data.readers.tables import fetch_all
from auditfolio.experiments.data.selection.incomplete_rows import (
    drop,
    left_undecided,
    open_rows,
    read_weights,
)
from auditfolio.experiments.data.selection.persons import person_columns
from auditfolio.experiments.data.selection.split import TEST, TRAIN, VALIDATION, split_with_rest
from auditfolio.experiments.data.selection.stages import earlier_stages
from auditfolio.experiments.data.selection.time_split import later_by_split, later_by_time
from auditfolio.experiments.data.task import Task
from auditfolio.privacy_limits import MIN_PEOPLE
from auditfolio.results.artifacts import Outcome
from auditfolio.study import Domain


@dataclass(frozen=True)
class ChosenRows:
    """`kept` marks rows of the table; the other arrays have an entry for each kept row."""

    kept: np.ndarray
    y: np.ndarray
    labelled: np.ndarray
    weights: np.ndarray | None
    ids: np.ndarray
    people: np.ndarray
    parts: np.ndarray
    how: str
    left_out: dict[str, int]
    outcome: Outcome
    column: Column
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
    # The images or texts, which `cells` lacks.
    media: Media | None = None

    @property
    def row_numbers(self) -> np.ndarray:
        """Of the held-out rows, as a spreadsheet shows them."""
        return self.cells.table.index.to_numpy()[self.rows.held_out]


def read_rows(domain: Domain, task: Task, folder: Path, data: Path | None, seed: int) -> Table:
    fetched, test_rows = fetch_all(domain, folder, data)
    inputs = fetched.table.pop(domain.media_column) if domain.media_column else None
    unread, media = _read_media(inputs, Cells(fetched.table, domain))
    rows = choose_rows(fetched.table, test_rows, domain, task, seed, unread, media)
    table, own = (frame if rows.kept.all() else frame[rows.kept] for frame in (fetched.table, fetched.own))
    in_use = media.take(np.flatnonzero(rows.kept[~unread])) if media else None
    return Table(Cells(table, domain), own, rows, fetched.digests, in_use)


def _read_media(inputs: pd.Series | None, cells: Cells) -> tuple[np.ndarray, Media | None]:
    """The rows whose inputs are not read, and the other rows' inputs. Those that the study rules out may be
    missing or damaged."""
    domain, unread = cells.domain, ~_wanted(cells, {})
    if inputs is None:
        return unread, None
    if not domain.image:
        unread[~unread] = Texts.of(inputs[~unread]).is_empty
        return unread, Texts.of(inputs[~unread])
    image = domain.image
    size = (image.size[0], image.size[-1]) if image.size else None
    return unread, Images.of(inputs[~unread], size, image.bits, image.window, image.background)


def choose_rows(
    table: pd.DataFrame,
    test_rows: np.ndarray | None,
    domain: Domain,
    task: Task,
    seed: int,
    unread: np.ndarray,
    media: Media | None,
) -> ChosenRows:
    cells, left_out = Cells(table, domain), dict[str, int]()
    audited = np.ones(len(table), bool) if test_rows is None else test_rows
    kept = _wanted(cells, left_out)
    for reason, rows in left_undecided(cells, audited & kept).items():
        drop(kept, rows[kept], reason, left_out)
    found = [] if domain.id else _repeated_people(cells, test_rows)
    ids, people = _identify(cells, found, None if media or domain.counts else test_rows)
    earlier = earlier_stages(cells, people, kept, [domain.id] if domain.id else found)
    drop(kept, earlier, "another row holds the same person's decision", left_out)
    copies = np.arange(len(table))
    if media:
        drop(kept, unread[kept], "their text is empty", left_out)
        copies[~unread] = len(table) + media.copies
    if media and not (domain.id or found or domain.one_row_per_person):
        people = copies
    target = [domain.target.column] if domain.target.column else []
    labels = task.read(Cells(table.loc[kept, target], domain), people[kept])
    values, no_outcome = np.full(len(table), np.nan), f"{domain.target.column} is empty"
    values[kept], read = labels.values, kept.copy()
    for reason, rows in labels.unwanted.items():
        drop(kept, rows[kept[read]], reason, left_out)
    unlabelled = np.isnan(values)
    if target:
        drop(kept, (unlabelled & ~open_rows(cells, kept, unlabelled, people))[kept], no_outcome, left_out)
    weights = read_weights(cells, kept, left_out)

    y, parts = np.nan_to_num(values).astype(task.dtype), np.full(len(table), TEST)
    # Rows without an outcome sway neither the split nor its date.
    basis = ~unlabelled[kept] if target else np.ones(kept.sum(), bool)
    how, held_out = _held_out(cells, kept, basis, test_rows)
    strata = task.strata(y[kept][basis], people[kept][basis])
    parts[kept] = split_with_rest(strata, people[kept], basis, held_out, seed)
    if how == "random" and domain.explain:
        parts[np.isin(ids.astype(str), domain.explain)] = TEST
    if target:
        drop(kept, (unlabelled & (parts != TEST))[kept], no_outcome, left_out)
    # Our own models can be kept from such a person. A supplied one may have seen them already.
    seen = how == "test_data" and any(model.is_callable for model in domain.models)
    # A copy flatters a model whoever it is filed under.
    for what, same in [(domain.medium, copies)] * bool(media) + [("person or row", people)]:
        side = (parts[kept] == TEST) == seen
        reason = (
            f"a supplied model may have seen the same {what} in data"
            if seen
            else f"the same {what} is held out"
        )
        drop(kept, side & np.isin(same[kept], same[kept][~side]), reason, left_out)
    chosen = ChosenRows(
        kept,
        y[kept],
        ~unlabelled[kept],
        None if weights is None else weights[kept],
        ids[kept],
        people[kept],
        parts[kept],
        how,
        left_out,
        labels.outcome,
        labels.column,
        labels.positives,
        found,
    )
    _check_parts(chosen, domain, task)
    return chosen


def _held_out(
    cells: Cells, kept: np.ndarray, basis: np.ndarray, test_rows: np.ndarray | None
) -> tuple[str, np.ndarray | None]:
    """How the kept rows are split, and which of them are held out; None if they are to be drawn at random."""
    domain = cells.domain
    if test_rows is not None:
        return "test_data", test_rows[kept]
    if domain.split_column:
        return "time", later_by_split(Cells(cells.table.loc[kept, [domain.split_column]], domain), basis)
    if domain.all_supplied:
        return "all", np.ones(len(basis), bool)
    if domain.time and not domain.split:
        return "time", later_by_time(Cells(cells.table.loc[kept, [domain.time.column]], domain), basis)
    return "random", None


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
        left_out[f"the study rules out their value of {name}"] = int((kept & matches).sum())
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


def _check_parts(chosen: ChosenRows, domain: Domain, task: Task) -> None:
    names = {TEST: "held-out"} | (
        {} if domain.all_supplied else {TRAIN: "training", VALIDATION: "validation"}
    )
    for part, name in names.items():
        within = (chosen.parts == part) & (chosen.labelled | (not domain.target.column))
        rows, shortage = int(within.sum()), task.shortage(chosen.y[within], chosen.outcome, part == TEST)
        # The held-out rows' figures are published, so there it is people that count.
        size = len(np.unique(chosen.people[within])) if part == TEST else rows
        if not shortage and size >= MIN_PEOPLE:
            continue
        gone = "".join(
            f" {count:,} were left out because {reason}."
            for reason, count in chosen.left_out.items()
            if count
        )
        whose = f" They belong to {size} people." if size < rows else ""
        if whose and domain.media_column and not (domain.id or chosen.person_columns):
            whose += f" Copies of one {domain.medium} count as one person, unless one_row_per_person is true."
        if whose and chosen.person_columns:
            whose += (
                f" People were told apart by {', '.join(chosen.person_columns)}. If that is wrong, set id, "
                "or one_row_per_person: true."
            )
        if chosen.how == "time" and not domain.split:
            gone += (
                " The latest rows are held out, as the study has a time; split: {random: true} changes that."
            )
        lack = f"of the {rows:,} {name} rows, {shortage}" if shortage else f"there are {rows:,} {name} rows."
        raise UserError(f"Too few rows: {lack}{whose}{gone} Each part needs {MIN_PEOPLE} people.")
