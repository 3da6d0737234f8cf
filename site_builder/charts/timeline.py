"""Line charts of findings over time periods, or over audits."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from auditfolio.findings import Finding
from auditfolio.site_builder.charts.figure import GREY, Chart, Json, axis, figure, text, translucent
from auditfolio.site_builder.charts.marks import error_bars, hover_text, scaled
from auditfolio.site_builder.components.badges import is_problem
from auditfolio.site_builder.components.tables import Entry, Table, entry
from auditfolio.site_builder.text.numbers import Style

# As many labels as fit under a chart on a phone.
TICKS = 4
RING = {"symbol": "circle-open", "size": 18, "color": "#D32F2F", "line": {"width": 2}}


@dataclass(frozen=True)
class Line:
    name: str
    # From `series` or `model_series`.
    trace: Json
    # By the label of their time.
    points: Mapping[str, Finding]


def timeline(
    title: str,
    corner: str,
    times: Sequence[str],
    lines: Sequence[Line],
    style: Style,
    guide: tuple[str, Mapping[str, float]] | None = None,
) -> Chart:
    """Plot the lines over `times`. A problem is ringed, and a time without a value breaks its line.

    `times` must not be empty, and points at other times are left out. `corner` heads the table's column of
    times. `guide` is a dashed line, as (name, values by time), and is not in the table.
    """
    traces = []
    for number, line in enumerate(lines):
        # Side by side, so that the intervals do not hide each other.
        shift = 0.3 * ((number + 0.5) / len(lines) - 0.5)
        points = [line.points.get(time, Finding(metric="")) for time in times]
        xs = [x + shift for x in range(len(times))]
        ys = [scaled(point.value, style) for point in points]
        colour = line.trace["marker"]["color"]
        hover = [
            hover_text(f"{line.name}, {time}", entry(point, style))
            for time, point in zip(times, points, strict=True)
        ]
        traces.append(
            line.trace
            | {"x": xs, "y": ys, "hovertext": hover, "mode": "lines+markers", "showlegend": len(lines) > 1}
            | {"line": {"color": colour, "width": 2}, "marker": line.trace["marker"] | {"size": 6}}
            | {"error_y": error_bars(points, style, translucent(colour, 0.45))}
        )
        if ringed := [index for index, point in enumerate(points) if is_problem(point)]:
            ring = {"mode": "markers", "marker": RING, "showlegend": False, "hoverinfo": "skip"}
            traces.append(line.trace | ring | {"x": [xs[i] for i in ringed], "y": [ys[i] for i in ringed]})
    if guide:
        dashed = {"type": "scatter", "mode": "lines", "line": {"color": GREY, "dash": "dash", "width": 1}}
        ys = [scaled(guide[1].get(time), style) for time in times]
        traces.append(dashed | {"name": guide[0], "y": ys, "hoverinfo": "skip", "showlegend": True})
    tick_step = (len(times) + TICKS - 1) // TICKS
    # From the end, so that the latest time always has a label.
    ticks = list(range(len(times)))[::-tick_step]
    drawing = figure(
        traces,
        270,
        # The latest label is centred on the last point.
        margin={"l": 8, "r": 28, "t": 36, "b": 8},
        xaxis=axis(
            tickvals=ticks,
            ticktext=[text(times[tick], 11) for tick in ticks],
            tickangle=0,
            ticklabeloverflow="allow",
            range=[-0.5, len(times) - 0.5],
        ),
        yaxis=axis(
            style.unit.strip(), ticksuffix=style.suffix, zeroline=bool(style.sign), zerolinecolor=GREY
        ),
    )
    rows = [
        (time, [entry(line.points[time], style) if time in line.points else Entry("–") for line in lines])
        for time in times
    ]
    return Chart(title, drawing, Table([corner, *(line.name for line in lines)], rows))
