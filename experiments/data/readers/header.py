"""Find where a table starts, from the top rows of each way of reading its file."""

import statistics
from collections.abc import Callable, Collection
from typing import NamedTuple

from auditfolio.errors import UserError, suggest_cell
from auditfolio.experiments.data.parsing.spelling import tidy
from auditfolio.experiments.data.readers.naming import is_among, renamed
from auditfolio.study import Domain

HEAD_ROWS = 100
Head = list[list[str]]


class Start(NamedTuple):
    """Where a table starts under one separator or sheet, `key`.

    `above` rows precede the header, or the data if the study gives the header. `names` holds the column
    names.
    """

    key: str
    above: int
    names: list[str]


def find_starts(heads: dict[str, Head], domain: Domain, last_resort: str | None = None) -> list[Start]:
    """Return the starts of the separators or sheets in `heads` that hold the table, best first.

    The key `last_resort` is tried only if no other fits, and most of its rows must be about as long as its
    header. Raises UserError if there is no start. Starts that name the study's key column rank by their
    number of names. Others rank by how many rows are as long as the header. Rows in `skip_rows` are ignored.
    A one-column table is accepted only if nothing else fits.
    """
    heads = {key: _blanked(head, domain.skip_rows) for key, head in heads.items()}
    usual = [key for key in heads if key != last_resort]
    for rule in _rules(domain):
        starts = [start for key in usual if (start := rule(key, heads[key], domain))]
        if not starts and last_resort and (start := rule(last_resort, heads[last_resort], domain)):
            starts = [start] if _agreement(start, heads[last_resort], slack=1) > 0.5 else []
        if starts and rule is _naming_target:
            return sorted(starts, key=lambda start: -_filled(start.names))
        if starts:
            return sorted(starts, key=lambda start: (-_agreement(start, heads[start.key]), -len(start.names)))
    if starts := [start for key in usual if (start := _single_column(key, heads[key], domain))]:
        return starts
    raise _no_start(heads, domain, last_resort)


def _blanked(head: Head, row_numbers: Collection[int]) -> Head:
    """Return the rows, with no cells in those at `row_numbers`, which count from 1."""
    return [[] if number in row_numbers else row for number, row in enumerate(head, 1)]


def _rules(domain: Domain) -> list[Callable[[str, Head, Domain], Start | None]]:
    """Return the functions that may find the start, in the order in which to try them.

    With the study's `header`, no header row is sought. Otherwise the header must name the key column. The
    first full row is a fallback only if there is no key column, or `prepare` may make it.
    """
    if domain.header:
        return [_without_header]
    if domain.prepare or not domain.key_column:
        # The file need not have any column that the study names.
        return [_naming_target, _first_full]
    return [_naming_target]


def _filled(row: list[str]) -> int:
    """Return the number of cells that are not blank."""
    return sum(bool(cell.strip()) for cell in row)


def _reach(row: list[str]) -> int:
    """How many cells there are up to the last filled one."""
    return max((index for index, cell in enumerate(row, 1) if cell.strip()), default=0)


def _full_rows(head: Head) -> list[int]:
    """Return the indices of the rows with enough filled cells not to be a title.

    A row needs two, and 60% of the median among the rows that have at least two.
    """
    counts = [_filled(row) for row in head]
    least = max(2, 0.6 * statistics.median_high([count for count in counts if count > 1] or [0]))
    return [above for above, count in enumerate(counts) if count >= least]


def _agreement(start: Start, head: Head, slack: int = 0) -> float:
    """The share of rows that are as long as the header, or up to `slack` cells longer."""
    return statistics.mean(0 <= len(row) - len(start.names) <= slack for row in head if _filled(row))


def _naming_target(key: str, head: Head, domain: Domain) -> Start | None:
    """Return the start at the first full row that names the study's key column, or None.

    With `prepare`, it is also None if an earlier row is as full, since the name is then only a cell.
    """
    for above in _full_rows(head):
        if is_among(domain.key_column, renamed(head[above], domain)):
            # Where `prepare` may make the target, its name under as full a row is only a cell.
            is_cell = domain.prepare and any(_filled(row) >= _filled(head[above]) for row in head[:above])
            return None if is_cell else Start(key, above, head[above])
    return None


def _single_column(key: str, head: Head, domain: Domain) -> Start | None:
    """Return the start of a one-column table, at the row that names the study's key column, or None.

    It is also None if any row of `head` has several cells, even empty ones.
    """
    if any(len(row) > 1 for row in head):
        return None
    named = (above for above, row in enumerate(head) if is_among(domain.key_column, row))
    return next((Start(key, above, head[above]) for above in named), None)


def _first_full(key: str, head: Head, domain: Domain) -> Start | None:
    """Return the start at the first full row, or None."""
    return next((Start(key, above, head[above]) for above in _full_rows(head)), None)


def _without_header(key: str, head: Head, domain: Domain) -> Start | None:
    """Return the start at the first data row, if the rows fit the study's `header`; otherwise None.

    Titles of one cell are skipped above three or more columns. If the table has empty columns on its left,
    the names are padded with empty strings to match. A row fits if it has a cell for each name and only
    blanks after them. More rows must fit than have values past the last name.
    """
    # Only a lone cell above three or more columns is a title here. Any other row may be a case with blanks.
    rows = {above: row for above, row in enumerate(head) if _filled(row) > min(1, len(domain.header) - 2)}
    margin = min((len(row) - _reach(row[::-1]) for row in rows.values()), default=0)
    for names in (domain.header, [""] * margin + domain.header):
        fitting = sum(_reach(row) <= len(names) <= len(row) for row in rows.values())
        if fitting > sum(_reach(row) > len(names) for row in rows.values()):
            return Start(key, min(rows), names)
    return None


def _no_start(heads: dict[str, Head], domain: Domain, last_resort: str | None) -> UserError:
    """Return the error that best explains why no table was found.

    It says that there is no table of two columns, that the study's `header` has the wrong length, or that no
    header row names the key column.
    """
    starts = [start for key, head in heads.items() if (start := _first_full(key, head, domain))]
    if not starts:
        return UserError("it holds no table with two or more columns.")
    best = max(
        starts,
        key=lambda start: (
            _agreement(start, heads[start.key]) > 0.5,
            start.key != last_resort,
            _filled(start.names),
        ),
    )
    if domain.header:
        cells = statistics.mode(_reach(row) for row in heads[best.key] if _filled(row) > 1)
        return UserError(
            f"header lists {len(domain.header):,} names, but its rows have {cells:,} cells. Give each column "
            "one name."
        )
    target = domain.key_column
    names = [tidy(name) for name in best.names if name.strip()]
    role = "target " if domain.target.column else ""
    return UserError(
        f"no header row has the {role}column {target!r}. "
        f"{suggest_cell(target, names)} If the table has no header row, list the names of its "
        f"{_reach(best.names):,} columns under header."
    )
