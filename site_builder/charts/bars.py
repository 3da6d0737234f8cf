"""Pushes up and down, a line for each: from zero, or end to end as a waterfall."""

from itertools import accumulate

from auditfolio.site_builder.charts.figure import GREY, Chart, Json, axis, figure, label_axis, rule, text
from auditfolio.site_builder.components.tables import Entry, Table
from auditfolio.site_builder.text.numbers import Style
from auditfolio.site_builder.text.words import Words

UP, DOWN, TOTAL = "#D55E00", "#0072B2", "#767676"
# In pixels: the least room for the column of figures, and what one character takes.
FIGURES, CHARACTER = 52, 7
# A label, and a model's output or a change in it.
Step = tuple[str, float]


def pushes(words: Words, title: str, x_title: str, steps: list[Step]) -> Chart:
    sizes = [size for _, size in steps]
    shown = [(label, words.change.number(size)) for label, size in steps]
    drawing = _drawn(
        shown,
        [_bars([0] * len(steps), sizes, 0, words.change)],
        [0, *sizes],
        x_title,
        words.change,
        [rule(0)],
    )
    return Chart(title, drawing, _table(shown, x_title))


def waterfall(
    words: Words,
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
    scale, line_name = words.output.scale, "aim" if words.is_amount else "threshold"

    def printed(value: float) -> float:
        return round(scale * value, places) / scale

    first, last = printed(start[1]), printed(end[1])
    steps = [(label, printed(size)) for label, size in steps]
    if (left := printed(last - first - sum(size for _, size in steps))) or rest:
        steps.append((rest or "Rounding", left))
    sizes = [size for _, size in steps]
    levels = list(accumulate(sizes, initial=first))
    shown = [
        (start[0], words.output.number(first, places)),
        *((label, words.change.number(size, places)) for label, size in steps),
        (end[0], words.output.number(last, places)),
    ]
    totals = {
        "type": "scatter",
        "mode": "markers",
        "x": [scale * first, scale * last],
        "y": [0, len(levels)],
        "marker": {"color": TOTAL, "size": 13, "symbol": "diamond"},
        "hoverinfo": "skip",
    }
    shapes = [
        rule(scale * level) | {"yref": "y", "y0": line, "y1": line + 1} for line, level in enumerate(levels)
    ]
    marks, table = [], _table(shown, x_title)
    if threshold is not None:
        cut = words.output.number(threshold, places)
        levels.append(threshold)
        shapes.append(rule(scale * threshold) | {"line": {"color": GREY, "width": 2, "dash": "dash"}})
        above = {"yref": "paper", "y": 1, "yanchor": "bottom", "showarrow": False}
        marks.append({"text": f"{line_name} {cut}", "x": scale * threshold} | above)
        table.rows.append((line_name.capitalize(), [Entry(cut)]))
    traces = [_bars(levels[: len(sizes)], sizes, 1, words.output), totals]
    return Chart(title, _drawn(shown, traces, levels, x_title, words.output, shapes, marks), table)


def _bars(starts: list[float], sizes: list[float], first_line: int, style: Style) -> Json:
    return {
        "type": "bar",
        "orientation": "h",
        "base": [style.scale * start for start in starts],
        "x": [style.scale * size for size in sizes],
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
    style: Style,
    shapes: list[Json],
    marks: list[Json] | None = None,
) -> Json:
    """The figures stand in a column at the right, where they can be added up and cover no bar."""
    labels = [text(label, 24) for label, _ in shown]
    width = max(FIGURES, CHARACTER * (1 + max(len(number) for _, number in shown)))
    beside = {"xref": "paper", "x": 1, "xanchor": "right", "xshift": width, "showarrow": False}
    figures = [{"text": number, "y": line} | beside for line, (_, number) in enumerate(shown)]
    # As an axis title, it would be centred under the narrow bars and cut off.
    below = {"text": text(x_title, 40), "yref": "paper", "y": 0, "yanchor": "top", "yshift": -22} | beside
    low, high = style.scale * min(reached), style.scale * max(reached)
    room = (high - low) / 12 or 1
    return figure(
        traces,
        100 + (12 + 14 * max(label.count("<br>") + 1 for label in labels)) * len(labels),
        xaxis=axis(range=[low - room, high + room], ticksuffix=style.suffix, tickangle=0),
        yaxis=label_axis(labels, showgrid=False, ticklabelstandoff=6),
        shapes=shapes,
        annotations=[*figures, below, *(marks or [])],
        showlegend=False,
        margin={"l": 8, "r": width + 4, "t": 44, "b": 56},
    )


def _table(shown: list[tuple[str, str]], measure: str) -> Table:
    return Table(["Part", measure[:1].upper() + measure[1:]], [(name, [Entry(cell)]) for name, cell in shown])
