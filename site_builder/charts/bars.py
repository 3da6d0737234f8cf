"""Pushes up and down, a line for each: from zero, or end to end as a waterfall."""

from itertools import accumulate

from auditfolio.site_builder.charts.figure import GREY, Chart, Json, axis, figure, label_axis, rule, text
from auditfolio.site_builder.tables import Entry, Table
from auditfolio.site_builder.text.numbers import CHANGE, PERCENT

UP, DOWN, TOTAL = "#D55E00", "#0072B2", "#767676"
# A label, and a share or a change in one.
Step = tuple[str, float]


def pushes(title: str, x_title: str, steps: list[Step]) -> Chart:
    sizes = [size for _, size in steps]
    shown = [(label, CHANGE.number(size)) for label, size in steps]
    drawing = _drawn(shown, [_bars([0] * len(steps), sizes, 0)], [0, *sizes], x_title, "", [rule(0)])
    return Chart(title, drawing, _table(shown, x_title))


def waterfall(
    title: str,
    x_title: str,
    start: Step,
    steps: list[Step],
    rest: str,
    end: Step,
    threshold: float | None,
    places: int,
) -> Chart:
    """From `start` to `end`. A step named `rest` takes what is left, so the figures add up as printed."""

    def printed(share: float) -> float:
        return round(100 * share, places) / 100

    first, last = printed(start[1]), printed(end[1])
    steps = [(label, printed(size)) for label, size in steps]
    if (left := printed(last - first - sum(size for _, size in steps))) or rest:
        steps.append((rest or "Rounding", left))
    sizes = [size for _, size in steps]
    levels = list(accumulate(sizes, initial=first))
    shown = [
        (start[0], PERCENT.number(first, places)),
        *((label, CHANGE.number(size, places)) for label, size in steps),
        (end[0], PERCENT.number(last, places)),
    ]
    totals = {
        "type": "scatter",
        "mode": "markers",
        "x": [100 * first, 100 * last],
        "y": [0, len(levels)],
        "marker": {"color": TOTAL, "size": 13, "symbol": "diamond"},
        "hoverinfo": "skip",
    }
    shapes = [
        rule(100 * level) | {"yref": "y", "y0": line, "y1": line + 1} for line, level in enumerate(levels)
    ]
    marks, table = [], _table(shown, x_title)
    if threshold is not None:
        cut = PERCENT.number(threshold, places)
        levels.append(threshold)
        shapes.append(rule(100 * threshold) | {"line": {"color": GREY, "width": 2, "dash": "dash"}})
        above = {"yref": "paper", "y": 1, "yanchor": "bottom", "showarrow": False}
        marks.append({"text": f"threshold {cut}", "x": 100 * threshold} | above)
        table.rows.append(("Threshold", [Entry(cut)]))
    traces = [_bars(levels[: len(sizes)], sizes, 1), totals]
    return Chart(title, _drawn(shown, traces, levels, x_title, "%", shapes, marks), table)


def _bars(starts: list[float], sizes: list[float], first_line: int) -> Json:
    return {
        "type": "bar",
        "orientation": "h",
        "base": [100 * start for start in starts],
        "x": [100 * size for size in sizes],
        "y": list(range(first_line, first_line + len(sizes))),
        "width": 0.6,
        "marker": {"color": [UP if size > 0 else DOWN for size in sizes]},
        "hoverinfo": "skip",
    }


def _drawn(
    shown: list[tuple[str, str]],
    traces: list[Json],
    reached: list[float],
    x_title: str,
    suffix: str,
    shapes: list[Json],
    marks: list[Json] | None = None,
) -> Json:
    """The figures stand in a column at the right, where they can be added up and cover no bar."""
    labels = [text(label, 24) for label, _ in shown]
    beside = {"xref": "paper", "x": 1, "xanchor": "right", "xshift": 52, "showarrow": False}
    figures = [{"text": number, "y": line} | beside for line, (_, number) in enumerate(shown)]
    # As an axis title, it would be centred under the narrow bars and cut off.
    below = {"text": text(x_title, 40), "yref": "paper", "y": 0, "yanchor": "top", "yshift": -22} | beside
    low, high = 100 * min(reached), 100 * max(reached)
    room = (high - low) / 12 or 1
    return figure(
        traces,
        100 + (12 + 14 * max(label.count("<br>") + 1 for label in labels)) * len(labels),
        xaxis=axis(range=[low - room, high + room], ticksuffix=suffix, tickangle=0),
        yaxis=label_axis(labels, showgrid=False, ticklabelstandoff=6),
        shapes=shapes,
        annotations=[*figures, below, *(marks or [])],
        showlegend=False,
        margin={"l": 8, "r": 56, "t": 44, "b": 56},
    )


def _table(shown: list[tuple[str, str]], measure: str) -> Table:
    return Table(["Part", measure[:1].upper() + measure[1:]], [(name, [Entry(cell)]) for name, cell in shown])
