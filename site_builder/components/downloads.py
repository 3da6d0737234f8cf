"""Write rows as a CSV file that is safe to open in a spreadsheet."""

import csv
import io
import re
from collections.abc import Iterable, Sequence

_SIGN = re.compile(r"[=+\-@]")
_FORMULA = re.compile(rf"(^|[;\t\r\n])(?=\s*{_SIGN.pattern})")


def as_csv(rows: Iterable[Sequence[object]]) -> bytes:
    """Return the rows as CSV with formulas escaped, and a byte order mark that tells Excel it is UTF-8."""
    file = io.StringIO()
    csv.writer(file).writerows([_escape_formula(cell) for cell in row] for row in rows)
    return file.getvalue().encode("utf-8-sig")


def _escape_formula(cell: object) -> object:
    """Put an apostrophe before text that a spreadsheet would run as a formula (CSV injection).

    That includes text after a semicolon, tab or line break, where some spreadsheets start a new cell.
    """
    # Looking for a sign is much quicker than trying the whole pattern at every letter.
    return _FORMULA.sub(r"\1'", cell) if isinstance(cell, str) and _SIGN.search(cell) else cell
