"""Dot plots of estimates and their intervals, with a line for each label."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from auditfolio.findings import Finding
from auditfolio.site_builder.charts.figure import (
    CHARACTER_WIDTH,
    FAINT,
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
from auditfolio.site_builder.charts.marks import error_bars, hover_text, scaled
from auditfolio.site_builder.components.tables import Entry, Label, entry, pivot, side_by_side
from auditfolio.site_builder.results import Results
from auditfolio.site_builder.text.numbers import Style
from auditfolio.specs.spec import TOO_FEW

# A plot of up to this many points prints their values beside it.
MAX_LABELLED = 48


class Point(NamedTuple):
    """One model's finding on one line of the plot."""

    y: float
    label: str
    finding: Finding


def dots(
    results: Results,
    findings: Sequence[Finding],
    by: str | Label,
    style: Style,
    title: str,
    x_title: str,
    most: int = 12,
    bars: bool = False,
    zero: bool = True,
    band: tuple[float, float] | None = None,
    mark: float | None = None,
    show: Callable[[Finding], Entry] | None = None,
    quoted: Sequence[Finding] = (),
) -> Chart | None:
    """Plot each model's estimate and interval for the first `most` labels. None if nothing can be drawn.

    Findings that have no value or are `too_few` are not drawn, but the chart's table has all the findings.
    Values are printed in the margin, but none is if there are over MAX_LABELLED points. `bars` draws bars
    without intervals. `zero`, `mark` and `band` add a line at zero, a dashed line and a shaded range. `show`
    makes the cells for the table and hover text. `quoted` has the findings whose figures are stated
    elsewhere. They keep their decimals in the margin, and the other values there follow them.
    """
    drawn = [finding for finding in findings if finding.value is not None and finding.verdict != TOO_FEW.name]
    rows = dict(list(pivot(results, drawn, by).items())[:most])
    if not rows:
        return None
    shared_style = style.common_to(quoted)

    def margin_text(finding: Finding) -> str:
        if quoted:
            return entry(finding, style if finding in quoted else shared_style).text
        return (show(finding) if show else entry(finding, style)).text

    count = len(results.models)
    traces = []
    values: list[Json] = []
    for index, card in enumerate(results.models):
        # Side by side within each line.
        offset = (index - (count - 1) / 2) * 0.72 / count
        points = [
            Point(line + offset, label, row[card.name])
            for line, (label, row) in enumerate(rows.items())
            if card.name in row
        ]
        trace = model_series(results.words.domain, card.name) | _coordinates(points, card.label, style, show)
        traces += [_as_bars(trace, 0.68 / count)] if bars else _as_dots(trace, points, style)
        values += [_value_label(point, card.label, margin_text(point.finding)) for point in points]
    if len(values) > MAX_LABELLED:
        values = []
    x_axis = axis(x_title, ticksuffix=style.suffix)
    drawing = _figure(traces, list(rows), count, x_axis, _guides(style, zero, mark, band), values)
    return Chart(title, drawing, side_by_side(results, findings, by, show or style))


def _coordinates(
    points: list[Point], model: str, style: Style, show: Callable[[Finding], Entry] | None
) -> Json:
    """Return the x, y and hover text of one model's trace. `model` is its label."""
    return {
        "x": [scaled(point.finding.value, style) for point in points],
        "y": [point.y for point in points],
        "hovertext": [
            hover_text(f"{model}, {label}", show(finding) if show else entry(finding, style))
            for _, label, finding in points
        ],
    }


def _value_label(point: Point, model: str, value: str) -> Json:
    """Return the point's value as an annotation in the margin. The model menu finds it by its name."""
    return {
        "text": text(value),
        "name": f"value of {text(model)}",
        "y": round(point.y, 3),
        "xref": "paper",
        "x": 1,
        "xanchor": "left",
        "showarrow": False,
        "font": {"size": 11},
    }


def _as_bars(trace: Json, width: float) -> Json:
    """Return a copy of the trace as horizontal bars of this width, in its marker's colour."""
    colour = trace["marker"]["color"]
    return trace | {"type": "bar", "orientation": "h", "width": width, "marker": {"color": colour}}


def _as_dots(trace: Json, points: list[Point], style: Style) -> list[Json]:
    """Return the trace as dots with error bars, and a second trace for any findings that have `upper`.

    The second draws a thick segment from each such finding's `value` to its `upper`.
    """
    whiskers = error_bars([point.finding for point in points], style, trace["marker"]["color"])
    traces = [trace | {"mode": "markers", "error_x": whiskers}]
    if spans := [(y, finding) for y, _, finding in points if finding.upper is not None]:
        traces.append(_bounds(spans, style, trace))
    return traces


def _guides(style: Style, zero: bool, mark: float | None, band: tuple[float, float] | None) -> list[Json]:
    """Return the shapes asked for: a solid line at zero, a dashed line at `mark` and a shaded `band`.

    `mark` and `band` are in the findings' units, and are scaled by `style`.
    """
    shapes = [rule(0)] if zero else []
    if mark is not None:
        shapes.append(rule(mark * style.scale, "dash"))
    if band:
        ends = {"x0": band[0] * style.scale, "x1": band[1] * style.scale}
        shapes.append(rule(0) | ends | {"type": "rect", "fillcolor": FAINT, "line": {"width": 0}})
    return shapes


def _figure(
    traces: list[Json], names: list[str], n_models: int, x_axis: Json, shapes: list[Json], values: list[Json]
) -> Json:
    """Return the Plotly figure, with a line for each name that is high enough for it and for the models.

    `values` are the annotations that print the figures. They widen the right margin and make the lines
    higher.
    """
    labels = [text(name, 24) for name in names]
    most_lines = max(label.count("<br>") + 1 for label in labels)
    line_height = max((17 if values else 11) * n_models + 12, 15 * most_lines + 10)
    between_lines = [line + 0.5 for line in range(len(labels) - 1)]
    y_axis = label_axis(
        labels,
        showgrid=False,
        ticklabelstandoff=6,
        minor={"tickvals": between_lines, "showgrid": True, "gridcolor": FAINT},
    )
    height = 105 + line_height * len(labels)
    drawing = figure(
        traces, height, xaxis=x_axis, yaxis=y_axis, shapes=shapes, annotations=values, barmode="overlay"
    )
    drawing["layout"]["margin"]["r"] += CHARACTER_WIDTH * max(
        (len(label["text"]) for label in values), default=0
    )
    return drawing


def _bounds(spans: list[tuple[float, Finding]], style: Style, trace: Json) -> Json:
    """Return a trace with a thick segment from `value` to `upper` for each (y, finding)."""
    xs = [scaled(x, style) for _, finding in spans for x in (finding.value, finding.upper, None)]
    line = {"color": translucent(trace["marker"]["color"], 0.6), "width": 6}
    shown = {"mode": "lines", "line": line, "showlegend": False, "hoverinfo": "skip", "hovertext": ""}
    return trace | shown | {"x": xs, "y": [y for y, _ in spans for _ in range(3)]}
