"""The view of interactions: pairs of features whose joint effect is not the sum of their own effects."""

from auditfolio.findings import Finding
from auditfolio.results.artifacts import ModelCard
from auditfolio.site_builder.charts.figure import Chart
from auditfolio.site_builder.charts.heatmap import heatmap
from auditfolio.site_builder.components.leaders import leaders
from auditfolio.site_builder.components.tables import Label
from auditfolio.site_builder.results import Results, grouped
from auditfolio.site_builder.text.words import Words
from auditfolio.specs.plots.interactions import Surface


def pair(words: Words) -> Label:
    """Return a function that labels a finding by its two features, the second of which is its `group`."""
    return lambda finding: f"{words.label(finding.feature)} with {words.label(finding.group)}"


def describe(finding: Finding, words: Words) -> str:
    return (
        f"For {words.model(finding.model)}, {words.quoted(finding.feature)} and "
        f"{words.quoted(finding.group)} together depart from the sum of their own effects by "
        f"{words.size.full(finding)}."
    )


def strongest(results: Results) -> list[Finding]:
    """Return the interaction strengths pair by pair, from the largest sum over the models down."""
    pairs = grouped(results.find("strength"), pair(results.words)).values()
    return [
        finding
        for group in sorted(pairs, key=lambda group: -sum(item.figure for item in group))
        for finding in group
    ]


def answer(results: Results) -> str:
    named = [finding.updated(feature=pair(results.words)(finding)) for finding in results.find("strength")]
    claim = "{feature} interacts most, at {size}"
    return leaders(
        named,
        results.words,
        results.words.size,
        claim,
        "no pair of the leading features is shown to interact",
    )


def surface(results: Results, card: ModelCard, drawn: Surface) -> Chart:
    """Return a heat map of one pair's two-way partial dependence. `drawn` is that pair's plot data."""
    words = results.words
    x_feature = drawn["feature"]
    y_feature = drawn["group"]
    span = words.output.between((value for line in drawn["z"] for value in line), words.terms.rough_decimals)
    title = (
        f"{card.label}: with {words.quoted(x_feature)} and {words.quoted(y_feature)} set, the average "
        f"{words.quantity} runs from {span}"
    )
    xs = [words.value(x_feature, cell, unit=False) for cell in drawn["x"]]
    ys = [words.value(y_feature, cell, unit=False) for cell in drawn["y"]]
    return heatmap(
        title, words.with_unit(x_feature), words.with_unit(y_feature), xs, ys, drawn["z"], words.output
    )
