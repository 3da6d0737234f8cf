"""Read the table in an Excel workbook, with each cell in the type that it was saved in."""

from collections import defaultdict
from dataclasses import replace
from itertools import chain, islice
from typing import IO, Any

import pandas as pd

from auditfolio.errors import UserError, suggest
from auditfolio.experiments.data.parsing.spelling import as_text
from auditfolio.experiments.data.readers import layout
from auditfolio.experiments.data.readers.header import HEAD_ROWS, Head, Start, find_starts
from auditfolio.experiments.data.readers.limits import check_size
from auditfolio.experiments.data.readers.naming import is_among, is_needed, leave_unread
from auditfolio.experiments.data.readers.sheets import Formula, Rows, open_sheets
from auditfolio.experiments.data.table_info import TableInfo
from auditfolio.study import Domain


def read_workbook(file: IO[bytes], kind: str, domain: Domain) -> tuple[pd.DataFrame, TableInfo]:
    """Return the table in an "xlsx" or "xls" workbook. Raises UserError unless exactly one sheet holds it.

    The study's `sheet` limits the search to one. A column of formulas without saved values is left unread, or
    raises UserError if the audit would use it. Cells keep their types, and rows are indexed by their number
    in the sheet. The rows are cleaned and checked as in `layout.tidy_table`.
    """
    sheets = open_sheets(file, kind)
    if domain.sheet and domain.sheet not in sheets:
        raise UserError(f"it has no sheet {domain.sheet!r}. {suggest(domain.sheet, sheets)}")
    tops = {
        name: dict(islice(rows, HEAD_ROWS)) for name, rows in sheets.items() if domain.sheet in (None, name)
    }
    sheet, above, header = _only_start(tops, domain)
    rows = chain(tops[sheet].items(), sheets[sheet])
    columns = _columns(rows, above + (1 if domain.header else 2), header, domain)
    advice = "Name the column that holds them, or delete them."
    texts, info, indices = layout.tidy_table(header, _texts(columns), domain, advice)
    numbers = texts.index.tolist()
    cells = {name: [columns[index].get(number) for number in numbers] for name, index in indices.items()}
    table = pd.DataFrame({name: _typed(column) for name, column in cells.items()}).set_axis(texts.index)
    written = {} if domain.header else tops[sheet][above + 1]
    original_names = {name: _value(written.get(index, header[index])) for name, index in indices.items()}
    info = replace(info, original_names=original_names, is_workbook=True)
    unsaved = [name for name, column in cells.items() if _is_unsaved(column)]
    _refuse_unsaved(unsaved, domain)
    return leave_unread(table, info, dict.fromkeys(unsaved, "its formulas have no saved values"), domain)


def _only_start(tops: dict[str, dict[int, dict[int, Any]]], domain: Domain) -> Start:
    """Return where the table starts, given each sheet's top rows. Raises UserError if several sheets fit.

    It does so too if none fits.
    """
    starts = find_starts({name: _head(top) for name, top in tops.items()}, domain)
    if len(starts) > 1:
        names = ", ".join(repr(name) for name in tops if name in (start.key for start in starts))
        held = "could hold the table" if domain.header or domain.prepare else "have the target column"
        raise UserError(f"the sheets {names} all {held}. Set sheet to one.")
    return starts[0]


def _value(cell: Any) -> Any:
    """Return a formula's saved value, or any other cell as it is."""
    return cell.value if isinstance(cell, Formula) else cell


def _text(cell: Any) -> str:
    """Return a cell as text, used only to detect the layout. A formula without a value gives "-"."""
    cell = _value(cell)
    return "-" if cell is None else cell if isinstance(cell, str) else as_text(cell)


def _head(top: dict[int, dict[int, Any]]) -> Head:
    """Return a sheet's first HEAD_ROWS rows as lists of text.

    There are always HEAD_ROWS lists. Each ends at its last filled cell, so a blank or absent row is empty.
    """
    rows = [top.get(number, {}) for number in range(1, HEAD_ROWS + 1)]
    return [
        [_text(row[index]) if index in row else "" for index in range(max(row, default=-1) + 1)]
        for row in rows
    ]


def _columns(rows: Rows, first: int, header: list[str], domain: Domain) -> dict[int, dict[int, Any]]:
    """Return the filled cells from row `first` on, by column index and row number.

    All cells past the header share one index. A named column is present even if it is empty. Raises UserError
    past a size limit.
    """
    width = layout.named_width(header, domain)
    check_size(columns=width)
    columns: dict[int, dict[int, Any]] = defaultdict(dict)
    columns |= {index: {} for index in range(width) if header[index] or index + 1 in domain.rename}
    count = 0
    for number, cells in rows:
        if number >= first and cells:
            for index, cell in cells.items():
                columns[min(index, width)][number] = cell
            count += 1
            check_size(count, len(columns))
    return columns


def _texts(columns: dict[int, dict[int, Any]]) -> pd.DataFrame:
    """Return the result of `_columns` as a table of text, indexed by row number.

    It has only the rows with a filled cell, in order. Its other cells are empty strings.
    """
    numbers = sorted(set().union(*columns.values()))
    texts = {
        index: pd.array([_text(cells[number]) if number in cells else "" for number in numbers], dtype="str")
        for index, cells in sorted(columns.items())
    }
    return pd.DataFrame(texts, pd.Index(numbers, dtype=int))


def _typed(cells: list[Any]) -> pd.Series:
    """Numbers, dates, booleans or text where all the filled cells are such, and otherwise objects.

    A formula gives its saved value. An empty column, or one of integers with blanks, becomes floats. Booleans
    with blanks stay objects.
    """
    values = pd.Series([_value(cell) for cell in cells])
    kind = pd.api.types.infer_dtype(values)
    if values.dtype == object and kind in ("empty", "integer", "mixed-integer-float"):
        return values.astype(float)
    return pd.to_datetime(values) if kind == "date" else values


def _is_unsaved(cells: list[Any]) -> bool:
    """Whether a column's formulas were never calculated: some have no value, or all give 0."""
    values = [cell.value for cell in cells if isinstance(cell, Formula)]
    return None in values or set(values) == {0}


def _refuse_unsaved(unsaved: list[str], domain: Domain) -> None:
    """Raise UserError if the audit would use one of the `unsaved` columns.

    Unless the study lists its `features`, every column that it does not exclude counts as used.
    """
    used = [
        name
        for name in unsaved
        if is_needed(name, domain) or not (domain.features or is_among(name, domain.exclude))
    ]
    if used:
        raise UserError(
            f"the formulas in {', '.join(map(repr, used))} have no saved values, as when a program wrote the "
            "workbook. Recalculate and save it in Excel or LibreOffice, or list under exclude what the study "
            "does not need."
        )
