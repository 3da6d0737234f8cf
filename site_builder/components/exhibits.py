"""The charts, pictures and tables of one page: their names, downloads and anchors, and how much fits."""

import hashlib
import math
from collections.abc import Container
from dataclasses import dataclass, field, replace
from pathlib import PurePosixPath

from auditfolio.findings import ADDRESS, Finding
from auditfolio.results.artifacts import slug
from auditfolio.site_builder.charts.figure import Chart
from auditfolio.site_builder.components.downloads import tidy
from auditfolio.site_builder.components.passages import Passages
from auditfolio.site_builder.components.pictures import Gallery
from auditfolio.site_builder.components.tables import Entry, Table

# In words. With its sentences and its method, a result page then stays under 5,000.
TABLES_A_PAGE = 2400
LONGEST_TABLE = 900
# A chart already shows its numbers, so only a short table is repeated under it.
LONGEST_UNDER_A_CHART = 300


def anchor(finding: Finding) -> str:
    """The same for every model's finding about one thing."""
    address = [getattr(finding, name) for name in ADDRESS if name != "model"]
    return f"evidence-{hashlib.sha256(repr(address).encode()).hexdigest()[:8]}"


@dataclass(frozen=True)
class Exhibit:
    name: str
    # The address of its CSV, from the page.
    download: str
    # The rows that fit on the page, and how many do not.
    shown: Table
    left_out: int
    anchors: list[str]


@dataclass
class Exhibits:
    page: PurePosixPath
    room: float = math.inf
    charts: dict[str, Chart] = field(default_factory=dict)
    tables: dict[str, Table] = field(default_factory=dict)
    galleries: dict[str, Gallery] = field(default_factory=dict)
    passages: dict[str, Passages] = field(default_factory=dict)
    anchors: set[str] = field(default_factory=set)
    files: dict[str, bytes] = field(default_factory=dict)

    def add_chart(self, name: str, chart: Chart, needs_table: bool) -> Exhibit:
        whole = sum(map(_words, chart.table.rows))
        fits = needs_table or whole <= min(LONGEST_UNDER_A_CHART, self.room / 2)
        exhibit = self._add(
            name, chart.table, self._fitted(chart.table) if fits else replace(chart.table, rows=[])
        )
        self.charts[exhibit.name] = chart
        return exhibit

    def add_gallery(self, wanted: str, gallery: Gallery) -> str:
        self.galleries[name := _unused(wanted, self.galleries)] = gallery
        return name

    def add_passages(self, wanted: str, passages: Passages) -> str:
        self.passages[name := _unused(wanted, self.passages)] = passages
        return name

    def add_table(self, table: Table) -> Exhibit:
        return self._add(table.header[0], table, self._fitted(table))

    def add_anchor(self, finding: Finding) -> str:
        self.anchors.add(name := anchor(finding))
        return name

    def _add(self, wanted: str, table: Table, shown: Table) -> Exhibit:
        self.tables[name := _unused(wanted, self.tables)] = table
        stem = "-".join(map(slug, self.page.with_suffix("").parts[-2:]))
        download = f"csv/{stem}-{name}.csv"
        self.files[str(self.page.parent / download)] = tidy(table)
        badges = (item for _, entries in table.rows for entry in entries for item in entry.problems)
        new = {anchor(item.finding) for item in badges if item.finding} - self.anchors
        self.anchors |= new
        return Exhibit(name, download, shown, len(table.rows) - len(shown.rows), sorted(new))

    def _fitted(self, table: Table) -> Table:
        """Rows with a problem are the last to go."""
        if self.room == math.inf:
            return table
        room, kept = min(LONGEST_TABLE, self.room), set()
        for index, row in sorted(
            enumerate(table.rows), key=lambda item: not any(cell.problems for cell in item[1][1])
        ):
            if (size := _words(row)) > room:
                break
            room, self.room = room - size, self.room - size
            kept.add(index)
        return replace(table, rows=[row for index, row in enumerate(table.rows) if index in kept])


def _unused(wanted: str, taken: Container[str]) -> str:
    name, copies = slug(wanted), 1
    while name in taken:
        copies += 1
        name = f"{slug(wanted)}-{copies}"
    return name


def _words(row: tuple[str, list[Entry]]) -> int:
    label, entries = row
    parts = [label, *(part for entry in entries for part in (entry.text, entry.verdict or "", *entry.notes))]
    return len(" ".join(parts).split())
