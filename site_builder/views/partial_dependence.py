"""The average prediction, with one feature set for all rows."""

from typing import Any

from auditfolio.findings import MISSING, Finding
from auditfolio.privacy_limits import COMPOSITE_OF
from auditfolio.site_builder.charts.figure import Chart, Json, axis, figure, model_series, text, translucent
from auditfolio.site_builder.leaders import leaders
from auditfolio.site_builder.results import Results, grouped
from auditfolio.site_builder.tables import Entry, Table
from auditfolio.site_builder.text.numbers import (
    CHANGE,
    PERCENT,
    POINTS,
)
from auditfolio.site_builder.text.words import Words
from auditfolio.specs.analyses.partial_dependence import Correlated

FLAT = 0.005


def describe(finding: Finding, words: Words) -> str:
    model, feature = words.model(finding.model), words.quoted(finding.feature)
    if finding.metric == "importance":
        return f"For {model}, {feature} has a partial dependence importance of {POINTS.full(finding)}."
    return (
        f"With {feature} set to {words.value(finding.feature, finding.at)} for all {words.rows}, {model} "
        f"gives an average chance of {words.positive} of {PERCENT.full(finding)}."
    )


def answer(results: Results) -> str:
    claim = "changing {feature} moves the average prediction most (importance {size})"
    return leaders(
        results.find("importance"),
        results.words,
        POINTS,
        claim,
        "no feature clearly moves the average prediction",
    )


def shape(results: Results, feature: str) -> str:
    """A chart's title: where the models' average curve is lowest and highest."""
    words, found = results.words, results.find("mean_prediction", feature=feature)
    points = grouped(found, lambda finding: finding.at)
    means = {at: sum(finding.figure for finding in group) / len(group) for at, group in points.items()}
    curves = [
        [finding.figure for finding in curve]
        for curve in grouped(found, lambda finding: finding.model).values()
    ]
    if max(max(curve) - min(curve) for curve in curves) < FLAT:
        return (
            f"Over the values shown, {words.quoted(feature)} moves the average chance of {words.positive} by "
            "less than half a point"
        )
    low, high = min(means, key=means.__getitem__), max(means, key=means.__getitem__)
    places = 0 if means[high] - means[low] > 0.05 else 1
    return (
        f"{words.quoted(feature)}: {'averaged over the models, ' if len(curves) > 1 else ''}the chance of "
        f"{words.positive} runs from {PERCENT.number(means[low], places)} ({words.value(feature, low)}) to "
        f"{PERCENT.number(means[high], places)} ({words.value(feature, high)})"
    )


def caution(results: Results, feature: str) -> str:
    finding, words = results.one("importance", feature=feature), results.words
    if not finding or not isinstance(finding.detail, Correlated):
        return ""
    return (
        f"Read with care: {words.quoted(feature)} goes with "
        f"{words.quoted(finding.detail.correlated_with)} (correlation "
        f"{finding.detail.correlation:.2f} in size), so this chart averages over combinations that "
        "seldom occur. Accumulated local effects (ALE) avoid that."
    )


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
        f"Across the range of {words.quoted(feature)}, the change is {ends}. Each line is the mean of "
        f"{COMPOSITE_OF} or more {words.rows} that respond alike"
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
