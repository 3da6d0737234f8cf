"""Horizontal bar charts of signed contributions, such as Shapley values: from zero, or as a waterfall."""

from itertools import accumulate
from typing import NamedTuple

from auditfolio.site_builder.charts.figure import (
    CHARACTER_WIDTH,
    GREY,
    Chart,
    Json,
    axis,
    figure,
    label_axis,
    rule,
    text,
)
from auditfolio.site_builder.components.tables import Entry, Table
from auditfolio.site_builder.text.numbers import Style, capitalised
from auditfolio.site_builder.text.words import Words

UP_COLOUR = "#D55E00"
DOWN_COLOUR = "#0072B2"
TOTAL_COLOUR = "#767676"
# The least room for the column of figures, in pixels.
MIN_FIGURES_WIDTH = 52
# A label, and a model's output or a change in it.
Step = tuple[str, float]


class PrintedSum(NamedTuple):
    """A start, its steps and an end, each rounded as it is printed. With `remainder`, they add up."""

    start: float
    steps: list[float]
    remainder: float
    end: float


def printed_sum(style: Style, start: float, steps: list[float], end: float, decimals: int) -> PrintedSum:
    """Return the figures rounded to these `decimals` of the style, and what the steps leave unexplained.

    The results stay in the arguments' units, so 0.1234 as a percentage with one decimal gives 0.123. The
    remainder is the rounded end, less the rounded start and steps.
    """

    def printed(value: float) -> float:
        return round(style.scale * value, decimals) / style.scale

    rounded = [printed(step) for step in steps]
    remainder = printed(printed(end) - printed(start) - sum(rounded))
    return PrintedSum(printed(start), rounded, remainder, printed(end))


def contribution_bars(words: Words, title: str, x_title: str, steps: list[Step]) -> Chart:
    """Return a chart with a bar from zero for each (label, contribution). `steps` must not be empty."""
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
    decimals: int,
) -> Chart:
    """Return a waterfall chart from `start` to `end`, whose figures have these `decimals`.

    A last step, named `rest` or else "Rounding", takes any remainder, so that the printed figures add up. A
    named `rest` is drawn even if it is zero. A `threshold` adds a dashed line, and a row to the table.
    """
    scale = words.output.scale
    line_name = words.terms.threshold
    first, rounded, remainder, last = printed_sum(
        words.output, start[1], [size for _, size in steps], end[1], decimals
    )
    steps = [(label, size) for (label, _), size in zip(steps, rounded, strict=True)]
    if remainder or rest:
        steps.append((rest or "Rounding", remainder))
    sizes = [size for _, size in steps]
    levels = list(accumulate(sizes, initial=first))
    shown = [
        (start[0], words.output.number(first, decimals)),
        *((label, words.change.number(size, decimals)) for label, size in steps),
        (end[0], words.output.number(last, decimals)),
    ]
    totals = {
        "type": "scatter",
        "mode": "markers",
        "x": [scale * first, scale * last],
        "y": [0, len(levels)],
        "marker": {"color": TOTAL_COLOUR, "size": 13, "symbol": "diamond"},
        "hoverinfo": "skip",
    }
    shapes = [
        rule(scale * level) | {"yref": "y", "y0": line, "y1": line + 1} for line, level in enumerate(levels)
    ]
    marks = []
    table = _table(shown, x_title)
    if threshold is not None:
        cut = words.output.number(threshold, decimals)
        levels.append(threshold)
        shapes.append(rule(scale * threshold) | {"line": {"color": GREY, "width": 2, "dash": "dash"}})
        above = {"yref": "paper", "y": 1, "yanchor": "bottom", "showarrow": False}
        marks.append({"text": f"{line_name} {cut}", "x": scale * threshold} | above)
        table.rows.append((line_name.capitalize(), [Entry(cut)]))
    traces = [_bars(levels[: len(sizes)], sizes, 1, words.output), totals]
    return Chart(title, _drawn(shown, traces, levels, x_title, words.output, shapes, marks), table)


def _bars(starts: list[float], sizes: list[float], first_line: int, style: Style) -> Json:
    """Return a trace of horizontal bars, coloured by sign, on consecutive lines from `first_line`.

    `starts` and `sizes` are scaled by `style` here. A size of zero has the colour of a negative one.
    """
    return {
        "type": "bar",
        "orientation": "h",
        "base": [style.scale * start for start in starts],
        "x": [style.scale * size for size in sizes],
        "y": list(range(first_line, first_line + len(sizes))),
        "width": 0.6,
        "marker": {"color": [UP_COLOUR if size > 0 else DOWN_COLOUR for size in sizes]},
        "hoverinfo": "skip",
    }


def _drawn(
    shown: list[tuple[str, str]],
    traces: list[Json],
    x_values: list[float],
    x_title: str,
    style: Style,
    shapes: list[Json],
    marks: list[Json] | None = None,
) -> Json:
    """Return the Plotly figure, with a line for each (label, number) and an x axis that spans `x_values`.

    The numbers stand in a column at the right, where they can be added up and cover no bar. `x_values` are
    scaled by `style` here, but the traces, shapes and `marks` (further annotations) must be scaled already.
    """
    labels = [text(label, 24) for label, _ in shown]
    width = max(MIN_FIGURES_WIDTH, CHARACTER_WIDTH * (1 + max(len(number) for _, number in shown)))
    beside = {"xref": "paper", "x": 1, "xanchor": "right", "xshift": width, "showarrow": False}
    figures = [{"text": number, "y": line} | beside for line, (_, number) in enumerate(shown)]
    # As an axis title, it would be centred under the narrow bars and cut off.
    below = {"text": text(x_title, 40), "yref": "paper", "y": 0, "yanchor": "top", "yshift": -22} | beside
    low = style.scale * min(x_values)
    high = style.scale * max(x_values)
    padding = (high - low) / 12 or 1
    return figure(
        traces,
        100 + (12 + 14 * max(label.count("<br>") + 1 for label in labels)) * len(labels),
        xaxis=axis(range=[low - padding, high + padding], ticksuffix=style.suffix, tickangle=0),
        yaxis=label_axis(labels, showgrid=False, ticklabelstandoff=6),
        shapes=shapes,
        annotations=[*figures, below, *(marks or [])],
        showlegend=False,
        margin={"l": 8, "r": width + 4, "t": 44, "b": 56},
    )


def _table(shown: list[tuple[str, str]], measure: str) -> Table:
    return Table(["Part", capitalised(measure)], [(name, [Entry(cell)]) for name, cell in shown])
