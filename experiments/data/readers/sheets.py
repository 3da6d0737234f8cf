"""The filled cells of a workbook's sheets, read only as far as they are needed."""

import re
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import time
from typing import IO, Any, NamedTuple

import pandas as pd

from auditfolio.errors import UserError, quote_error
from auditfolio.experiments.data.readers.limits import check_size

# Each row's number, and its filled cells by column index.
Rows = Iterator[tuple[int, dict[int, Any]]]


class Formula(NamedTuple):
    """A formula that may never have been calculated. openpyxl saves no value for it, and XlsxWriter 0."""

    value: Any


def open_sheets(file: IO[bytes], kind: str) -> dict[str, Rows]:
    """Return a row iterator for each sheet, by name. `kind` is "xlsx" or "xls".

    Raises UserError for a damaged or oversized workbook. An .xlsx sheet is parsed lazily, so its iterator may
    raise that too. Each item is a row's number, from 1, and its filled cells by column index, from 0. Hidden
    sheets are included.
    """
    with _as_user_error():
        if kind == "xls":
            frames = pd.read_excel(file, None, header=None, dtype=object, na_filter=False, engine="xlrd")
            return {str(name): _old_rows(frame) for name, frame in frames.items()}
        import openpyxl

        with zipfile.ZipFile(file) as archive:
            check_size(size=sum(item.file_size for item in archive.infolist()), workbook=True)
            # openpyxl reports this flag as set where the file leaves it out.
            uncalculated = any(
                re.search(rb"""fullCalcOnLoad=["'](1|true)""", archive.read(name))
                for name in archive.namelist()
                if name.endswith("workbook.xml")
            )
        book = openpyxl.load_workbook(file, read_only=True, data_only=True, keep_links=False)
        return {sheet.title: _rows(sheet, uncalculated) for sheet in book.worksheets}


@contextmanager
def _as_user_error() -> Iterator[None]:
    """Turn any error from reading a workbook into a UserError."""
    try:
        yield
    except UserError:
        raise
    # Both readers raise many kinds of error for a file that is no workbook.
    except Exception as error:
        raise UserError(
            f"it is damaged, or is not a workbook that can be read ({quote_error(error)}). Save it again, "
            "without a password, or as CSV."
        ) from None


def _filled(cells: Iterable[tuple[int, Any]]) -> dict[int, Any]:
    """Return the cells that are not blank, by column index."""
    return {
        index: cell for index, cell in cells if (cell.strip() if isinstance(cell, str) else cell is not None)
    }


def _old_rows(frame: pd.DataFrame) -> Rows:
    """Yield the rows of an .xls sheet that pandas has read."""
    for number, row in enumerate(frame.where(frame.notna(), None).itertuples(index=False), 1):
        yield number, _filled(enumerate(row))


def _rows(sheet: Any, uncalculated: bool) -> Rows:
    """Yield each stored row of an .xlsx sheet as its number, from 1, and its filled cells by column index.

    A formula's value is wrapped in Formula if none was saved, or if the workbook is `uncalculated`, which
    means that it asks for recalculation on opening. A row without filled cells may be skipped or empty.
    Raises UserError if the sheet is damaged.
    """
    # openpyxl's public rows give a formula or its value, but not both, and reading a sheet twice doubles the
    # time. They are also padded out to their last cell. pyproject.toml pins openpyxl for these names.
    from openpyxl.worksheet._reader import FORMULA_TAG, WorkSheetParser

    class Parser(WorkSheetParser):
        def parse_cell(self, element: Any) -> tuple[int, Any]:
            cell = super().parse_cell(element)
            value = cell["value"]
            # A formula that gave empty text has the type "str".
            doubtful = cell["data_type"] != "str" if value is None else uncalculated
            if doubtful and element.find(FORMULA_TAG) is not None:
                # Under a date's format, the 0 would read as midnight.
                value = Formula(0 if value == time() else value)
            return cell["column"] - 1, value

    book = sheet.parent
    with _as_user_error(), sheet._get_source() as source:
        parser = Parser(
            source, sheet._shared_strings, True, book.epoch, book._date_formats, book._timedelta_formats
        )
        for number, cells in parser.parse():
            yield number, _filled(cells)
