"""Heatmaps with the value printed in each cell."""

from collections.abc import Mapping

from auditfolio.findings import Finding
from auditfolio.site_builder.charts.figure import Chart, axis, figure, text
from auditfolio.site_builder.components.tables import Entry, Table
from auditfolio.site_builder.text.numbers import PERCENT, Style

PALE_TO_DEEP = [[0, "#F4F8FB"], [1, "#4A9FD0"]]


def decimals_of(style: Style) -> int | None:
    """Return the decimals of a heatmap's cells: none for percentages, and otherwise the style's usual."""
    return 0 if style.suffix else None


def heatmap(
    title: str,
    x_title: str,
    y_title: str,
    xs: list[str],
    ys: list[str],
    values: list[list[float]],
    style: Style = PERCENT,
    findings: Mapping[tuple[int, int], Finding] | None = None,
) -> Chart:
    """Return a heatmap of `values`, which has shape (len(ys), len(xs)), with the first row at the bottom.

    Each cell prints its value, and percentages are rounded to whole numbers. `findings` has the finding
    behind each cell that has one, by (row, column). It affects only the chart's table.
    """
    findings = findings or {}
    shown = [[style.number(value, decimals_of(style)) for value in line] for line in values]
    trace = {
        "type": "heatmap",
        "z": values,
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
        [
            (label, [Entry(cell, finding=findings.get((row, column))) for column, cell in enumerate(line)])
            for row, (label, line) in enumerate(zip(ys, shown, strict=True))
        ],
        unit=style.unit,
        column_variable=x_title,
    )
    return Chart(
        title,
        figure(
            [trace], 120 + 36 * len(ys), xaxis=x_axis, yaxis=y_axis, margin={"l": 8, "r": 8, "t": 24, "b": 8}
        ),
        table,
    )
