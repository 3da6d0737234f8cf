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
    """With a byte order mark, which tells Excel that the file is UTF-8."""
    file = io.StringIO()
    csv.writer(file).writerows([_inert(cell) for cell in row] for row in rows)
    return file.getvalue().encode("utf-8-sig")


def tidy(table: Table) -> bytes:
    """A table of plain values keeps its shape. Any other gets a line for each cell."""
    cells = [entry for _, entries in table.rows for entry in entries]
    if table.keeps_shape or not any(entry.finding or entry.notes or entry.verdict for entry in cells):
        return as_csv([table.header, *([label, *map(_value, entries)] for label, entries in table.rows)])
    return as_csv(
        [["line", table.header[0], "column", "metric", "unit", *FIGURES, "verdict", "note"], *_long(table)]
    )


def _long(table: Table) -> Iterator[list[object]]:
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
                figures, note = (
                    [None, None, _value(entry), *[None] * (len(FIGURES) - 1)],
                    "; ".join(entry.notes),
                )
            yield [line, label, column, *figures, entry.verdict, note]


def _value(entry: Entry) -> object:
    if not _NUMBER.fullmatch(entry.text) or re.match(r"0\d", entry.text):
        return "" if entry.text == "–" else entry.text
    digits = entry.text.replace("−", "-").replace(",", "")
    if digits.endswith("%"):
        return round(float(digits[:-1]) / 100, 10)
    return float(digits) if "." in digits else int(digits)


def _inert(cell: object) -> object:
    """A spreadsheet runs a cell that starts like a formula, and may start a cell at a semicolon."""
    # Looking for a sign is much quicker than trying the whole pattern at every letter.
    return _FORMULA.sub(r"\1'", cell) if isinstance(cell, str) and _SIGN.search(cell) else cell
