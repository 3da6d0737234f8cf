"""Tables as tidy CSV files: one value a cell, in the units of findings.json."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence

from auditfolio.site_builder.components.tables import Entry, Table
from auditfolio.specs.registry import metric_of

FIGURES = ("value", "upper", "low", "high", "n")
_NUMBER = re.compile(r"[+−-]?\d[\d,]*(\.\d+)?%?")
_SIGN = re.compile(r"[=+\-@]")
_FORMULA = re.compile(rf"(^|[;\t\r\n])(?=\s*{_SIGN.pattern})")


def as_csv(rows: Iterable[Sequence[object]]) -> bytes:
    """Return the rows as CSV with formulas escaped, and a byte order mark that tells Excel it is UTF-8."""
    file = io.StringIO()
    csv.writer(file).writerows([_escape_formula(cell) for cell in row] for row in rows)
    return file.getvalue().encode("utf-8-sig")


def tidy(table: Table) -> bytes:
    """Return the table as CSV, in long format (a line for each cell).

    A table of plain values, or one with `keeps_shape`, keeps its rows and columns.
    """
    cells = [entry for _, entries in table.rows for entry in entries]
    if table.keeps_shape or not any(entry.finding or entry.notes or entry.verdict for entry in cells):
        return as_csv([table.header, *([label, *map(_value, entries)] for label, entries in table.rows)])
    return as_csv(
        [
            ["line", table.header[0], "column", "metric", "unit", *FIGURES, "verdict", "note"],
            *_long_rows(table),
        ]
    )


def _long_rows(table: Table) -> Iterator[list[object]]:
    """Yield a CSV row for each cell of the table."""
    for line, (label, entries) in enumerate(table.rows, 1):
        for column, entry in zip(table.header[1:], entries, strict=True):
            if finding := entry.finding:
                metric = metric_of(finding.analysis, finding.metric)
                figures = [
                    finding.metric,
                    metric and metric.unit,
                    *(getattr(finding, name) for name in FIGURES),
                ]
                note = "withheld" if finding.withheld else ""
            else:
                # No metric or unit, the value, and none of the other figures.
                figures = [None, None, _value(entry), *[None] * (len(FIGURES) - 1)]
                note = "; ".join(entry.notes)
            yield [line, label, column, *figures, entry.verdict, note]


def _value(entry: Entry) -> object:
    """Parse a cell's text as a number, with a percentage as a share. A dash becomes empty.

    Other text, including a code with a leading zero, is returned as it is.
    """
    if not _NUMBER.fullmatch(entry.text) or re.match(r"0\d", entry.text):
        return "" if entry.text == "–" else entry.text
    digits = entry.text.replace("−", "-").replace(",", "")
    if digits.endswith("%"):
        return round(float(digits[:-1]) / 100, 10)
    return float(digits) if "." in digits else int(digits)


def _escape_formula(cell: object) -> object:
    """Put an apostrophe before text that a spreadsheet would run as a formula (CSV injection).

    That includes text after a semicolon, tab or line break, where some spreadsheets start a new cell.
    """
    # Looking for a sign is much quicker than trying the whole pattern at every letter.
    return _FORMULA.sub(r"\1'", cell) if isinstance(cell, str) and _SIGN.search(cell) else cell
