"""Findings as a table with a column for each model."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from auditfolio.findings import Finding
from auditfolio.results.artifacts import Person
from auditfolio.site_builder.components.badges import Badge, badge, status_badge
from auditfolio.site_builder.results import Results, grouped
from auditfolio.site_builder.text.numbers import Style, set_aside
from auditfolio.site_builder.text.words import Words

Label = Callable[[Finding], str]


@dataclass(frozen=True)
class Entry:
    text: str
    notes: tuple[str, ...] = ()
    verdict: Badge | None = None
    # Problems beside the one that the cell is about.
    others: tuple[Badge, ...] = ()
    # What the text shows, for the download.
    finding: Finding | None = field(default=None, compare=False)

    @property
    def problems(self) -> list[Badge]:
        return [item for item in (self.verdict, *self.others) if item and item.tone == "problem"]


NOT_TESTED = Entry("", verdict=status_badge("not_tested"))


@dataclass(frozen=True)
class Table:
    header: list[str]
    rows: list[tuple[str, list[Entry]]]
    # The analysis whose page a row's label leads to.
    links: dict[str, str] = field(default_factory=dict)
    # Its download has the page's own columns, and leaves out the badges.
    keeps_shape: bool = False


def entry(finding: Finding, style: Style, *remarks: str) -> Entry:
    """A figure with its interval, then `remarks`, its rows and its badge. Bounds show as a range."""
    text, notes = style.value(finding), [style.interval(finding)]
    if finding.upper is not None:
        text = style.between([finding.figure, finding.upper], style.places(finding))
        notes = [f"limits {notes[0]}" if notes[0] else ""]
    notes += remarks
    if finding.direction:
        notes.append(f"{finding.direction} than the reference")
    notes.append(set_aside(finding))
    notes.append("" if finding.n is None else f"n = {finding.n:,}")
    return Entry(text, tuple(filter(None, notes)), badge(finding), finding=finding)


def labeller(results: Results, by: str | Label) -> Label:
    words = results.words
    known: dict[str, Label] = {
        "feature": lambda finding: words.label(finding.feature),
        "group": lambda finding: words.group(finding.feature, finding.group),
        "at": lambda finding: words.value(finding.feature, finding.at, unit=False),
    }
    return known[by] if isinstance(by, str) else by


def pivot(
    results: Results, findings: Iterable[Finding], by: str | Label
) -> dict[str, dict[str | None, Finding]]:
    """Row label, then model. Two things that share a label keep a row each."""
    rows: dict[str, dict[str | None, Finding]] = {}
    for label, group in grouped(findings, labeller(results, by)).items():
        for model, repeats in grouped(group, lambda finding: finding.model).items():
            for number, finding in enumerate(repeats):
                rows.setdefault(f"{label} ({number + 1})" if number else label, {})[model] = finding
    return rows


def side_by_side(
    results: Results,
    findings: Iterable[Finding],
    by: str | Label,
    style: Style | Callable[[Finding], Entry],
    corner: str = "",
) -> Table:
    def show(finding: Finding | None) -> Entry:
        if finding is None:
            return Entry("–")
        return entry(finding, style) if isinstance(style, Style) else style(finding)

    rows = pivot(results, findings, by)
    return Table(
        [
            corner or (by.capitalize() if isinstance(by, str) else "Measure"),
            *(card.label for card in results.models),
        ],
        [(label, [show(row.get(card.name)) for card in results.models]) for label, row in rows.items()],
    )


def case_values(words: Words, person: Person) -> Table:
    return Table(
        ["Feature", "Value"],
        [(words.label(name), [Entry(words.value(name, cell))]) for name, cell in person.values.items()],
    )


def for_model(table: Table, label: str) -> Table:
    """One model's column of a table that has all."""
    if label not in table.header[1:]:
        return Table(table.header, [])
    place = table.header.index(label, 1) - 1
    return Table(
        [table.header[0], label], [(name, [entries[place]]) for name, entries in table.rows], table.links
    )
