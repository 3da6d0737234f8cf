"""Choose which rows of a table are used, group them by person, and assign each to a part of the split."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from auditfolio.errors import UserError
from auditfolio.experiments.data.censoring import FollowUp
from auditfolio.experiments.data.column import Column
from auditfolio.experiments.data.design import Design
from auditfolio.experiments.data.media import Images, Media, Texts
from auditfolio.experiments.data.media.collections import LABEL
from auditfolio.experiments.data.media.near_copies import merged
from auditfolio.experiments.data.parsing.cells import Cells
from auditfolio.experiments.data.parsing.spelling import as_text, cell_codes, find, fold, is_code
from auditfolio.experiments.data.placeholders import refuse_placeholders
from auditfolio.experiments.data.readers.tables import fetch_all
from auditfolio.experiments.data.selection.censored_rows import estimate_censoring
from auditfolio.experiments.data.selection.copies import CopyCounts, row_names
from auditfolio.experiments.data.selection.incomplete_rows import (
    auditable_unlabelled,
    drop,
    missing_decisions,
    read_weights,
    with_audited_values,
)
from auditfolio.experiments.data.selection.persons import person_columns
from auditfolio.experiments.data.selection.split import TEST, TRAIN, VALIDATION, split_with_rest
from auditfolio.experiments.data.selection.stages import earlier_stages
from auditfolio.experiments.data.selection.time_split import later_by_split, later_by_time
from auditfolio.experiments.data.task import Labels, Task
from auditfolio.privacy_limits import MIN_PEOPLE
from auditfolio.results.artifacts import Outcome
from auditfolio.study import Domain


@dataclass(frozen=True)
class ChosenRows:
    """The result of `choose_rows`.

    `kept` is a mask over the table; the other arrays have an entry for each kept row.
    """

    kept: np.ndarray
    y: np.ndarray
    labelled: np.ndarray
    weights: np.ndarray | None
    ids: np.ndarray
    people: np.ndarray
    parts: np.ndarray
    # How the held-out rows were chosen: "test_data", "time", "all" or "random".
    how: str
    # The number of rows dropped for each reason.
    left_out: dict[str, int]
    outcome: Outcome
    column: Column
    positives: list[str]
    # Where the study has no id: the columns by which repeated people were found.
    person_columns: list[str]
    # For a time-to-event outcome: the follow-up, and the censoring weights, which are 1 in unlabelled rows.
    follow_up: FollowUp | None = None
    censoring: np.ndarray | None = None
    # False if censored held-out rows were dropped, so that the censoring cannot be estimated again.
    has_all_censored: bool = True
    # For images or texts: the copies, counted before any were dropped from one side of the split.
    copies: CopyCounts | None = None

    @property
    def held_out(self) -> np.ndarray:
        return self.parts == TEST

    @property
    def outcome_design(self) -> Design:
        """The design for statistics of the outcome; see `Rows.outcome_design`."""
        return Design(self.people, self.weights).reweighted(self.censoring)


@dataclass(frozen=True)
class Table:
    """The rows in use: `cells` as we tidy them, and `raw` as the raw frame that a supplied model expects."""

    cells: Cells
    raw: pd.DataFrame
    rows: ChosenRows
    digests: dict[str, str]
    # The images or texts, which `cells` lacks.
    media: Media | None = None

    @property
    def row_numbers(self) -> np.ndarray:
        """The held-out rows' numbers, as a spreadsheet shows them."""
        return self.cells.table.index.to_numpy()[self.rows.held_out]


def read_rows(domain: Domain, task: Task, folder: Path, data: Path | None, seed: int) -> Table:
    """Read the domain's tables and any images or texts, and return the rows that `choose_rows` keeps.

    The column of images or texts is moved out of the cells, into `media`. Raises UserError if a table or
    image cannot be read, or too few rows remain.
    """
    fetched, test_rows = fetch_all(domain, folder, data)
    inputs = fetched.table.pop(domain.media_column) if domain.media_column else None
    cells = Cells(fetched.table, domain, fetched.info)
    unread, media = _read_media(inputs, cells)
    rows = choose_rows(cells, test_rows, task, seed, unread, media)
    table, raw = (frame if rows.kept.all() else frame[rows.kept] for frame in (fetched.table, fetched.raw))
    kept_media = media.take(np.flatnonzero(rows.kept[~unread])) if media else None
    return Table(Cells(table, domain, fetched.info), raw, rows, fetched.digests, kept_media)


def _read_media(inputs: pd.Series | None, cells: Cells) -> tuple[np.ndarray, Media | None]:
    """Return a mask of the rows whose image or text is not read, and the media of the other rows.

    Empty texts are not read, nor are rows under `leave_out`, whose files may be missing or damaged. The media
    are None if `inputs` is. Raises UserError if an image cannot be read, a text is too long, or `leave_out`
    matches no row.
    """
    domain = cells.domain
    unread = ~_apply_leave_out(cells, {})
    if inputs is None:
        return unread, None
    if not domain.image:
        unread[~unread] = Texts.of(inputs[~unread]).is_empty
        return unread, Texts.of(inputs[~unread])
    image = domain.image
    size = (image.size[0], image.size[-1]) if image.size else None
    return unread, Images.of(inputs[~unread], size, image.bits, image.window, image.background)


def choose_rows(
    cells: Cells,
    test_rows: np.ndarray | None,
    task: Task,
    seed: int,
    unread: np.ndarray,
    media: Media | None,
) -> ChosenRows:
    """Filter the table's rows, group them by person, and split them into training, validation and test.

    `test_rows` marks the rows from the study's `test_data`, and is None without one. `media` has an item for
    each row that `unread` does not mark. Raises UserError if a part is too small. Rows are dropped for
    `leave_out`, a missing decision or outcome, an earlier stage of a decision, an empty text, a weight of 0,
    or overlap with the other side of the split. Unlabelled rows that can be audited stay if they are held
    out. In a random split, the ids under `explain` are always held out.
    """
    # Every array here has an entry for each row of the table. Steps that take `left_out` clear entries of
    # `kept` in place. A row is counted under the first reason that drops it, so the steps' order matters.
    domain = cells.domain
    left_out: dict[str, int] = {}
    kept = _apply_leave_out(cells, left_out)
    _drop_undecided(cells, test_rows, kept, left_out)

    inferred_columns = [] if domain.id else _infer_person_columns(cells, test_rows)
    id_columns = [domain.id] if domain.id else inferred_columns
    ids, people = _identify(cells, id_columns, None if media or domain.counts else test_rows)
    is_earlier_stage = earlier_stages(cells, people, kept, id_columns)
    drop(kept, is_earlier_stage, "another row holds the same person's decision", left_out)

    media_codes = None
    if media:
        drop(kept, unread[kept], "their text is empty", left_out)
        media_codes = _media_codes(media, unread)
        if not id_columns and not domain.one_row_per_person:
            people = media_codes
        elif id_columns and domain.image:
            # Two people may write the same text, but one picture under two ids is of one person.
            people = merged(people, media_codes)

    labels, outcomes, follow_up = _read_outcomes(cells, task, people, kept, left_out)
    unlabelled = np.isnan(outcomes)
    # Censored rows stay until the censoring has been estimated from them.
    is_missing = unlabelled & ~follow_up.is_censored if follow_up else unlabelled
    _drop_unlabelled_unless_auditable(cells, is_missing, people, kept, left_out)
    weights = read_weights(cells, kept, left_out)
    y = np.nan_to_num(outcomes).astype(task.dtype)

    how, parts = _split(cells, task, y, unlabelled, people, kept, test_rows, seed)
    if how == "random" and domain.explain:
        # Only held-out rows are explained.
        parts[np.isin(ids.astype(str), domain.explain)] = TEST
    _drop_for_no_outcome(domain, is_missing & (parts != TEST), kept, left_out)
    copies = None
    if media and media_codes is not None:
        is_held_out = (parts == TEST)[kept] if how in ("test_data", "time") else None
        names = row_names(cells.table.index, unread, media)
        copies = CopyCounts.of(media_codes[kept], outcomes[kept], is_held_out, names[kept])
    _drop_leakage(domain, how, parts, media_codes, people, kept, left_out)
    censoring = None
    has_all_censored = True
    if follow_up:
        censoring, follow_up = estimate_censoring(cells, follow_up, weights, kept, parts == TEST)
        unlabelled = censoring == 0
        y[unlabelled] = False
        censoring[unlabelled] = 1
        held_out_before = (kept & (parts == TEST)).sum()
        _drop_censored_unless_auditable(cells, unlabelled & ~is_missing, parts, people, kept, left_out)
        has_all_censored = held_out_before == (kept & (parts == TEST)).sum()

    chosen = ChosenRows(
        kept=kept,
        y=y[kept],
        labelled=~unlabelled[kept],
        weights=None if weights is None else weights[kept],
        ids=ids[kept],
        people=people[kept],
        parts=parts[kept],
        how=how,
        left_out=left_out,
        outcome=labels.outcome,
        column=labels.column,
        positives=labels.positives,
        person_columns=inferred_columns,
        follow_up=follow_up and follow_up[kept],
        censoring=None if censoring is None else censoring[kept],
        has_all_censored=has_all_censored,
        copies=copies,
    )
    _check_parts(chosen, domain, task)
    return chosen


def _drop_undecided(
    cells: Cells, test_rows: np.ndarray | None, kept: np.ndarray, left_out: dict[str, int]
) -> None:
    """Drop the rows whose recorded decision is missing. With `test_data`, only its rows need a decision.

    `kept` and `left_out` change in place. Raises UserError if the missing decisions are mostly of some
    groups.
    """
    audited = np.ones(len(kept), bool) if test_rows is None else test_rows
    for reason, is_undecided in missing_decisions(cells, audited & kept).items():
        drop(kept, is_undecided[kept], reason, left_out)


def _media_codes(media: Media, unread: np.ndarray) -> np.ndarray:
    """Return a code for each row, shared by copies of one image or text. Each unread row has its own."""
    codes = np.arange(len(unread))
    codes[~unread] = len(unread) + media.copies
    return codes


def _read_outcomes(
    cells: Cells, task: Task, people: np.ndarray, kept: np.ndarray, left_out: dict[str, int]
) -> tuple[Labels, np.ndarray, FollowUp | None]:
    """Return the kept rows' labels, and every row's outcome and any follow-up. Drop what the task rules out.

    The outcome is NaN where it is missing, and in rows that were dropped before this step. `kept` and
    `left_out` change in place.
    """
    domain = cells.domain
    target_columns = [name for name in (domain.target.column, domain.target.duration) if name]
    target_cells = cells.select(kept, target_columns)
    labels = task.read(target_cells, people[kept])
    if domain.target.column and (labels.outcome.is_amount or domain.target.above is not None):
        refuse_placeholders(domain.target.column, target_cells.number(domain.target.column).to_numpy(), cells)
    if cells.info.is_collection and labels.outcome.has_binary_outcome and domain.target.column == LABEL:
        labels = labels._replace(outcome=_named_by_class(labels.outcome))
    outcomes = np.full(len(kept), np.nan)
    outcomes[kept] = labels.values
    # The masks in `labels` cover the rows that were read, while `kept` shrinks with each reason.
    was_read = kept.copy()
    for reason, is_unwanted in labels.unwanted.items():
        drop(kept, is_unwanted[kept[was_read]], reason, left_out)
    return labels, outcomes, labels.follow_up and labels.follow_up.scattered(was_read)


def _named_by_class(outcome: Outcome) -> Outcome:
    """Return the outcome of a folder of images with "lesion" for "label is lesion", unless that is a code.

    The user never named that column, so its name would only puzzle a reader.
    """
    names = {side: getattr(outcome, side).removeprefix(f"{LABEL} is ") for side in ("positive", "negative")}
    has_codes = any(is_code(part) for name in names.values() for part in name.split(" or "))
    return outcome if has_codes else outcome.model_copy(update=names)


def _drop_censored_unless_auditable(
    cells: Cells,
    is_censored: np.ndarray,
    parts: np.ndarray,
    people: np.ndarray,
    kept: np.ndarray,
    left_out: dict[str, int],
) -> None:
    """Drop the censored rows, except the held-out ones whose decisions can be audited.

    Those need their scores, and must be enough people to publish. `kept` and `left_out` change in place.
    """
    is_auditable = with_audited_values(cells, kept & is_censored & (parts == TEST))
    if len(np.unique(people[is_auditable])) < cells.domain.publish.privacy.min_people:
        is_auditable[:] = False
    reason = "their follow-up ended before the horizon (the censoring weights allow for them)"
    drop(kept, (is_censored & ~is_auditable)[kept], reason, left_out)


def _drop_unlabelled_unless_auditable(
    cells: Cells, unlabelled: np.ndarray, people: np.ndarray, kept: np.ndarray, left_out: dict[str, int]
) -> None:
    """Drop the rows without an outcome, except those whose decisions can be audited all the same.

    `kept` and `left_out` change in place. Nothing is dropped if the study has no target.
    """
    if cells.domain.target.column:
        is_auditable = auditable_unlabelled(cells, kept, unlabelled, people)
        _drop_for_no_outcome(cells.domain, unlabelled & ~is_auditable, kept, left_out)


def _drop_for_no_outcome(
    domain: Domain, unwanted: np.ndarray, kept: np.ndarray, left_out: dict[str, int]
) -> None:
    """Drop the `unwanted` rows because their outcome is missing. Does nothing if the study has no target.

    `unwanted` has an entry for each row of the table. `kept` and `left_out` change in place.
    """
    if domain.target.column:
        columns = " or ".join(filter(None, (domain.target.column, domain.target.duration)))
        drop(kept, unwanted[kept], f"{columns} is empty", left_out)


def _split(
    cells: Cells,
    task: Task,
    y: np.ndarray,
    unlabelled: np.ndarray,
    people: np.ndarray,
    kept: np.ndarray,
    test_rows: np.ndarray | None,
    seed: int,
) -> tuple[str, np.ndarray]:
    """Return how the rows are split (see `ChosenRows.how`), and each row's part: TEST if it is not kept.

    With a target, unlabelled rows do not affect the split, and are never in the validation part.
    """
    # Rows without an outcome affect neither the split nor its date.
    basis = ~unlabelled[kept] if cells.domain.target.column else np.ones(kept.sum(), bool)
    how, held_out = _held_out(cells, kept, basis, test_rows)
    strata = task.strata(y[kept][basis], people[kept][basis])
    parts = np.full(len(kept), TEST)
    parts[kept] = split_with_rest(strata, people[kept], basis, held_out, seed)
    return how, parts


def _drop_leakage(
    domain: Domain,
    how: str,
    parts: np.ndarray,
    media_codes: np.ndarray | None,
    people: np.ndarray,
    kept: np.ndarray,
    left_out: dict[str, int],
) -> None:
    """Drop rows so that no image, text or person is on both sides of the held-out split.

    The training and validation rows are dropped. With `test_data` and a supplied model that can be called,
    the held-out rows are dropped instead, since it may have been trained on `data`. `kept` and `left_out`
    change in place.
    """
    may_have_been_seen = how == "test_data" and any(model.is_callable for model in domain.models)

    def drop_overlap(what: str, codes: np.ndarray) -> None:
        is_held_out = parts[kept] == TEST
        if may_have_been_seen:
            droppable = is_held_out
            reason = f"a supplied model may have seen the same {what} in data"
        else:
            droppable = ~is_held_out
            reason = f"the same {what} is held out"
        is_on_other_side = np.isin(codes[kept], codes[kept][~droppable])
        drop(kept, droppable & is_on_other_side, reason, left_out)

    # A duplicate inflates a model's performance even if it is filed under another person.
    if media_codes is not None:
        drop_overlap(domain.medium, media_codes)
    drop_overlap("person or row", people)


def _held_out(
    cells: Cells, kept: np.ndarray, basis: np.ndarray, test_rows: np.ndarray | None
) -> tuple[str, np.ndarray | None]:
    """Return how the kept rows are split, and a mask of those held out: None if they are to be drawn.

    The first that applies decides: `test_data` ("test_data"), the study's split column ("time"), all rows if
    every model is supplied ("all"), the latest rows if the study has a `time` and no `split` ("time"), and
    otherwise a random draw ("random"). The result's mask and `basis`, which marks the rows that set the date,
    cover only the kept rows.
    """
    domain = cells.domain
    if test_rows is not None:
        return "test_data", test_rows[kept]
    if domain.split_column:
        return "time", later_by_split(cells.select(kept, [domain.split_column]), basis)
    if domain.all_supplied:
        return "all", np.ones(len(basis), bool)
    if domain.time and not domain.split:
        return "time", later_by_time(cells.select(kept, [domain.time.column]), basis)
    return "random", None


def _apply_leave_out(cells: Cells, left_out: dict[str, int]) -> np.ndarray:
    """Return a mask of the rows that the study's `leave_out` keeps, and count the others in `left_out`.

    Raises UserError if a column has none of the values listed for it, unless "" is one of them. Values match
    in any letter case, and "" matches every missing value. A row is counted under the first column that rules
    it out. Every listed column adds a reason to `left_out`, even with a count of 0.
    """
    kept = np.ones(len(cells.table), bool)
    for name, values in cells.domain.leave_out.items():
        # Raw cells are compared, since the values to leave out may also be missing-value markers.
        codes, distinct = pd.factorize(cells.table[name])
        unwanted = {fold(value) for value in values}
        present = [fold(as_text(cell)) for cell in distinct]
        matches = np.isin(codes, [code for code, cell in enumerate(present) if cell in unwanted])
        if "" in unwanted:
            matches |= cells.ids(name).isna().to_numpy()
        elif not matches.any():
            # Raises, suggesting a similar value.
            find(values[0], map(as_text, distinct), f"leave_out.{name}")
        # The values stay unnamed: they may be ids or rare categories.
        left_out[f"the study lists their value of {name} under leave_out"] = int((kept & matches).sum())
        kept &= ~matches
    return kept


def _infer_person_columns(cells: Cells, test_rows: np.ndarray | None) -> list[str]:
    """Return the columns that identify people with several rows, or [] if none are found.

    `data` and `test_data` are searched separately, since both may number their rows from 1. The result for
    `data` is used if there is one.
    """
    sides = [np.ones(len(cells.table), bool)] if test_rows is None else [~test_rows, test_rows]
    for side in sides:
        if columns := person_columns(cells, np.flatnonzero(side)):
            return columns
    return []


def _identify(
    cells: Cells, id_columns: list[str], test_rows: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray]:
    """Return each row's id, and an integer code that is equal for one person's rows.

    Without the study's `id`, a row's id is its position counted from 1. If `test_rows` is given, the first of
    them is 1, and the rows before it are 0 and below. A row whose `id_columns` are all missing is a person of
    its own. With the study's `id`, it is then called "row" and its number. Without `id_columns` every row is
    a person, except that identical rows may be one if `test_rows` is given.
    """
    indices = np.arange(len(cells.table))
    numbers = indices + 1 - (0 if test_rows is None else (~test_rows).sum())
    if not id_columns:
        people = indices if test_rows is None else _people_by_duplicates(cells, test_rows)
        return numbers, people
    ids = pd.DataFrame({name: cells.ids(name).array for name in id_columns})
    people = ids.groupby(id_columns, sort=False, dropna=False).ngroup().to_numpy()
    anonymous = ids.isna().all(axis=1).to_numpy()
    people = np.where(anonymous, people.max() + 1 + indices, people)
    if not cells.domain.id:
        return numbers, people
    names = ids[cells.domain.id].to_numpy(object)
    names[anonymous] = [f"row {number}" for number in numbers[anonymous]]
    return names, people


def _people_by_duplicates(cells: Cells, test_rows: np.ndarray) -> np.ndarray:
    """Return person codes that take identical rows for one person, going by the columns both tables fill.

    If 0.1% or more of the rows within `data` are duplicates, they arise by chance, and every row is a person
    of its own.
    """
    shared = [
        name
        for name in cells.table
        if all(cells.table[name][side].notna().any() for side in (test_rows, ~test_rows))
    ]
    codes = pd.DataFrame({name: cell_codes(cells.table[name]) for name in shared})
    people = pd.factorize(pd.util.hash_pandas_object(codes, index=False))[0]
    duplicate_rate = pd.Series(people[~test_rows]).duplicated().mean()
    return people if duplicate_rate < 0.001 else np.arange(len(people))


def _check_parts(chosen: ChosenRows, domain: Domain, task: Task) -> None:
    """Raise UserError if a part that the audit needs is too small, or lacks some outcome.

    Training and validation are checked only if a model is to be trained. They need MIN_PEOPLE rows, and the
    held-out part needs as many people. With a target, only labelled rows count.
    """
    names = {TEST: "held-out"}
    if not domain.all_supplied:
        names |= {TRAIN: "training", VALIDATION: "validation"}
    for part, name in names.items():
        within = (chosen.parts == part) & (chosen.labelled | (not domain.target.column))
        rows = int(within.sum())
        shortage = task.shortage(chosen.y[within], chosen.outcome, part == TEST)
        # The held-out rows' figures are published, so there it is people that count.
        size = len(np.unique(chosen.people[within])) if part == TEST else rows
        if not shortage and size >= MIN_PEOPLE:
            continue
        lack = f"of the {rows:,} {name} rows, {shortage}" if shortage else f"there are {rows:,} {name} rows."
        whose = _explain_people(size, chosen, domain) if size < rows else ""
        gone = _explain_lost_rows(chosen, domain)
        raise UserError(f"Too few rows: {lack}{whose}{gone} Each part needs {MIN_PEOPLE} people.")


def _explain_people(count: int, chosen: ChosenRows, domain: Domain) -> str:
    """Return sentences, each after a space, saying that some rows belong to only `count` people.

    They add how people were identified, if that was inferred from columns or from copies of an image or text.
    """
    text = " They belong to one person." if count == 1 else f" They belong to {count} people."
    if domain.media_column and not (domain.id or chosen.person_columns):
        text += f" Copies of one {domain.medium} count as one person, unless one_row_per_person is true."
    if chosen.person_columns:
        text += (
            f" People were identified by {', '.join(chosen.person_columns)}. If that is wrong, set id, "
            "or one_row_per_person: true."
        )
    return text


def _explain_lost_rows(chosen: ChosenRows, domain: Domain) -> str:
    """Return sentences, each after a space, on the rows left out and on any implicit split by time.

    Reasons with a count of 0 are skipped, so the text may be empty.
    """
    text = "".join(
        f" {count:,} were left out because {reason}." for reason, count in chosen.left_out.items() if count
    )
    if chosen.how == "time" and not domain.split:
        text += " The latest rows are held out, as the study has a time; split: {random: true} changes that."
    return text
