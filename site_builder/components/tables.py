"""Tables of findings, usually with a column for each model."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from auditfolio.findings import Finding
from auditfolio.results.artifacts import Person
from auditfolio.site_builder.components.badges import Badge, badge, status_badge
from auditfolio.site_builder.results import Results, grouped
from auditfolio.site_builder.text.numbers import WITHHELD, Style, set_aside
from auditfolio.site_builder.text.words import Words

Label = Callable[[Finding], str]


@dataclass(frozen=True)
class Entry:
    """One cell of a table: its text, the notes under it, and its badges."""

    text: str
    notes: tuple[str, ...] = ()
    verdict: Badge | None = None
    # Problems beside the one that the cell is about.
    others: tuple[Badge, ...] = ()
    # What the text shows, for the download.
    finding: Finding | None = field(default=None, compare=False)
    # The address of its evidence, from the page that shows it.
    link: str = ""

    @property
    def page_text(self) -> str:
        """The text as a page prints it, where a withheld figure also gives the reason."""
        return f"{WITHHELD} for privacy" if self.text == WITHHELD else self.text

    @property
    def source(self) -> Finding | None:
        """The finding that the cell shows, or else the one behind its badge."""
        return self.finding or (self.verdict.finding if self.verdict else None)

    @property
    def problems(self) -> list[Badge]:
        """The cell's badges that show a problem."""
        return [item for item in (self.verdict, *self.others) if item and item.tone == "problem"]


NOT_TESTED = Entry("", verdict=status_badge("not_tested"))


@dataclass(frozen=True)
class Table:
    """A header, and rows of (label, cells). The header's first item heads the column of labels."""

    header: list[str]
    rows: list[tuple[str, list[Entry]]]
    # The analysis whose page a row's label leads to.
    links: dict[str, str] = field(default_factory=dict)
    # Its download has the page's own columns, and leaves out the badges.
    keeps_shape: bool = False
    # The name that embeds and its download use. By default it is the first heading.
    name: str = ""
    # The label of the model that a row is about, by the row's label. Choosing a model hides the others' rows.
    row_models: dict[str, str] = field(default_factory=dict)
    # For the download of cells without a finding: the name of their model, and the unit of a bare number.
    model: str | None = None
    unit: str = ""
    # Also for the download: what such cells measure, and the variable whose values head the columns, if any.
    measure: str = ""
    column_variable: str = ""
    # A footnote, which is printed under the table.
    note: str = ""


def entry(finding: Finding, style: Style, *remarks: str) -> Entry:
    """Return a cell with the finding's value and badge, and its interval, `remarks` and n as notes.

    A finding that gives lower and upper bounds shows as a range. The notes also give any direction and any
    rows set aside.
    """
    text = style.value(finding)
    notes = [style.interval(finding)]
    if finding.upper is not None:
        text = style.between([finding.figure, finding.upper], style.decimals(finding))
        notes = [f"limits {notes[0]}" if notes[0] else ""]
    notes += remarks
    if finding.direction:
        notes.append(f"{finding.direction} than the reference")
    notes.append(set_aside(finding))
    notes.append("" if finding.n is None else f"n = {finding.n:,}")
    return Entry(text, tuple(filter(None, notes)), badge(finding), finding=finding)


def labeller(results: Results, by: str | Label) -> Label:
    """Return the function that labels a finding's row. `by` is one, or "feature", "group" or "at"."""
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
    """Return the findings by row label and then by model. A repeated label gets a number, as in "age (2)".

    A label is repeated only if one model has several findings with it. Labels are in order of first
    appearance, and each is followed by its repeats.
    """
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
    """Return a table with a row for each label (see `labeller`) and a column for each model.

    `style` is a number format, or a function that makes a cell. `corner` heads the column of labels, and
    defaults to `by` capitalised, or to "Measure" if `by` is a function. Rows are in order of first
    appearance. Only models with results get a column, and a cell without a finding is a dash.
    """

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
    """Return a table of an explained case's feature values."""
    return Table(
        ["Feature", "Value"],
        [(words.label(name), [Entry(words.value(name, cell))]) for name, cell in person.values.items()],
    )


def for_model(table: Table, label: str) -> Table:
    """Return a new table with only the column of this model's label, or without rows if there is none.

    The row labels are kept, and their `links`. A table without that column keeps only its whole header. Other
    settings, such as `name` and `unit`, are dropped.
    """
    if label not in table.header[1:]:
        return Table(table.header, [])
    index = table.header.index(label, 1) - 1
    return Table(
        [table.header[0], label], [(name, [entries[index]]) for name, entries in table.rows], table.links
    )
