"""The charts, pictures and tables of one page: their names, downloads and anchors, and how much fits."""

import hashlib
import math
from collections.abc import Container, Iterable, Mapping
from dataclasses import dataclass, field, replace
from operator import attrgetter
from pathlib import PurePosixPath

from auditfolio.findings import ADDRESS, Finding
from auditfolio.results.artifacts import slug
from auditfolio.site_builder.charts.figure import Chart
from auditfolio.site_builder.components.passages import Passages
from auditfolio.site_builder.components.pictures import Gallery
from auditfolio.site_builder.components.tables import Entry, Table
from auditfolio.site_builder.components.tidy import tidy
from auditfolio.site_builder.text.glossary import Term
from auditfolio.site_builder.text.words import Words

# Word limits for tables. With its sentences and its method, a result page then stays under 5,000 words.
TABLES_A_PAGE = 2250
LONGEST_TABLE = 900
# A chart already shows its numbers, so only a short table is repeated under it.
LONGEST_UNDER_A_CHART = 300


_address = attrgetter(*ADDRESS)
Address = tuple[object, ...]


def address_of(finding: Finding) -> Address:
    """Return the fields that identify a finding, its model among them."""
    return _address(finding)


@dataclass(frozen=True)
class Exhibit:
    """A table as a page shows it, with its download and the anchors that it must carry."""

    name: str
    # The address of its CSV, from the page.
    download: str
    # The rows that fit on the page, and how many do not.
    shown: Table
    left_out: int
    # The HTML ids of the findings that only its chart or its download has.
    anchors: list[str]
    # The HTML id of each shown cell that a link leads to, by (row, column) from 0.
    cell_anchors: dict[tuple[int, int], str]


@dataclass
class Exhibits:
    """Collects one page's exhibits by unique name. `room` is the number of words left for its tables."""

    page: PurePosixPath
    room: float = math.inf
    # The findings that other pages link to.
    sought: Container[Address] = ()
    # The words of each domain by its name, and those of the page's own domain and class, if it has one.
    domains: Mapping[str | None, Words] = field(default_factory=dict)
    words: Words | None = None
    charts: dict[str, Chart] = field(default_factory=dict)
    tables: dict[str, Table] = field(default_factory=dict)
    galleries: dict[str, Gallery] = field(default_factory=dict)
    passages: dict[str, Passages] = field(default_factory=dict)
    # The HTML id of the first place that shows each sought finding.
    anchors: dict[Address, str] = field(default_factory=dict)
    # The terms that the page has defined.
    terms: set[Term] = field(default_factory=set)
    files: dict[str, bytes] = field(default_factory=dict)

    def add_chart(self, name: str, chart: Chart, needs_table: bool, offers_table: bool = True) -> Exhibit:
        """Register a chart, its table and its CSV under a unique form of `name`.

        The table's rows are shown only if `needs_table`, or if `offers_table` and it is short and takes at
        most half of `room`. Shown rows are cut to the room that is left, and use it up. The download has them
        all.
        """
        whole = sum(map(_word_count, chart.table.rows))
        fits = needs_table or (offers_table and whole <= min(LONGEST_UNDER_A_CHART, self.room / 2))
        shown = self._fitted(chart.table) if fits else replace(chart.table, rows=[])
        exhibit = self._add(name, replace(chart.table, measure=chart.table.measure or chart.title), shown)
        self.charts[exhibit.name] = chart
        return exhibit

    def add_gallery(self, wanted: str, gallery: Gallery) -> str:
        """Register a gallery, and return its unique name."""
        name = _unique_name(wanted, self.galleries)
        self.galleries[name] = gallery
        return name

    def add_passages(self, wanted: str, passages: Passages) -> str:
        """Register shaded texts, and return their unique name."""
        name = _unique_name(wanted, self.passages)
        self.passages[name] = passages
        return name

    def add_table(self, table: Table, name: str = "") -> Exhibit:
        """Register a table and its CSV, and return it cut to `room`, which the shown rows use up.

        It is named after `name`, or else the table's own name, or else its first heading.
        """
        return self._add(name or table.name or table.header[0], table, self._fitted(table))

    def add_anchor(self, finding: Finding) -> str:
        """Record and return the HTML id for this finding's place, or "" if the finding already has one."""
        address = address_of(finding)
        if address in self.anchors:
            return ""
        self.anchors[address] = f"evidence-{hashlib.sha256(repr(address).encode()).hexdigest()[:8]}"
        return self.anchors[address]

    def add_terms(self, terms: Iterable[Term]) -> list[Term]:
        """Return those of the terms that the page has not defined yet, and count them as defined.

        They keep their order, without repeats.
        """
        new = [term for term in dict.fromkeys(terms) if term not in self.terms]
        self.terms.update(new)
        return new

    def _add(self, wanted: str, table: Table, shown: Table) -> Exhibit:
        """Register the full table and its CSV under a unique name, and return the exhibit that shows `shown`.

        Each sought finding without an anchor gets one: on its cell if that is shown, and otherwise on the
        exhibit.
        """
        name = _unique_name(wanted, self.tables)
        self.tables[name] = table
        stem = "-".join(map(slug, self.page.with_suffix("").parts[-2:]))
        download = f"csv/{stem}-{name}.csv"
        self.files[str(self.page.parent / download)] = tidy(table, self.domains, self.words)
        cell_anchors = self._new_anchors(shown)
        anchors = list(self._new_anchors(table).values())
        return Exhibit(name, download, shown, len(table.rows) - len(shown.rows), anchors, cell_anchors)

    def _new_anchors(self, table: Table) -> dict[tuple[int, int], str]:
        """Give an anchor to each sought finding in the table that has none, and return them by cell."""
        if not self.sought:
            return {}
        return {
            (row, column): anchor
            for row, (_, entries) in enumerate(table.rows)
            for column, entry in enumerate(entries)
            if entry.source and address_of(entry.source) in self.sought
            if (anchor := self.add_anchor(entry.source))
        }

    def _fitted(self, table: Table) -> Table:
        """Return a table of the rows that fit, and deduct their words from `room`.

        Rows with a problem are taken first, and it stops at the first row that does not fit, so none may be
        left. The rows keep their order, and one table gets at most LONGEST_TABLE words. With unlimited room,
        nothing is cut.
        """
        if self.room == math.inf:
            return table
        room = min(LONGEST_TABLE, self.room)
        kept = set()
        problems_first = sorted(
            enumerate(table.rows), key=lambda item: not any(cell.problems for cell in item[1][1])
        )
        for index, row in problems_first:
            size = _word_count(row)
            if size > room:
                break
            room -= size
            self.room -= size
            kept.add(index)
        return replace(table, rows=[row for index, row in enumerate(table.rows) if index in kept])


def _unique_name(wanted: str, taken: Container[str]) -> str:
    """Return the slug of `wanted`, with "-2", "-3" and so on if it is taken."""
    name = slug(wanted)
    copies = 1
    while name in taken:
        copies += 1
        name = f"{slug(wanted)}-{copies}"
    return name


def _word_count(row: tuple[str, list[Entry]]) -> int:
    """Return the number of words in a row's label and in its cells' texts, verdicts and notes."""
    label, entries = row
    parts = [label, *(part for entry in entries for part in (entry.text, entry.verdict or "", *entry.notes))]
    return len(" ".join(parts).split())
