"""What other thresholds would do."""

from typing import Any

from auditfolio.findings import Finding
from auditfolio.privacy_limits import ROUNDING
from auditfolio.site_builder.charts.figure import (
    Chart,
    Json,
    axis,
    figure,
    model_series,
    text,
)
from auditfolio.site_builder.charts.marks import scaled
from auditfolio.site_builder.results import ANY, Results, size
from auditfolio.site_builder.tables import Table, entry
from auditfolio.site_builder.text.numbers import (
    PERCENT,
    POINTS,
    WHY_WITHHELD,
    plain,
)
from auditfolio.site_builder.text.words import Words
from auditfolio.specs.analyses.thresholds import ACCURACY


def cut(words: Words, model: str | None, at: Any) -> str:
    return PERCENT.number(at) if words.card(model).is_probability else plain(float(f"{at:.4g}"))


def describe(finding: Finding, words: Words) -> str:
    opening = f"At a threshold of {cut(words, finding.model, finding.at)}, {words.model(finding.model)}"
    if finding.withheld:
        return f"{opening} has an accuracy that is {WHY_WITHHELD}."
    if finding.metric == "accuracy":
        return f"{opening} is right for {PERCENT.full(finding)} of {words.rows}."
    return (
        f"{opening} has a gap of roughly {POINTS.full(finding)} between the large groups of "
        f"{words.label(finding.feature)} that it flags most and least."
    )


def answer(results: Results) -> str:
    best = [max(results.find(ACCURACY, model=card.name), key=size) for card in results.models]
    in_use = results.find(ACCURACY, current=True, value=ANY)
    opening = (
        f"At the thresholds in use, {PERCENT.span(in_use)} of decisions are "
        f"right{_against_one_answer(results)}."
        if in_use
        else f"The accuracy at the thresholds in use is {WHY_WITHHELD}."
    )
    if all(item.withheld for item in best):
        return opening
    return (
        f"{opening} The most accurate of those tried gives {PERCENT.span(best)}, but accuracy counts a "
        "missed case and a false alarm alike."
    )


def _against_one_answer(results: Results) -> str:
    performance = results.siblings.get("performance")
    for accuracy in performance.find("accuracy", value=ANY) if performance else ():
        share = PERCENT.number(accuracy.detail.majority)
        return f", where giving everyone the commoner outcome would get {share}"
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
        "rounding": ROUNDING,
    }


def trade_off(results: Results, feature: str) -> Chart:
    words, traces, rows = results.words, [], []
    for card in results.models:
        pairs = list(
            zip(
                results.find("widest_gap", feature=feature, model=card.name),
                results.find(ACCURACY, model=card.name),
                strict=False,
            )
        )
        names = [f"{card.label} at {cut(words, card.name, gap.at)}" for gap, _ in pairs]
        rows += [
            (name, [entry(gap, POINTS), entry(right, PERCENT)])
            for name, (gap, right) in zip(names, pairs, strict=True)
        ]
        trace: Json = model_series(words.domain, card.name)
        trace["marker"]["size"] = [14 if right.detail.current else 4 for _, right in pairs]
        points = {
            axis_name: [scaled(pair[side].value, PERCENT) for pair in pairs]
            for side, axis_name in enumerate("xy")
        }
        traces.append(
            trace
            | points
            | {"mode": "lines+markers", "line": {"width": 1}, "hovertext": list(map(text, names))}
        )
    gap_title = f"rough gap between large groups by {words.label(feature)}, in points"
    drawing = figure(
        traces,
        360,
        xaxis=axis(gap_title, rangemode="tozero"),
        yaxis=axis("decisions that are right", ticksuffix="%"),
    )
    title = (
        f"How accuracy and the gap by {words.label(feature)} in the share predicted {words.positive} move "
        "together; large marks are the thresholds in use"
    )
    return Chart(
        title, drawing, Table(["Threshold", gap_title.capitalize(), "Decisions that are right"], rows)
    )
