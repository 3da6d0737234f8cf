"""Fallbacks for the functions that an analysis's view lacks. They use only what the spec declares."""

from collections.abc import Callable, Iterator

from auditfolio.findings import Finding
from auditfolio.site_builder.components.badges import is_problem, metric_in_words
from auditfolio.site_builder.components.claims import Claim
from auditfolio.site_builder.components.sketches import Sketch, among, by_model, peers
from auditfolio.site_builder.components.tables import Entry, Table, entry
from auditfolio.site_builder.components.weights import HARM, INVALIDATING
from auditfolio.site_builder.results import Results
from auditfolio.site_builder.text.numbers import (
    CHANGE,
    COUNT,
    DECIMAL,
    PERCENT,
    RATIO,
    Style,
    capitalised,
    counted,
)
from auditfolio.site_builder.text.words import Words
from auditfolio.specs.registry import ANALYSES, metric_of
from auditfolio.specs.spec import Unit

STYLES = {
    Unit.SHARE: PERCENT,
    Unit.SHARE_CHANGE: CHANGE,
    Unit.RATIO: RATIO,
    Unit.COUNT: COUNT,
}
NOT_INSTALLED = (
    "The package that made these findings is not installed, so this site cannot tell which of their "
    "verdicts are problems."
)


def style_of(finding: Finding, words: Words) -> Style:
    """Return the number format for the unit of the finding's metric, or DECIMAL if either is unknown."""
    metric = metric_of(finding.analysis, finding.metric)
    styles = STYLES | {
        Unit.OUTPUT: words.output,
        Unit.OUTPUT_CHANGE: words.change,
        Unit.ERROR_CHANGE: words.change,
    }
    return styles.get(metric.unit, DECIMAL) if metric else DECIMAL


def _subject(finding: Finding, words: Words) -> str:
    """Return what a finding measures: its metric, feature, group, position and case, joined by commas."""
    parts = [
        metric_in_words(finding.metric),
        finding.feature and words.label(finding.feature),
        finding.group and words.group(finding.feature, finding.group),
        finding.at is not None and f"at {words.value(finding.feature, finding.at, unit=False)}",
        finding.row and words.name(finding.row),
    ]
    return ", ".join(part for part in parts if part)


def describe(finding: Finding, words: Words) -> str:
    """Return a generic sentence with the finding's model, subject, figure and verdict, if it has one.

    A figure that is missing, but not withheld, reads "not known".
    """
    verdict = f": {finding.verdict.replace('_', ' ')}" if finding.verdict else ""
    figure = (
        style_of(finding, words).full(finding)
        if finding.value is not None or finding.withheld
        else "not known"
    )
    return f"For {words.model(finding.model)}, the {_subject(finding, words)} is {figure}{verdict}."


def answer(results: Results) -> str:
    """Describe the first problem, or else the first finding, and count the other findings.

    An analysis that is not installed gives NOT_INSTALLED, and one without findings a sentence that says so. A
    finding's own `text` is used if it has one.
    """
    if results.analysis not in ANALYSES:
        return NOT_INSTALLED
    first = next(filter(is_problem, results.findings), next(iter(results.findings), None))
    if first is None:
        return "There are no findings."
    others = len(results.findings) - 1
    text = first.text or describe(first, results.words)
    return text + (f" The table has {counted(others, 'more finding')}." if others else "")


def problems(results: Results, sentence: Callable[[Finding], str]) -> Iterator[Claim]:
    """Yield a claim for each problem, with the text that `sentence` gives for its finding.

    If the analysis is not installed and any finding has a verdict, a NOT_INSTALLED claim comes first.
    """
    if results.analysis not in ANALYSES and any(finding.verdict for finding in results.findings):
        yield Claim("", NOT_INSTALLED, weight=HARM)
    for finding in results.problems:
        yield claim_of(finding, results, sentence)


def claim_of(problem: Finding, results: Results, sentence: Callable[[Finding], str]) -> Claim:
    """Return an untitled claim of the problem, with a table of that one finding as its exhibit.

    It ranks as a harm, or as INVALIDATING if its metric makes the other findings moot.
    """
    metric = metric_of(problem.analysis, problem.metric)
    weight = INVALIDATING if metric and metric.comes_first else HARM
    table = findings_table(results, [problem])
    name = f"{results.words.model(problem.model)} {_subject(problem, results.words)}"
    return Claim("", sentence(problem), [problem], {name: table}, weight)


def sketch(finding: Finding, results: Results) -> Sketch | None:
    """Return a bar for each model's value of this finding, or None if no model has one."""
    subject = _subject(finding, results.words)
    caption = capitalised(subject) + among(finding, results)
    return by_model(caption, style_of(finding, results.words), peers(finding, results), results)


def findings_table(results: Results, findings: list[Finding] | None = None) -> Table:
    """Return a table with a row for each of these findings, or for all if `findings` is None or empty.

    Its three columns give what is measured, the model and the figure.
    """
    words = results.words

    def row(finding: Finding) -> tuple[str, list[Entry]]:
        style = style_of(finding, words)
        label = _subject(finding, words) + (f", in{style.unit}" if style.unit else "")
        return label, [Entry(words.model(finding.model)), entry(finding, style)]

    return Table(["Measure", "Of", "Figure"], list(map(row, findings or results.findings)))
