"""Findings as a table with a column for each model."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from auditfolio.findings import Finding
from auditfolio.site_builder.numbers import RATIO, Style, set_aside
from auditfolio.site_builder.results import Results, grouped

Label = Callable[[Finding], str]


@dataclass(frozen=True)
class Entry:
    text: str
    notes: tuple[str, ...] = ()
    verdict: str | None = None


NOT_TESTED = Entry("", verdict="not_tested")


@dataclass(frozen=True)
class Table:
    header: list[str]
    rows: list[tuple[str, list[Entry]]]
    # The analysis whose page a row's label leads to.
    links: dict[str, str] = field(default_factory=dict)


def ratio_of(gap: Finding) -> Finding:
    return Finding(
        metric="ratio", value=gap.detail["ratio"], low=gap.detail["ratio_low"], high=gap.detail["ratio_high"]
    )


def entry(finding: Finding, style: Style) -> Entry:
    """Bounds show as a range, and a gap between groups with its ratio."""
    text, notes = style.value(finding), [style.interval(finding)]
    if "upper" in finding.detail:
        text = style.between([finding.value or 0, finding.detail["upper"]], style.places(finding))
        notes = [f"limits {notes[0]}"]
    if finding.detail.get("ratio") is not None:
        ratio = ratio_of(finding)
        star = "*" if finding.detail["ratio_of_complements"] else ""
        notes.append(f"ratio{star} {RATIO.value(ratio)} ({RATIO.interval(ratio)})")
    if "direction" in finding.detail:
        notes.append(f"{finding.detail['direction']} than the reference")
    notes.append(set_aside(finding))
    notes.append("" if finding.n is None else f"n = {finding.n:,}")
    return Entry(text, tuple(filter(None, notes)), finding.verdict)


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
