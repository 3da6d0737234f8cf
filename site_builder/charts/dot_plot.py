"""Dot plots of estimates and their intervals, with a line for each label."""

from collections.abc import Callable, Sequence

from auditfolio.findings import Finding
from auditfolio.site_builder.charts.figure import (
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
) -> Chart | None:
    """Plot each model's estimate and interval for the first `most` labels. None if nothing can be drawn.

    The chart's table has all the findings. `bars` draws bars without intervals. `zero`, `mark` and `band` add
    a line at zero, a dashed line and a shaded range. `show` makes the cells for the table and hover text.
    """
    drawn = [finding for finding in findings if finding.value is not None and finding.verdict != TOO_FEW.name]
    rows = dict(list(pivot(results, drawn, by).items())[:most])
    if not rows:
        return None
    traces = []
    for index, card in enumerate(results.models):
        offset = (index - (len(results.models) - 1) / 2) * 0.72 / len(results.models)
        points = [
            (line + offset, label, row[card.name])
            for line, (label, row) in enumerate(rows.items())
            if card.name in row
        ]
        trace: Json = model_series(results.words.domain, card.name) | {
            "x": [scaled(finding.value, style) for _, _, finding in points],
            "y": [y for y, _, _ in points],
            "hovertext": [
                hover_text(f"{card.label}, {label}", show(finding) if show else entry(finding, style))
                for _, label, finding in points
            ],
        }
        colour = trace["marker"]["color"]
        if bars:
            traces.append(
                trace
                | {
                    "type": "bar",
                    "orientation": "h",
                    "width": 0.68 / len(results.models),
                    "marker": {"color": colour},
                }
            )
            continue
        traces.append(
            trace | {"mode": "markers", "error_x": error_bars([point[2] for point in points], style, colour)}
        )
        if spans := [(y, finding) for y, _, finding in points if finding.upper is not None]:
            traces.append(_bounds(spans, style, trace))
    shapes = [rule(0)] if zero else []
    shapes += [rule(mark * style.scale, "dash")] if mark is not None else []
    if band:
        ends = {"x0": band[0] * style.scale, "x1": band[1] * style.scale}
        shapes.append(rule(0) | ends | {"type": "rect", "fillcolor": FAINT, "line": {"width": 0}})
    labels = [text(label, 24) for label in rows]
    line_height = max(
        11 * len(results.models) + 12, 15 * max(label.count("<br>") + 1 for label in labels) + 10
    )
    y_axis = label_axis(
        labels,
        showgrid=False,
        ticklabelstandoff=6,
        minor={
            "tickvals": [line + 0.5 for line in range(len(rows) - 1)],
            "showgrid": True,
            "gridcolor": FAINT,
        },
    )
    x_axis = axis(x_title, ticksuffix=style.suffix)
    drawing = figure(
        traces, 105 + line_height * len(rows), xaxis=x_axis, yaxis=y_axis, shapes=shapes, barmode="overlay"
    )
    return Chart(title, drawing, side_by_side(results, findings, by, show or style))


def _bounds(spans: list[tuple[float, Finding]], style: Style, trace: Json) -> Json:
    """Return a trace with a thick segment from `value` to `upper` for each (y, finding)."""
    xs = [scaled(x, style) for _, finding in spans for x in (finding.value, finding.upper, None)]
    line = {"color": translucent(trace["marker"]["color"], 0.6), "width": 6}
    shown = {"mode": "lines", "line": line, "showlegend": False, "hoverinfo": "skip", "hovertext": ""}
    return trace | shown | {"x": xs, "y": [y for y, _ in spans for _ in range(3)]}
