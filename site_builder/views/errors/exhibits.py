"""The estimates and checks of one causal question. Each function takes one of its findings as `first`."""

from auditfolio.findings import Finding
from auditfolio.site_builder.charts.dot_plot import dots
from auditfolio.site_builder.charts.figure import Chart
from auditfolio.site_builder.components.tables import Entry, Table, entry, side_by_side
from auditfolio.site_builder.results import Results, grouped
from auditfolio.site_builder.text.numbers import PERCENT, WITHHELD, listed
from auditfolio.site_builder.text.words import Words
from auditfolio.site_builder.views.errors.sentences import REFUTERS, cause, error, population
from auditfolio.specs.analyses.errors import (
    HEADLINES,
    NOT_RUN,
    OBSERVED,
    REFUTER,
    RESCORED,
    CausalQuestion,
    Effect,
)


def estimates(results: Results, first: Finding[CausalQuestion]) -> Chart | Table:
    """Return a plot of the effects on both errors and the second estimate, or a table if none has a value.

    The kind of error that `first` is about comes first.
    """
    words = results.words
    found = results.find(*HEADLINES, OBSERVED, question=first.detail.question)
    found.sort(key=lambda finding: (error(finding) != error(first), finding.metric == OBSERVED.name))

    def label(finding: Finding[CausalQuestion]) -> str:
        return error(finding).capitalize() + (", second method" if finding.metric == OBSERVED.name else "")

    title = f"How the errors change after {cause(first, words)} (average treatment effect, ATE)"
    measure = "mean error" if words.is_amount else "error rate"
    x_title = f"change in the {measure}, in {words.change_unit}, with 95% CI"
    chart = dots(results, found, label, words.change, title, x_title)
    return chart or side_by_side(results, found, label, words.change, "Error")


def _estimation_method(detail: Effect, words: Words) -> str:
    """Return a predicate that says how the effect was estimated.

    Rows were rescored after changing the feature and its named descendants, or the feature alone. Or else
    similar rows were compared, adjusted for the named columns or for nothing.
    """
    descendants, adjusted = (listed(map(words.label, names)) for names in (detail.redrawn, detail.adjusted))
    if descendants:
        return f"comes from rescoring each row after changing the feature and what it causes ({descendants})"
    if detail.rescored:
        return "comes from rescoring each row after changing only that feature"
    if adjusted:
        return f"comes from comparing similar rows, adjusted for {adjusted}"
    return "comes from comparing the rows as they are, since there is nothing to adjust for"


def _all_figures(results: Results, first: Finding[CausalQuestion]) -> list[Finding]:
    """Return the estimates, refutations and sensitivity checks for the error that was asked about.

    Checks that did not run are left out.
    """
    own = [metric for metric, (kind, _) in first.detail.effects.items() if kind == first.detail.kind]
    figures = results.find(
        *own, OBSERVED.name, REFUTER.name, "robustness_value", RESCORED.name, question=first.detail.question
    )
    return [finding for finding in figures if finding.verdict != NOT_RUN.name]


def estimands(results: Results, first: Finding[CausalQuestion]) -> list[str]:
    """Return sentences on how each model's effect and second estimate were obtained.

    Models with the same method share an entry, which notes the most rows left out for lack of overlap.
    """
    words = results.words
    found = [
        finding
        for finding in _all_figures(results, first)
        if isinstance(finding.detail, Effect) and finding.metric != RESCORED.name
    ]

    def method(finding: Finding) -> str:
        which = "second estimate" if finding.metric == OBSERVED.name else "estimate"
        return f"the {which} {_estimation_method(finding.detail, words)}"

    lines = []
    for how, group in grouped(found, method).items():
        dropped = max(finding.detail.without_overlap for finding in group)
        left_out = f" Rows left out for lack of overlap: up to {dropped:,}." if dropped else ""
        lines.append(f"For {words.models(finding.model for finding in group)}, {how}.{left_out}")
    return lines


def checks(results: Results, first: Finding[CausalQuestion]) -> Table:
    """Return a table of the estimates, refutations and sensitivity checks.

    A column is a model. Only the error that was asked about is covered, and checks that did not run are left
    out.
    """
    change = results.words.change

    def label(finding: Finding[CausalQuestion]) -> str:
        if finding.metric == "robustness_value":
            return "Robustness value of the estimate from similar rows"
        if finding.metric == REFUTER.name:
            return f"Refuter: {REFUTERS[str(finding.at)]}"
        if finding.metric == RESCORED.name:
            return f"Rescored, as if {results.words.target} stayed as it was"
        rescored = isinstance(finding.detail, Effect) and finding.detail.rescored
        how = "Rescored" if rescored else "From similar rows"
        return f"{how}, among {population(finding, results.words)}"

    def show(finding: Finding[CausalQuestion]) -> Entry:
        if finding.metric not in (REFUTER.name, "robustness_value"):
            return entry(finding, change)
        if finding.withheld:
            return Entry(WITHHELD, finding=finding)
        shown = change.number(finding.value) if finding.at else PERCENT.number(finding.value, 0)
        return Entry(shown, finding=finding)

    corner = f"Effect on {error(first)}, in {results.words.change_unit}"
    return side_by_side(results, _all_figures(results, first), label, show, corner)
