"""Shares in a grid: two features' joint effect, and TabNet's attention."""

from typing import Any

from auditfolio.artifacts import ModelCard
from auditfolio.findings import Finding
from auditfolio.site_builder.figure import Chart, axis, figure, text
from auditfolio.site_builder.numbers import PERCENT
from auditfolio.site_builder.results import Results, grouped
from auditfolio.site_builder.tables import Entry, Table

PALE_TO_DEEP = [[0, "#F4F8FB"], [1, "#4A9FD0"]]


def heatmap(
    title: str, x_title: str, y_title: str, xs: list[str], ys: list[str], shares: list[list[float]]
) -> Chart:
    shown = [[PERCENT.number(share, 0) for share in line] for line in shares]
    trace = {
        "type": "heatmap",
        "z": shares,
        "text": shown,
        "texttemplate": "%{text}",
        "textfont": {"color": "#111"},
        "hoverinfo": "text",
        "colorscale": PALE_TO_DEEP,
        "showscale": False,
        "xgap": 2,
        "ygap": 2,
    }
    x_axis, y_axis = (
        axis(
            name,
            tickvals=list(range(len(labels))),
            ticktext=[text(label, width) for label in labels],
            showgrid=False,
        )
        for name, labels, width in ((x_title, xs, 12), (y_title, ys, 24))
    )
    table = Table(
        [y_title or x_title, *xs],
        [(label, [Entry(cell) for cell in line]) for label, line in zip(ys, shown, strict=True)],
    )
    return Chart(
        title,
        figure(
            [trace], 120 + 36 * len(ys), xaxis=x_axis, yaxis=y_axis, margin={"l": 8, "r": 8, "t": 24, "b": 8}
        ),
        table,
    )


def surface(results: Results, card: ModelCard, drawn: dict[str, Any]) -> Chart:
    words, across, up = results.words, drawn["feature"], drawn["group"]
    span = PERCENT.between((share for line in drawn["z"] for share in line), 0)
    title = (
        f"{card.label}: with {words.quoted(across)} and {words.quoted(up)} set, the average chance of "
        f"{words.positive} is {span}"
    )
    xs, ys = (
        [words.value(name, cell, unit=False) for cell in drawn[side]]
        for name, side in ((across, "x"), (up, "y"))
    )
    return heatmap(title, words.with_unit(across), words.with_unit(up), xs, ys, drawn["z"])


def masks(results: Results, findings: list[Finding], title: str) -> Chart:
    by_feature = grouped(findings, lambda finding: finding.feature)
    lines = {feature: [finding.value or 0 for finding in group] for feature, group in by_feature.items()}
    shown = sorted(lines, key=lambda feature: -sum(lines[feature]))[:10][::-1]
    steps = [f"step {step + 1}" for step in range(len(lines[shown[0]]))]
    return heatmap(
        title,
        "share of the step's attention",
        "",
        steps,
        [results.words.label(name) for name in shown],
        [lines[name] for name in shown],
    )
