"""Chart each group's rates, or differences between means, over the range that is within tolerance."""

import math

from auditfolio.findings import Finding
from auditfolio.results.artifacts import ModelCard
from auditfolio.site_builder.charts.figure import FAINT, GREY, Chart, Json, axis, figure, label_axis, text
from auditfolio.site_builder.results import Results
from auditfolio.site_builder.text.numbers import PERCENT
from auditfolio.site_builder.text.words import Words
from auditfolio.site_builder.views.fairness.concerns import find_tests
from auditfolio.site_builder.views.fairness.phrases import TESTS, against, band, limit, measure
from auditfolio.site_builder.views.fairness.sentences import describe
from auditfolio.site_builder.views.fairness.tables import actual_difference, shown_groups, test_table
from auditfolio.specs.analyses.fairness import MEAN_OF, Gap, MeanGap, Rates
from auditfolio.specs.plots.fairness import FairnessPlot
from auditfolio.verdicts import VerdictName

# The shape tells the verdict too, for readers who cannot tell the colours apart.
MARKS: dict[VerdictName, Json] = {
    "disparity": {"color": "#D55E00", "symbol": "diamond"},
    "inconclusive": {"color": "#8C8C8C", "symbol": "circle-open"},
    "too_few": {"color": "#8C8C8C", "symbol": "square-open"},
    "within_tolerance": {"color": "#0072B2", "symbol": "circle"},
}
# In pixels: the height of a group's line, and of a line of a heading.
LINE_HEIGHT = 21
HEADING_HEIGHT = 15
# In characters: as wide as a phone allows.
HEADING_WIDTH = 42
# A range with no upper limit is drawn up to this multiple of the furthest mark.
OVERHANG = 1.5


def rates_chart(results: Results, feature: str, card: ModelCard, of_means: bool = False) -> Chart:
    """Return one model's chart for an attribute, with a line for each test and shown group.

    `of_means` selects the tests of means, or else of rates. Tests without a value are only in its table.
    """
    words = results.words
    tests = _shown_tests(results, feature, card.name, of_means)
    labels, headings, lines = _lay_out(words, feature, tests)
    traces = [
        _marks(results, verdict, same)
        for verdict in MARKS
        if (same := [(line, test) for line, test in lines if test.verdict == verdict])
    ]
    furthest = max((end for _, test in lines for end in _mark_and_interval(test)), default=0)
    x_axis = (
        axis(f"difference from the reference group, in {words.change_unit}")
        if of_means
        else axis("the group's rate", ticksuffix="%", rangemode="tozero")
    )
    drawing = figure(
        traces + _actual_differences(results, lines),
        105 + LINE_HEIGHT * len(labels),
        xaxis=x_axis,
        yaxis=label_axis(labels, showgrid=False, ticklabelstandoff=6),
        shapes=[shape for line, test in lines for shape in _tolerance_shapes(results, line, test, furthest)],
        annotations=headings,
        showlegend=True,
    )
    shown = "differences" if of_means else "rates"
    title = f"{card.label}, by {words.label(feature)}: each group's {shown}"
    return Chart(title, drawing, test_table(results, tests))


def _shown_tests(results: Results, feature: str, model: str, of_means: bool) -> list[Finding]:
    """Return the shown groups' tests of means, or else of rates, in the order of TESTS and then of groups."""
    groups = shown_groups(results, feature)
    found = find_tests(results, feature=feature, model=model)
    return [
        test
        for name in TESTS
        for group in groups
        for test in found
        if (test.metric, test.group) == (name, group) and (name in MEAN_OF) == of_means
    ]


def _lay_out(
    words: Words, feature: str, tests: list[Finding]
) -> tuple[list[str], list[Json], list[tuple[int, Finding]]]:
    """Return each line's label, the headings' annotations, and (line, test) for each test with a value.

    The lines that a heading takes have empty labels.
    """
    labels: list[str] = []
    headings = []
    lines = []
    for name, title in TESTS.items():
        drawn = [test for test in tests if test.metric == name and test.value is not None]
        if drawn:
            heading = text(f"{title}, against {against(drawn[0], words)}", HEADING_WIDTH)
            heading = f"<b>{heading}</b><br>{text(measure(drawn[0].updated(at=None), words), HEADING_WIDTH)}"
            heading_lines = math.ceil((heading.count("<br>") + 1) * HEADING_HEIGHT / LINE_HEIGHT)
            headings.append(_heading(heading, len(labels) + (heading_lines - 1) / 2))
            labels += [""] * heading_lines
        for test in drawn:
            lines.append((len(labels), test))
            labels.append(
                text(", ".join(filter(None, [words.group(feature, test.group), band(test, words)])), 24, 1)
            )
    return labels, headings, lines


def tolerated(test: Finding[Rates], difference: float, ratio: float) -> tuple[float, float]:
    """Return the lowest and highest rate within both the `difference` and `ratio` tolerances.

    For an impact ratio, only the lower limit on the ratio applies. Its range then ends at 1. If the test
    compares the complements of the rates, `ratio` limits those. `difference` and `ratio` are measured from
    the reference group's rate. Both ends are fractions.
    """
    base = test.detail.reference_rate
    if not isinstance(test.detail, Gap):
        return base * ratio, 1
    low = base * ratio
    high = base / ratio
    if test.detail.ratio_of_complements:
        low = 1 - (1 - base) / ratio
        high = 1 - (1 - base) * ratio
    return max(low, base - difference), min(high, base + difference)


def _tolerance_shapes(results: Results, line: int, test: Finding, furthest: float) -> list[Json]:
    """Return the shaded range of tolerance and the reference group's tick, for one line of the chart.

    An impact ratio's range has no upper limit, so it is cut off beyond `furthest`, the chart's largest x.
    Rates are in percent. For a test of means, the range is symmetric and the tick is at zero.
    """
    if isinstance(test.detail, MeanGap):
        high = test.detail.tolerated or limit(results)
        low = -high
        base = 0.0
    else:
        plot = results.shared_plot(FairnessPlot)
        ends = tolerated(test, plot["difference"], plot["ratio"])
        low, high, base = (PERCENT.scale * rate for rate in (*ends, test.detail.reference_rate))
        # An impact ratio has no upper limit, and a range up to 100% would squeeze small rates together.
        high = high if isinstance(test.detail, Gap) else min(high, max(furthest, base) * OVERHANG)
    row = {"y0": line - 0.5, "y1": line + 0.5, "layer": "below"}
    return [
        row | {"type": "rect", "x0": low, "x1": high, "fillcolor": FAINT, "line": {"width": 0}},
        row | {"type": "line", "x0": base, "x1": base, "line": {"color": GREY, "width": 1.5}},
    ]


def _actual_differences(results: Results, lines: list[tuple[int, Finding]]) -> list[Json]:
    """Return a list of one trace that marks the differences in true outcomes, or none if there are none.

    Only tests of mean predictions have such a difference (see `actual_difference`). Without any, the list is
    empty.
    """
    gaps = {line: gap for line, test in lines if (gap := actual_difference(results, test)) is not None}
    trace = {
        "type": "scatter",
        "mode": "markers",
        "name": "difference in actual outcomes",
        "marker": {"color": GREY, "symbol": "x", "size": 8},
        "x": list(gaps.values()),
        "y": list(gaps),
        "hoverinfo": "x+name",
    }
    return [trace] if gaps else []


def _heading(words: str, line: float) -> Json:
    """Return the annotation for a test's heading, centred on this line."""
    position = {"name": "heading", "xref": "paper", "x": 0, "xanchor": "left", "y": line}
    return position | {"text": words, "align": "left", "showarrow": False, "font": {"size": 11}}


def _marks(results: Results, verdict: VerdictName, lines: list[tuple[int, Finding[Rates]]]) -> Json:
    """Return one trace of all the (line, test) pairs, with error bars and this verdict's marker.

    The pairs are not filtered by verdict, and there must be at least one.
    """
    rates, lows, highs = zip(*(_mark_and_interval(test) for _, test in lines), strict=True)
    return {
        "type": "scatter",
        "mode": "markers",
        "name": verdict.replace("_", " "),
        "marker": MARKS[verdict] | {"size": 9},
        "x": list(rates),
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


def _mark_and_interval(test: Finding) -> list[float]:
    """Return [x, low, high] in the axis's units.

    The interval of a difference or ratio of rates is converted to rates, holding the reference rate fixed.
    Rates are clipped to the range from 0 to 100, in percent. A difference between means is returned as it is.
    """
    if isinstance(test.detail, MeanGap):
        return [test.figure, *test.interval]
    base = test.detail.reference_rate
    ends = [base + end if isinstance(test.detail, Gap) else base * end for end in test.interval]
    return [PERCENT.scale * min(1, max(0, rate)) for rate in (test.detail.rate, *ends)]
