"""The view of thresholds: how accuracy and demographic parity would change at other thresholds."""

from typing import Any, NamedTuple

from auditfolio.findings import Finding
from auditfolio.privacy_limits import ROUNDING
from auditfolio.site_builder.charts.figure import (
    Chart,
    Json,
    axis,
    figure,
    model_series,
)
from auditfolio.site_builder.charts.marks import hover_text, scaled
from auditfolio.site_builder.components.tables import Entry, Table, entry
from auditfolio.site_builder.results import ANY, Results, size
from auditfolio.site_builder.text.numbers import (
    PERCENT,
    POINTS,
    WHY_WITHHELD,
    Style,
    plain,
)
from auditfolio.site_builder.text.words import Words
from auditfolio.specs.analyses.thresholds import ACCURACY
from auditfolio.specs.plots.thresholds import AttributeCounts, ThresholdsPlot

# A threshold is a real choice if it changes the odds of a decision by at most this factor. Further out, every
# difference shrinks only because nearly all get one decision.
NEAR = 2


class Point(NamedTuple):
    """One threshold's finding. `is_current` marks the threshold that the model uses."""

    finding: Finding
    # The share of all rows that its threshold flags.
    share: float
    is_current: bool


def cut(words: Words, model: str | None, at: Any) -> str:
    """Format a threshold: as a percentage if it is a probability, or else to four significant digits."""
    return PERCENT.number(at) if words.card(model).is_probability else plain(float(f"{at:.4g}"))


def describe(finding: Finding, words: Words) -> str:
    opening = f"At a threshold of {cut(words, finding.model, finding.at)}, {words.model(finding.model)}"
    if finding.withheld:
        return f"{opening} has an accuracy that is {WHY_WITHHELD}."
    if finding.metric == "accuracy":
        return f"{opening} is right for {PERCENT.full(finding)} of {words.rows}."
    if finding.metric == "selection_rate":
        return f"{opening} gives {words.positive} to about {PERCENT.full(finding)} of {words.rows}."
    return (
        f"{opening} has a gap of roughly {POINTS.full(finding)} between the large groups of "
        f"{words.label(finding.feature)} that it flags most and least."
    )


def _points(results: Results, metric: str, **fields: Any) -> dict[str, list[Point]]:
    """Return each model's points for this metric, lowest threshold first, omitting models with none."""
    found = {}
    for card in results.models:
        plot = results.plot_of(card.name, ThresholdsPlot)
        sides = plot["all"].values()
        rows = sum(side["rows"] for side in sides)
        found[card.name] = [
            Point(finding, sum(side["flagged"][index] for side in sides) / rows, index == plot["current"])
            for index, finding in enumerate(results.find(metric, model=card.name, **fields))
        ]
    return {model: line for model, line in found.items() if line}


def _current(line: list[Point]) -> Point:
    return next(point for point in line if point.is_current)


def _parity_sentence(results: Results, **fields: Any) -> str:
    """Return a sentence on whether a nearby threshold narrows the widest difference in selection rates.

    It has no full stop, and is empty if no groups are compared.
    """
    features = dict.fromkeys(gap.feature for gap in results.find("widest_gap", **fields))
    lines = [line for name in features for line in _points(results, "widest_gap", feature=name).values()]
    if not lines:
        return ""
    line = max(lines, key=lambda line: _current(line).finding.figure)
    words = results.words
    now = _current(line)
    low, high = (now.share * odds / (now.share * odds + 1 - now.share) for odds in (1 / NEAR, NEAR))
    near = [point.finding for point in line if point.is_current or low <= point.share <= high]
    # These rest on rounded counts, so the current difference is left for the fairness page to state.
    gap = f"the decision gap by {words.label(now.finding.feature)}"
    least = f"about {POINTS.number(min(near, key=size).figure, 0)} points ({words.model(now.finding.model)})"
    if all(finding.interval[0] > 0 for finding in near):
        return f"No nearby threshold closes {gap}: the least is {least}"
    if now.finding.interval[0] > 0:
        return f"A nearby threshold could narrow {gap} to {least}"
    return f"The counts here are too rough to measure {gap}, which the fairness page tests"


def _accuracy_sentence(results: Results) -> str:
    """Return a sentence on the most accuracy that any model gains at another threshold.

    It has no full stop, and is empty if accuracy was not measured.
    """
    lines = [
        line for line in _points(results, ACCURACY.name).values() if _current(line).finding.value is not None
    ]
    if not lines:
        return f"The accuracy at the thresholds in use is {WHY_WITHHELD}" if results.find(ACCURACY) else ""
    pairs = [(_current(line).finding, max((point.finding for point in line), key=size)) for line in lines]
    now, best = max(pairs, key=lambda pair: pair[1].figure - pair[0].figure)
    before, after = (PERCENT.number(finding.figure, 0) for finding in (now, best))
    if before == after:
        return f"No other threshold gains a point of accuracy{_majority_baseline(results)}"
    model = results.words.model(now.model)
    return f"At best, accuracy rises from {before} to {after} ({model}){_majority_baseline(results)}"


def answer(results: Results) -> str:
    fairness = results.siblings.get("fairness")
    no_groups = ""
    if (fairness and fairness.has_findings) or not _accuracy_sentence(results):
        no_groups = "No two large groups can be compared at other thresholds"
    return " ".join(
        f"{part}." for part in (_accuracy_sentence(results), _parity_sentence(results) or no_groups) if part
    )


def _majority_baseline(results: Results) -> str:
    """Return a clause to append with the majority-class accuracy, or "" if that is unknown."""
    performance = results.siblings.get("performance")
    if performance and (accuracy := performance.one("accuracy", value=ANY)):
        return f"; one answer for all gets {PERCENT.number(accuracy.detail.majority, 0)}"
    return ""


def payload(results: Results) -> dict[str, Any]:
    """Return the data and labels for the page's interactive threshold tool."""
    words = results.words

    def attribute(counted: AttributeCounts) -> dict[str, Any]:
        feature = counted["feature"]
        groups = counted["groups"]
        return {
            "label": words.label(feature),
            "reference": list(groups).index(counted["reference"]),
            "groups": [counts | {"label": words.group(feature, label)} for label, counts in groups.items()],
        }

    def model(name: str) -> dict[str, Any]:
        plot = results.plot_of(name, ThresholdsPlot)
        return {
            **plot,
            "label": words.model(name),
            "cuts": [cut(words, name, at) for at in plot["cuts"]],
            "attributes": [attribute(counted) for counted in plot["attributes"]],
        }

    return {
        "models": [model(card.name) for card in results.models],
        "positive": words.positive,
        "negative": words.negative,
        "rounding": 0 if words.domain.is_confidential else ROUNDING,
        "verb": words.terms.participle.capitalize(),
    }


def gaps(results: Results, feature: str) -> Chart | None:
    """Chart the attribute's demographic parity difference at each threshold. None without data."""
    lines = _points(results, "widest_gap", feature=feature)
    return _chart(results, lines, POINTS, _parity_sentence(results, feature=feature), "rough gap, in points")


def accuracy(results: Results) -> Chart | None:
    """Return a chart of accuracy at each threshold, or None without data."""
    return _chart(
        results,
        _points(results, ACCURACY.name),
        PERCENT,
        _accuracy_sentence(results),
        "decisions that are right",
    )


def _chart(
    results: Results, lines: dict[str, list[Point]], style: Style, title: str, y_title: str
) -> Chart | None:
    """Return a chart with a line for each model, or None if there are no lines.

    The x axis is the selection rate, which puts all models' thresholds on one scale.
    """
    words = results.words
    traces = []
    rows = []
    for model, line in lines.items():
        names = [f"{words.model(model)} at {cut(words, model, point.finding.at)}" for point in line]
        cells = [entry(point.finding, style) for point in line]
        rows += [
            (name, [Entry(PERCENT.number(point.share, 0)), cell])
            for name, point, cell in zip(names, line, cells, strict=True)
        ]
        trace: Json = model_series(words.domain, model)
        trace["marker"]["size"] = [13 if point.is_current else 0 for point in line]
        trace["marker"]["opacity"] = 1
        traces.append(
            trace
            | {
                "x": [100 * point.share for point in line],
                "y": [scaled(point.finding.value, style) for point in line],
                "mode": "lines+markers",
                "line": {"width": 1.5, "color": trace["marker"]["color"]},
                "hovertext": list(map(hover_text, names, cells)),
            }
        )
    if not traces:
        return None
    x_title = f"{words.rows} {words.terms.participle} {words.positive}"
    drawing = figure(
        traces,
        300,
        xaxis=axis(x_title, ticksuffix="%", range=[0, 100]),
        yaxis=axis(y_title, ticksuffix=style.suffix, rangemode="tozero"),
    )
    return Chart(
        f"{title}. Marks are the thresholds in use", drawing, Table(["Threshold", x_title, y_title], rows)
    )
