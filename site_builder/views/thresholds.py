"""What other thresholds would do."""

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

# A threshold is a real choice if it changes the odds of a decision by at most this factor. Further out, every
# gap shrinks only because nearly all get one decision.
NEAR = 2


class Point(NamedTuple):
    finding: Finding
    # The share of all rows that its threshold flags.
    share: float
    is_current: bool


def _given(words: Words) -> str:
    return "given" if words.task == "no_outcome" else "predicted"


def cut(words: Words, model: str | None, at: Any) -> str:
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
    """By model, from the lowest threshold."""
    found = {}
    for card in results.models:
        plot = results.artifacts[card.name].plot
        sides = plot["all"].values()
        rows = sum(side["rows"] for side in sides)
        found[card.name] = [
            Point(finding, sum(side["flagged"][index] for side in sides) / rows, index == plot["current"])
            for index, finding in enumerate(results.find(metric, model=card.name, **fields))
        ]
    return {model: line for model, line in found.items() if line}


def _current(line: list[Point]) -> Point:
    return next(point for point in line if point.is_current)


def _gap(results: Results, **fields: Any) -> str:
    """What moving the threshold does to the widest gap that is in use. Empty where no groups are compared."""
    features = dict.fromkeys(gap.feature for gap in results.find("widest_gap", **fields))
    lines = [line for name in features for line in _points(results, "widest_gap", feature=name).values()]
    if not lines:
        return ""
    line = max(lines, key=lambda line: _current(line).finding.figure)
    words, now = results.words, _current(line)
    low, high = (now.share * odds / (now.share * odds + 1 - now.share) for odds in (1 / NEAR, NEAR))
    near = [point.finding for point in line if point.is_current or low <= point.share <= high]
    # These rest on rounded counts, so the gap in use is left for Fairness to state.
    gap = f"the decision gap by {words.label(now.finding.feature)}"
    least = f"about {POINTS.number(min(near, key=size).figure, 0)} points ({words.model(now.finding.model)})"
    if all(finding.interval[0] > 0 for finding in near):
        return f"No nearby threshold closes {gap}: the least is {least}"
    if now.finding.interval[0] > 0:
        return f"A nearby threshold could narrow {gap} to {least}"
    return f"The counts here are too rough to measure {gap}, which the fairness page tests"


def _accuracy(results: Results) -> str:
    lines = [
        line for line in _points(results, ACCURACY.name).values() if _current(line).finding.value is not None
    ]
    if not lines:
        return f"The accuracy at the thresholds in use is {WHY_WITHHELD}" * bool(results.find(ACCURACY))
    pairs = [(_current(line).finding, max((point.finding for point in line), key=size)) for line in lines]
    now, best = max(pairs, key=lambda pair: pair[1].figure - pair[0].figure)
    before, after = (PERCENT.number(finding.figure, 0) for finding in (now, best))
    if before == after:
        return f"No other threshold gains a point of accuracy{_against_one_answer(results)}"
    model = results.words.model(now.model)
    return f"At best, accuracy rises from {before} to {after} ({model}){_against_one_answer(results)}"


def answer(results: Results) -> str:
    fairness = results.siblings.get("fairness")
    no_groups = "No two large groups can be compared at other thresholds"
    no_groups *= bool(fairness and fairness.has_findings) or not _accuracy(results)
    return " ".join(f"{part}." for part in (_accuracy(results), _gap(results) or no_groups) if part)


def _against_one_answer(results: Results) -> str:
    performance = results.siblings.get("performance")
    for accuracy in performance.find("accuracy", value=ANY) if performance else ():
        return f"; one answer for all gets {PERCENT.number(accuracy.detail.majority, 0)}"
    return ""


def payload(results: Results) -> dict[str, Any]:
    words = results.words

    def model(name: str) -> dict[str, Any]:
        plot = results.artifacts[name].plot
        attributes = [
            {
                "label": words.label(attribute["feature"]),
                "reference": list(attribute["groups"]).index(attribute["reference"]),
                "groups": [
                    counts | {"label": words.group(attribute["feature"], label)}
                    for label, counts in attribute["groups"].items()
                ],
            }
            for attribute in plot["attributes"]
        ]
        return plot | {
            "label": words.model(name),
            "cuts": [cut(words, name, at) for at in plot["cuts"]],
            "attributes": attributes,
        }

    return {
        "models": [model(card.name) for card in results.models],
        "positive": words.positive,
        "negative": words.negative,
        "rounding": 0 if words.domain.is_confidential else ROUNDING,
        "verb": _given(words).capitalize(),
    }


def gaps(results: Results, feature: str) -> Chart | None:
    lines = _points(results, "widest_gap", feature=feature)
    return _chart(results, lines, POINTS, _gap(results, feature=feature), "rough gap, in points")


def accuracy(results: Results) -> Chart | None:
    return _chart(
        results, _points(results, ACCURACY.name), PERCENT, _accuracy(results), "decisions that are right"
    )


def _chart(
    results: Results, lines: dict[str, list[Point]], style: Style, title: str, y_title: str
) -> Chart | None:
    """Against the share that is flagged, which all models' thresholds have in common."""
    words, traces, rows = results.words, [], []
    for model, line in lines.items():
        names = [f"{words.model(model)} at {cut(words, model, point.finding.at)}" for point in line]
        cells = [entry(point.finding, style) for point in line]
        rows += [
            (name, [Entry(PERCENT.number(point.share, 0)), cell])
            for name, point, cell in zip(names, line, cells, strict=True)
        ]
        trace: Json = model_series(words.domain, model)
        trace["marker"]["size"] = [13 * point.is_current for point in line]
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
    x_title = f"{words.rows} {_given(words)} {words.positive}"
    drawing = figure(
        traces,
        300,
        xaxis=axis(x_title, ticksuffix="%", range=[0, 100]),
        yaxis=axis(y_title, ticksuffix=style.suffix, rangemode="tozero"),
    )
    return Chart(
        f"{title}. Marks are the thresholds in use", drawing, Table(["Threshold", x_title, y_title], rows)
    )
