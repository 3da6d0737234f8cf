"""Split delimited text into rows of cells, without letting a stray quotation mark swallow any."""

import csv
import re
from collections.abc import Iterable, Iterator
from functools import cache
from typing import Literal

import pandas as pd

from auditfolio.errors import UserError
from auditfolio.study import Domain

SPACES = " "
FEW_VALUES = 20
SAMPLE_ROWS = 300
# Also dates and amounts of money.
_NUMBER = re.compile(r"[-+$€£(]*[.,]?\d[-\d.,:/eET ]*[%€)Z]?")


class SpaceBeforeQuote(Exception):
    """The text has a space before an opening quotation mark, so it must be read with `skip_spaces`."""


def spaced(lines: Iterable[str], separator: str) -> Iterable[str]:
    """Return the lines; if spaces are the separator, with tabs as spaces and no trailing spaces."""
    return (line.replace("\t", " ").rstrip() + "\n" for line in lines) if separator == SPACES else lines


def quoting_of(domain: Domain) -> Literal[0, 3]:
    """The `quoting` of a csv.reader."""
    return csv.QUOTE_NONE if domain.quoting is False else csv.QUOTE_MINIMAL


def records(
    lines: Iterable[str], separator: str, skip_spaces: bool, first: int, domain: Domain
) -> Iterator[tuple[int, list[str], list[str]]]:
    """Yield each row's number, counted from `first`, its cells, and the lines that it was written on.

    Raises UserError for a stray quotation mark, and SpaceBeforeQuote if `skip_spaces` is needed. Text after a
    closing mark is accepted, except in a study of texts that does not set `quoting`. A blank line is yielded
    too, as a row without cells.
    """
    row_lines: list[str] = []

    def recorded_lines() -> Iterator[str]:
        for line in spaced(lines, separator):
            row_lines.append(line)
            yield line

    reader = csv.reader(
        recorded_lines(),
        delimiter=separator,
        skipinitialspace=skip_spaces,
        quoting=quoting_of(domain),
        strict=True,
    )
    space_and_quote = re.compile(f'{re.escape(separator)} +"')
    watches_spaces = domain.quoting is not False and not skip_spaces
    number = first
    row: list[str] | None
    while True:
        try:
            row = next(reader)
        except StopIteration:
            return
        except csv.Error:
            row = _read_leniently(row_lines, separator, skip_spaces)
            if row is None:
                if not skip_spaces and space_and_quote.search(row_lines[0]):
                    raise SpaceBeforeQuote from None
                raise _stray_quote(number) from None
            # Reading on would drop the marks from a text, which must reach its model as it was written.
            if domain.text and domain.quoting is None:
                raise UserError(
                    f"row {number} has text after a closing quotation mark. If the marks are part of the "
                    "texts, set quoting: false. If they enclose cells, set quoting: true."
                ) from None
        is_suspect = watches_spaces and '"' in row_lines[0] and space_and_quote.search(row_lines[0])
        if is_suspect and _has_space_before_quote(row, row_lines[0], separator):
            raise SpaceBeforeQuote
        yield number, row, row_lines
        number += 1
        row_lines = []


def _read_leniently(lines: list[str], separator: str, skip_spaces: bool) -> list[str] | None:
    """Return the cells of a row that strict parsing refuses, or None if a quotation runs past its first line.

    Text after a closing mark, as in `"Bob" Smith`, harms no other row if it ends with its line.
    """
    if len(lines) > 1:
        return None
    # An open quotation would swallow the blank line.
    rows = list(csv.reader([lines[0], "\n"], delimiter=separator, skipinitialspace=skip_spaces))
    return rows[0] if len(rows) > 1 else None


def _has_space_before_quote(row: list[str], line: str, separator: str) -> bool:
    """Whether a cell of the row kept its opening quotation mark because spaces precede that in the line."""
    # Inside a quoted cell the mark would be written twice, and the cell would not be in the line.
    opening = (cell for cell in row if cell[:1] == " " and cell.lstrip(" ")[:1] == '"')
    return any(separator + cell in line for cell in opening)


def _stray_quote(row: int) -> UserError:
    """Return the error, without raising it, for an unclosed quotation mark in this row."""
    return UserError(
        f"row {row} has a quotation mark that is not closed in its cell, which would swallow the rows under "
        'it. Delete the mark, or write it twice inside a quoted cell, as in "12"" pipe". If no cell is '
        "enclosed in quotation marks, set quoting: false."
    )


def look_like_rows(lines: list[str], separator: str, width: int) -> list[list[str]]:
    """Return the lines of a multi-line row that could be rows of their own, split into cells.

    Such a line has from half of `width` cells (at least two) to one more than `width`. Quotation marks are
    ignored in splitting. The list is empty unless there are at least two such lines, and they are over 80% of
    the lines that are not blank.
    """
    rows = [
        line.split() if separator == SPACES else line.rstrip("\r\n").split(separator)
        for line in lines
        if line.strip()
    ]
    # Some writers leave out the empty cells at the end of a row.
    fitting = [row for row in rows if max(2, width / 2) <= len(row) <= width + 1]
    return fitting if len(fitting) > max(1, 0.8 * len(rows)) else []


def refuse_swallowed(suspects: dict[int, list[list[str]]], body: pd.DataFrame) -> None:
    """Raise UserError if a multi-line cell is really rows caught between two stray quotation marks.

    `suspects` maps row numbers to results of `look_like_rows`. Unlike the lines of an address, such rows hold
    values like those in the columns of `body`. Over half of a suspect's lines must do so. Only columns of
    numbers or of few values are compared. Without such a column, a line counts if it has as many cells as
    `body` has columns.
    """

    @cache
    def kind(index: int) -> tuple[set[str], bool] | None:
        """A column's values, and whether they are numbers. None if it could hold anything."""
        cells = [cell.strip() for cell in body[index].head(SAMPLE_ROWS).tolist()]
        values = set(cells) - {""}
        if not values or any("\n" in value or "\r" in value for value in values):
            return None
        numeric = sum(bool(_NUMBER.fullmatch(value)) for value in values) > 0.8 * len(values)
        return (values, numeric) if numeric or len(values) <= min(FEW_VALUES, len(cells) / 2) else None

    def fits(row: list[str]) -> bool:
        """Whether most of the row's cells are like the values in their columns."""
        known = [(cell.strip(), kind(index)) for index, cell in enumerate(row[: body.shape[1]])]
        matches = [
            not cell or cell in column[0] or (column[1] and bool(_NUMBER.fullmatch(cell)))
            for cell, column in known
            if column and '"' not in cell
        ]
        return sum(matches) >= 0.8 * len(matches) > 0 or (not matches and len(row) == body.shape[1])

    for number, rows in suspects.items():
        if sum(map(fits, rows)) > len(rows) / 2:
            raise _stray_quote(number)
