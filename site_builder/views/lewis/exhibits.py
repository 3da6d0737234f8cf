"""The charts and tables of LEWIS scores."""

from dataclasses import replace

from auditfolio.findings import Finding
from auditfolio.results.artifacts import Person
from auditfolio.site_builder.charts.dot_plot import dots
from auditfolio.site_builder.charts.figure import Chart
from auditfolio.site_builder.components.badges import badge
from auditfolio.site_builder.components.tables import Entry, Table, side_by_side
from auditfolio.site_builder.memory import remembered
from auditfolio.site_builder.results import ANY, Results, grouped, ranked
from auditfolio.site_builder.text.numbers import PERCENT, listed
from auditfolio.site_builder.views.lewis.sentences import (
    BOTH,
    contrasted_values,
    flip_probability,
    is_vague,
)
from auditfolio.specs.analyses.fairness import CAUSAL_DISCRIMINATION
from auditfolio.specs.analyses.lewis import Contrast

# The features shown within groups. All of them would make a page too long to read.
WITHIN_GROUPS = 3
# The features that a plot draws. Its table has them all.
MOST_PLOTTED = 8


def overall(results: Results, metric: str = BOTH) -> list[Finding]:
    """Return the metric's scores over all rows, with the highest-scoring feature first."""
    return ranked(results.find(metric, group=None, row=None))


def scores(results: Results, metric: str, first: str | None = None) -> Chart | Table:
    """Return a plot of the metric's scores with the feature `first` on top, or a table if none is known.

    The plot draws at most MOST_PLOTTED features, and its own table has them all. Only overall scores are
    shown, and not those of groups or cases. `metric` is BOTH, "necessity" or "sufficiency".
    """
    words = results.words
    found = sorted(overall(results, metric), key=lambda finding: finding.feature != first)
    title = {
        BOTH: f"The share of {words.rows} whose decision flips when one feature changes",
        "necessity": (
            f"Of the {words.rows} that get {words.favourable} with the favoured value, the share that would "
            "lose it with the other value"
        ),
        "sufficiency": (
            f"Of the {words.rows} that get {words.unfavourable} with the other value, the share that would "
            f"get {words.favourable} with the favoured value"
        ),
    }[metric]
    x_title = f"probability of {metric.replace('_', ' ')}"
    chart = dots(results, found, "feature", PERCENT, title + _key(results, found), x_title, most=MOST_PLOTTED)
    return chart or side_by_side(results, found, "feature", PERCENT)


def _key(results: Results, found: list[Finding]) -> str:
    """Return sentences to append to the title of a plot of these scores, or "".

    They explain thick bars, if there are any, and why a feature's share differs from its flip test's.
    """
    plotted = list(dict.fromkeys(item.feature for item in found if item.value is not None))[:MOST_PLOTTED]
    drawn = [item for item in found if item.feature in plotted and item.value is not None]
    key = ""
    if any(item.upper not in (None, item.value) for item in drawn):
        key = ". For some features we can give only a range, shown as a thick bar. Thin lines are 95% CIs"
    fairness = results.siblings.get("fairness")
    flipped = {use.feature for use in fairness.find(CAUSAL_DISCRIMINATION, value=ANY)} if fairness else set()
    if any(item.feature in flipped and item.detail.redrawn for item in drawn):
        key += ". Unlike in the fairness tests, knock-on effects on other features count too"
    return key


def methods(results: Results) -> list[str]:
    """Return a sentence for each way in which scores were estimated, with its features.

    A score is estimated from similar rows, bounded or exact. Only overall scores with a contrast count, and a
    feature can be in several sentences if its models differ.
    """

    def method(finding: Finding[Contrast]) -> str:
        if not finding.detail.rescored:
            return "Estimated from similar rows"
        return (
            "Bounded, with knock-on effects" if finding.detail.redrawn else "Exact, with no knock-on effects"
        )

    found = [finding for finding in overall(results) if isinstance(finding.detail, Contrast)]
    return [
        f"{how}: {listed(dict.fromkeys(results.words.label(finding.feature) for finding in group))}."
        for how, group in grouped(found, method).items()
    ]


def contrasts(results: Results) -> Table:
    """Return a table of each feature's favoured and other value. Models that agree share a row.

    A range is noted with the value that rows were set to. A score with no contrast shows its badge instead.
    """
    words = results.words

    def cells(finding: Finding) -> tuple[Entry, Entry]:
        detail = finding.detail
        if not isinstance(detail, Contrast):
            return Entry("–", verdict=badge(finding)), Entry("–")
        better, worse = contrasted_values(finding, words)
        if not detail.set_to or (detail.better.value is not None and detail.worse.value is not None):
            return Entry(better), Entry(worse)
        notes = [(f"set to {words.value(finding.feature, cell, unit=False)}",) for cell in detail.set_to]
        return Entry(better, notes[0]), Entry(worse, notes[1])

    rows = []
    for feature, found in grouped(overall(results), lambda finding: finding.feature).items():
        for shared, group in grouped(found, cells).items():
            whose = "" if len(group) == len(found) else f" ({words.models(item.model for item in group)})"
            rows.append((words.label(feature) + whose, list(shared)))
    return Table(["Feature", "Favoured value", "Other value"], rows)


def by_group(results: Results) -> dict[str, Table]:
    """Return a table of the leading features' scores by group, keyed by each sensitive attribute's label.

    Each has at most WITHIN_GROUPS features, in their overall order. Scores with no value are left out.
    """
    words = results.words
    scored = [item for item in results.find(BOTH, row=None) if item.group and item.value is not None]
    leading = [finding.feature for finding in overall(results)]

    def shown(group: list[Finding]) -> list[Finding]:
        by_feature = grouped(group, lambda finding: finding.feature)
        return [
            item
            for name in sorted(by_feature, key=leading.index)[:WITHIN_GROUPS]
            for item in by_feature[name]
        ]

    def label(finding: Finding) -> str:
        return (
            f"{words.label(finding.feature)}, among “{words.group(finding.detail.attribute, finding.group)}”"
        )

    return {
        words.label(attribute): side_by_side(results, shown(group), label, PERCENT, "Feature and group")
        for attribute, group in grouped(scored, lambda finding: finding.detail.attribute).items()
    }


@remembered
def _sensitive_columns(results: Results) -> set[str]:
    """Return the columns within whose groups some feature was scored."""
    return {finding.detail.attribute for finding in results.find(BOTH, attribute=ANY)}


def personal(results: Results, person: Person) -> Table:
    """Return a table of whether each change flips this person's decision, with sensitive columns last.

    An exact result is "flips" or "stays". Any other is a probability, or "too uncertain" if it is vague. On
    each side of that divide, the changes most likely to flip it, summed over the models, come first.
    """
    words = results.words

    def label(finding: Finding) -> str:
        start = words.value(finding.feature, finding.detail.start, unit=False)
        return f"{words.label(finding.feature)}: {start} → {words.value(finding.feature, finding.detail.to)}"

    def show(finding: Finding) -> Entry:
        if finding.low == finding.high:
            return Entry("flips" if finding.value else "stays", finding=finding)
        if is_vague(finding):
            return Entry("too uncertain", finding=finding)
        return Entry(flip_probability(finding), (f"limits {PERCENT.interval(finding)}",), finding=finding)

    found = ranked(results.find("necessity", "sufficiency", row=person.row))
    sensitive = _sensitive_columns(results)
    found.sort(key=lambda finding: finding.feature in sensitive)
    return replace(side_by_side(results, found, label, show, "Change"), name="Feature now")
