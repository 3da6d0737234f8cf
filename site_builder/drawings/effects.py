"""How a feature's effect varies between rows."""

from typing import Any

from auditfolio.artifacts import ModelCard
from auditfolio.findings import MISSING
from auditfolio.site_builder.figure import (
    GREY,
    Chart,
    Json,
    axis,
    figure,
    label_axis,
    model_series,
    rule,
    text,
    translucent,
)
from auditfolio.site_builder.numbers import CHANGE
from auditfolio.site_builder.results import Results
from auditfolio.site_builder.tables import Entry, Table, entry

LOW_TO_HIGH = [[0, "#56B4E9"], [1, "#D55E00"]]


def bundles(results: Results, feature: str) -> Chart:
    words, rows = results.words, []
    traces: list[Json] = []
    xs: list[Any] = []
    for card in results.models:
        xs = [
            finding.at
            for finding in results.find("mean_prediction", feature=feature, model=card.name)
            if finding.at != MISSING
        ]
        base = model_series(words.domain, card.name)
        for number, curve in enumerate(results.artifacts[card.name].plot["bundles"][feature]):
            line = {"color": translucent(base["marker"]["color"], 0.7), "width": 1.2}
            name = f"{card.label}, bundle {number + 1}"
            traces.append(
                base
                | {
                    "x": xs,
                    "y": [100 * value for value in curve],
                    "mode": "lines",
                    "line": line,
                    "showlegend": not number,
                    "hovertext": text(name),
                }
            )
            rows.append((name, [Entry(CHANGE.number(value)) for value in curve]))
    ends = CHANGE.between(trace["y"][-1] / 100 for trace in traces)
    title = (
        f"Across the range of {words.quoted(feature)}, the change is {ends}. Each line is the mean of 30 or "
        f"more {words.rows} that respond alike"
    )
    drawing = figure(
        traces,
        340,
        xaxis=axis(words.with_unit(feature)),
        yaxis=axis("change from the lowest value, in points"),
    )
    return Chart(
        title,
        drawing,
        Table([words.with_unit(feature), *(words.value(feature, x, unit=False) for x in xs)], rows),
    )


def summary(results: Results, card: ModelCard, features: list[str]) -> Chart | None:
    words, traces, rows = results.words, [], []
    for line, feature in enumerate(features):
        found = results.find("mean_contribution", feature=feature, model=card.name)
        names = [
            f"{words.label(feature)}: {words.state(feature, finding.detail['state'])}" for finding in found
        ]
        rows += [(name, [entry(finding, CHANGE)]) for name, finding in zip(names, found, strict=True)]
        ordered = [
            finding
            for finding in found
            if words.columns[feature].kind != "category" and finding.detail["state"].get("is") != MISSING
        ]
        for name, finding in zip(names, found, strict=True):
            height = [ordered.index(finding) / max(1, len(ordered) - 1)] if finding in ordered else GREY
            marker = {
                "color": height,
                "colorscale": LOW_TO_HIGH,
                "cmin": 0,
                "cmax": 1,
                "size": 11,
                "opacity": 0.85,
            }
            hover = text(f"{name}: {CHANGE.full(finding)}", 50)
            traces.append(
                {
                    "type": "scatter",
                    "x": [100 * (finding.value or 0)],
                    "y": [line],
                    "mode": "markers",
                    "marker": marker,
                    "hovertext": hover,
                    "hoverinfo": "text",
                }
            )
    if not traces:
        return None
    y_axis = label_axis([text(words.label(name), 24) for name in features])
    drawing = figure(
        traces,
        110 + 36 * len(features),
        xaxis=axis("mean contribution, in points"),
        yaxis=y_axis,
        shapes=[rule(0)],
        showlegend=False,
    )
    title = (
        f"{card.label}: dots to the right push towards {words.positive}. Blue is a low value, orange a high "
        "one, grey a category or a gap"
    )
    return Chart(title, drawing, Table(["Feature and value", "Mean contribution, in points"], rows))
