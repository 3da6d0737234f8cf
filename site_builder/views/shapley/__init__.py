"""The view of Shapley values: each feature's contribution to a prediction."""

from collections.abc import Iterator

from auditfolio.findings import Finding
from auditfolio.site_builder.charts.dot_plot import MAX_LABELLED, dots
from auditfolio.site_builder.charts.figure import Chart
from auditfolio.site_builder.components.claims import Claim
from auditfolio.site_builder.components.leaders import leader_of
from auditfolio.site_builder.results import Results, ranked
from auditfolio.site_builder.text.numbers import Style
from auditfolio.site_builder.text.words import Words
from auditfolio.site_builder.views.shapley.by_value import omissions, summary
from auditfolio.site_builder.views.shapley.case import (
    balance,
    decisions,
    of_pick,
    reasons,
    starting_point,
    waterfall,
)
from auditfolio.site_builder.views.shapley.phrases import (
    decision_phrase,
    fact,
    has_decisions,
    labelled,
    moves,
    output_of,
)

__all__ = [
    "balance",
    "claims",
    "decisions",
    "describe",
    "fact",
    "has_decisions",
    "labelled",
    "of_pick",
    "omissions",
    "reasons",
    "starting_point",
    "summary",
    "waterfall",
]

# The most features in the chart of importance.
FEATURES = 12


def describe(finding: Finding, words: Words) -> str:
    """Return a sentence on a feature's mean Shapley value, or on a case's base, prediction or contribution.

    The mean is absolute over all rows, or signed at one value of the feature. A prediction comes with its
    decision, if the model makes one. A negligible contribution "hardly changes" the output, and has no
    figure.
    """
    model = words.model(finding.model)
    if finding.metric == "mean_absolute":
        return (
            f"For {model}, {words.quoted(finding.feature)} changes the {words.quantity} by "
            f"{words.size.full(finding)} on average, up or down."
        )
    if finding.metric == "mean_contribution":
        state = words.state(finding.feature, finding.detail.state)
        return (
            f"Where {words.quoted(finding.feature)} is {state}, its mean Shapley value for {model} is "
            f"{words.change.full(finding)}."
        )
    who = words.name(finding.row)
    if finding.metric == "base":
        return (
            f"For {who}, the Shapley values of {model} start from an average {words.quantity} of "
            f"{words.output.value(finding)}{words.output.unit}."
        )
    if finding.metric == "prediction":
        decision = f", and so {decision_phrase(words, finding)}" if has_decisions(words) else ""
        return f"For {who}, {model} gives a {words.quantity} of {output_of(words, finding)}{decision}."
    return f"For {who}, {fact(words, finding)} {moves(words, finding)}, according to {model}."


def claims(results: Results) -> Iterator[Claim]:
    """Yield one claim: the feature with the largest mean absolute Shapley value for the most models.

    It quotes the model with the largest value, and notes models that differ or else a close second. If no
    value is clearly above zero, it says that no feature clearly has an effect.
    """
    words = results.words
    leader = leader_of(results.find("mean_absolute"), words.scale)
    exhibits = {"overall": _importance_chart(results, leader.feature if leader else None)}
    if leader is None:
        title = f"No feature clearly affects the {words.noun}."
        yield Claim(title, "No feature's mean absolute Shapley value is clearly above zero.", (), exhibits)
        return
    quoted = leader.findings[0]
    style = _importance_style(results)
    title = leader.title(words, f"are influenced most by {words.quoted(leader.feature)}")
    opening = f"For {words.model(quoted.model)}, it" if len(words.domain.models) > 1 else "This feature"
    text = (
        f"{opening} changes the {words.quantity} by {style.value(quoted)}{style.unit} on average, "
        f"up or down (mean absolute Shapley value). {leader.exceptions(words)}"
    )
    yield Claim(title, text.strip(), leader.findings, exhibits)


def _importance_style(results: Results) -> Style:
    """Return the format of the mean absolute Shapley values, with the same decimals for all of them."""
    return results.words.size.common_to(ranked(results.find("mean_absolute"))[:MAX_LABELLED])


def _importance_chart(results: Results, first: str | None) -> Chart | None:
    """Return a dot plot of the mean absolute Shapley values, or None if there are none to draw.

    The feature `first` is at the top, and the others follow from the largest down. It draws up to FEATURES
    features, and fewer if there are many models.
    """
    words = results.words
    found = sorted(ranked(results.find("mean_absolute")), key=lambda finding: finding.feature != first)
    return dots(
        results,
        found,
        "feature",
        _importance_style(results),
        f"How much each feature changes the {words.quantity}, on average",
        f"mean absolute Shapley value, in {words.change_unit}, with 95% CI",
        most=max(1, min(FEATURES, MAX_LABELLED // len(results.models))),
    )
