"""Read text whose cells are split by commas, semicolons, tabs, bars or spaces."""

import csv
import io
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import IO

import numpy as np
import pandas as pd
import pyarrow as pa

from auditfolio.errors import UserError
from auditfolio.experiments.data.readers import layout, limits
from auditfolio.experiments.data.readers.header import HEAD_ROWS, Start, find_starts
from auditfolio.experiments.data.readers.records import (
    SPACES,
    SpaceBeforeQuote,
    look_like_rows,
    quoting_of,
    records,
    refuse_swallowed,
    spaced,
)
from auditfolio.experiments.data.readers.skip_rows import SkipRowsError
from auditfolio.experiments.data.table_info import TableInfo
from auditfolio.study import Domain

SEPARATORS = ",;\t|" + SPACES
CELLS_AT_ONCE = 100_000
# Excel leaves out the empty cells at the ends of rows in blocks of this many, and writes them elsewhere.
EXCEL_BLOCK = 16


def read_delimited(file: IO[bytes], domain: Domain) -> tuple[pd.DataFrame, TableInfo]:
    """Return a delimited file as a table of strings, detecting its separator and header row.

    Raises UserError if it is malformed, too large or in another encoding. Rows are indexed by their number in
    the file. Blank rows, repeated headers and notes under the table are dropped. This also raises the `csv`
    module's field size limit for the whole process.
    """
    lines = 0
    while block := file.read(1 << 24):
        lines += block.count(b"\n") or block.count(b"\r")
        limits.check_size(rows=lines - HEAD_ROWS)
    file.seek(0)
    encoding = "utf-8-sig" if domain.encoding.lower() in ("utf-8", "utf8") else domain.encoding
    text = io.TextIOWrapper(file, encoding, newline="")
    csv.field_size_limit(2 * HEAD_ROWS * limits.MAX_LINE)
    try:
        start, lines_above = _find_start(text, domain)
        try:
            header, body, lengths = _read(text, start, lines_above, domain, skip_spaces=start.key == SPACES)
        except SpaceBeforeQuote:
            header, body, lengths = _read(text, start, lines_above, domain, skip_spaces=True)
    except UnicodeError:
        raise UserError(
            f"it is not {domain.encoding} text. Save it as UTF-8, or set encoding: cp1252 for Western "
            "Windows files, utf-16 for Excel's Unicode text."
        ) from None
    if not domain.header and _has_row_names(header, body, lengths):
        header = ["", *header]
    advice = "Put quotation marks around a value that holds the separator, or name the extra column."
    table, info, _ = layout.tidy_table(header, body, domain, advice)
    width = layout.named_width(header, domain)
    _refuse_short_rows(lengths[table.index], body[width - 1], width, start.key)
    return table, replace(info, separator=start.key)


def _find_start(text: IO[str], domain: Domain) -> tuple[Start, int]:
    """Return where the table starts under the best separator, and how many lines are above it.

    Raises UserError for an overlong line or if no table is found, and UnicodeError if the text looks like
    UTF-16.
    """
    head = [line for _ in range(2 * HEAD_ROWS) if (line := text.readline(limits.MAX_LINE))]
    if any(len(line) == limits.MAX_LINE for line in head):
        raise UserError(f"a line has over {limits.MAX_LINE:,} characters, which is the limit. Is it a table?")
    # UTF-16 without a byte order mark passes for UTF-8, with a zero beside every letter.
    if sum(line.count("\0") for line in head) > sum(map(len, head)) / 10:
        raise UnicodeError
    heads = {}
    ends = {}
    for mark in SEPARATORS:
        reader = csv.reader(
            spaced(head, mark), delimiter=mark, skipinitialspace=True, quoting=quoting_of(domain)
        )
        rows = [(row, reader.line_num) for row in islice(reader, HEAD_ROWS)]
        heads[mark] = [row for row, _ in rows]
        ends[mark] = [0, *(end for _, end in rows)]
    start = find_starts(heads, domain, last_resort=SPACES)[0]
    return start, ends[start.key][start.above]


def _read(
    text: IO[str], start: Start, lines_above: int, domain: Domain, skip_spaces: bool
) -> tuple[list[str], pd.DataFrame, pd.Series]:
    """Return the header, the rows under it that are not blank, and each row's number of cells.

    The rows have one extra column, for any cells past the header. Short rows are padded with empty strings.
    Raises UserError for a stray quotation mark, and SpaceBeforeQuote if `skip_spaces` is needed.
    """
    text.seek(0)
    rows = records(islice(text, lines_above, None), start.key, skip_spaces, start.above + 1, domain)
    header = start.names if domain.header else next(rows)[1]
    width = layout.named_width(header, domain)
    numbers = []
    lengths = []
    suspects = {}

    def padded() -> Iterator[list[str]]:
        for number, row, lines in rows:
            if not (row and (row[0].strip() or "".join(row).strip())):
                continue
            if len(lines) > 1 and (own_rows := look_like_rows(lines, start.key, width)):
                suspects[number] = own_rows
            numbers.append(number)
            lengths.append(len(row))
            # One more column holds whatever lies past the header, so that a long row widens no other.
            if len(row) == width:
                row.append("")
            else:
                row = [*row[:width], *[""] * (width - len(row)), "".join(row[width:])]
            yield row

    body = _columns(padded(), width + 1).set_axis(pd.Index(numbers, dtype=int))
    refuse_swallowed(suspects, body.iloc[:, :width])
    return header, body, pd.Series(lengths, body.index, dtype=int)


def _columns(rows: Iterator[list[str]], width: int) -> pd.DataFrame:
    """Return the rows as a table of Arrow strings.

    They are converted in batches, since a Python string takes many times the memory of its text. Raises
    UserError past a size limit. Each row must have exactly `width` cells. The columns are labelled from 0.
    """
    limits.check_size(columns=width - 1)
    parts: list[list[pa.Array]] = [[] for _ in range(width)]
    count = 0
    while True:
        cells: list[str] = []
        for row in islice(rows, max(500, CELLS_AT_ONCE // width)):
            cells += row
        if not cells:
            break
        height = len(cells) // width
        count += height
        limits.check_size(count, width - 1)
        by_column = pa.array(cells, pa.large_string()).take(
            np.arange(len(cells)).reshape(-1, width).T.ravel()
        )
        for index, part in enumerate(parts):
            part.append(by_column.slice(index * height, height))
    return pd.DataFrame(
        {
            index: pd.Series(pa.chunked_array(part, pa.large_string()), dtype=str)
            for index, part in enumerate(parts)
        }
    )


def _has_row_names(header: list[str], body: pd.DataFrame, lengths: pd.Series) -> bool:
    """Whether the first column holds row names that the header omits, as R writes them.

    The longest row must have one cell more than the header, and most rows must fill that cell. The filled
    cells of the first column must be distinct.
    """
    return bool(
        lengths.max() == len(header) + 1 == body.shape[1]
        and (body[len(header)].str.strip() != "").mean() > 0.5
        and body[0][body[0] != ""].is_unique
    )


def _refuse_short_rows(lengths: pd.Series, last: pd.Series, width: int, separator: str) -> None:
    """Raise UserError for a row with too few cells, unless the writer seems to drop empty last cells.

    `lengths` holds each row's number of cells, and `last` is the last named column. The writer seems to do so
    if several rows are short, and they outnumber those with an empty last cell or fill an EXCEL_BLOCK. With
    spaces as the separator, a short row is always refused.
    """
    short = lengths.index[lengths < width]
    written_out = int((last[lengths.index[lengths >= width]] == "").sum()) if len(short) else 0
    # Between spaces, an empty cell in any column makes the row short.
    is_habit = separator != SPACES and (len(short) > max(1, written_out) or len(short) >= EXCEL_BLOCK)
    if len(short) and not is_habit:
        raise SkipRowsError(
            lambda key: (
                f"row {short[0]} has {lengths[short[0]]:,} of the header's {width:,} cells, and does not "
                f"show which are missing. Complete it, or leave it out with {key}: {short[:20].tolist()}."
            )
        )
