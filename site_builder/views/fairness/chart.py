"""Each group's rates on one chart, over the range that the tolerances allow."""

import math

from auditfolio.artifacts import ModelCard
from auditfolio.findings import Finding
from auditfolio.site_builder.charts.figure import FAINT, GREY, Chart, Json, axis, figure, label_axis, text
from auditfolio.site_builder.results import Results
from auditfolio.site_builder.text.numbers import PERCENT
from auditfolio.site_builder.views.fairness.sentences import TESTS, against, describe, measure
from auditfolio.site_builder.views.fairness.summary import judged
from auditfolio.site_builder.views.fairness.tables import shown_groups, test_table
from auditfolio.specs.analyses.fairness import Gap, Rates

# The shape tells the verdict too, for readers who cannot tell the colours apart.
MARKS = {
    "disparity": {"color": "#D55E00", "symbol": "diamond"},
    "inconclusive": {"color": "#8C8C8C", "symbol": "circle-open"},
    "too_few": {"color": "#8C8C8C", "symbol": "square-open"},
    "within_tolerance": {"color": "#0072B2", "symbol": "circle"},
}
# In pixels: a group's line, and a line of a heading. In letters: as wide as a phone allows.
LINE_HEIGHT, HEADING_HEIGHT, HEADING_WIDTH = 21, 15, 42


def rates_chart(results: Results, feature: str, card: ModelCard) -> Chart:
    """A line for each test and group. The table also holds those that have no figures."""
    words, groups = results.words, shown_groups(results, feature)
    found = judged(results, feature=feature, model=card.name)
    tests = [
        test
        for name in TESTS
        for group in groups
        for test in found
        if (test.metric, test.group) == (name, group)
    ]
    labels: list[str] = []
    headings, lines = [], []
    for name, title in TESTS.items():
        drawn = [test for test in tests if test.metric == name and test.value is not None]
        if drawn:
            heading = text(f"{title}, against {against(drawn[0], words)}", HEADING_WIDTH)
            heading = f"<b>{heading}</b><br>{text(measure(name, words), HEADING_WIDTH)}"
            room = math.ceil((heading.count("<br>") + 1) * HEADING_HEIGHT / LINE_HEIGHT)
            headings.append(_heading(heading, len(labels) + (room - 1) / 2))
            labels += [""] * room
        for test in drawn:
            lines.append((len(labels), test))
            labels.append(
                text(words.group(feature, test.group) + (f", band {test.at}" if test.at else ""), 24, 1)
            )
    traces = [
        _marks(results, verdict, same)
        for verdict in MARKS
        if (same := [(line, test) for line, test in lines if test.verdict == verdict])
    ]
    drawing = figure(
        traces,
        105 + LINE_HEIGHT * len(labels),
        xaxis=axis("the group's rate", ticksuffix="%", rangemode="tozero"),
        yaxis=label_axis(labels, showgrid=False, ticklabelstandoff=6),
        shapes=[shape for line, test in lines for shape in _allowed(results, line, test)],
        annotations=headings,
        showlegend=True,
    )
    title = f"{card.label}, by {words.label(feature)}: each group's rates, and the range within tolerance"
    return Chart(title, drawing, test_table(words, tests))


def tolerated(test: Finding[Rates], difference: float, ratio: float) -> tuple[float, float]:
    """The rates that would be within both tolerances of the reference's."""
    base = test.detail.reference_rate
    if not isinstance(test.detail, Gap):
        return base * ratio, 1
    low, high = base * ratio, base / ratio
    if test.detail.ratio_of_complements:
        low, high = 1 - (1 - base) / ratio, 1 - (1 - base) * ratio
    return max(low, base - difference), min(high, base + difference)


def _allowed(results: Results, line: int, test: Finding[Rates]) -> list[Json]:
    low, high = tolerated(test, results.plot["difference"], results.plot["ratio"])
    base, row = 100 * test.detail.reference_rate, {"y0": line - 0.5, "y1": line + 0.5, "layer": "below"}
    return [
        row | {"type": "rect", "x0": 100 * low, "x1": 100 * high, "fillcolor": FAINT, "line": {"width": 0}},
        row | {"type": "line", "x0": base, "x1": base, "line": {"color": GREY, "width": 1.5}},
    ]


def _heading(words: str, line: float) -> Json:
    place = {"name": "heading", "xref": "paper", "x": 0, "xanchor": "left", "y": line}
    return place | {"text": words, "align": "left", "showarrow": False, "font": {"size": 11}}


def _marks(results: Results, verdict: str, lines: list[tuple[int, Finding[Rates]]]) -> Json:
    rates = [test.detail.rate * PERCENT.scale for _, test in lines]
    lows, highs = zip(*(_interval(test) for _, test in lines), strict=True)
    return {
        "type": "scatter",
        "mode": "markers",
        "name": verdict.replace("_", " "),
        "marker": MARKS[verdict] | {"size": 9},
        "x": rates,
        "y": [line for line, _ in lines],
        "error_x": {
            "array": [high - rate for rate, high in zip(rates, highs, strict=True)],
            "arrayminus": [rate - low for rate, low in zip(rates, lows, strict=True)],
            "color": MARKS[verdict]["color"],
            "thickness": 1.3,
            "width": 0,
        },
        "hoverinfo": "text",
        "hovertext": [text(describe(test, results.words), 50, 10) for _, test in lines],
    }


def _interval(test: Finding[Rates]) -> list[float]:
    """The interval of the gap or the ratio, carried onto the scale of rates."""
    base = test.detail.reference_rate
    ends = [base + end if isinstance(test.detail, Gap) else base * end for end in test.interval]
    return [PERCENT.scale * min(1, max(0, end)) for end in ends]
