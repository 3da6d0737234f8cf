"""Line charts of findings, with a line for each model or group."""

from collections.abc import Sequence
from typing import NamedTuple

from auditfolio.findings import MISSING, Finding
from auditfolio.results.artifacts import Bar
from auditfolio.site_builder.charts.dot_plot import dots
from auditfolio.site_builder.charts.figure import (
    GREY,
    Chart,
    Json,
    axis,
    figure,
    model_series,
    series,
    text,
    translucent,
)
from auditfolio.site_builder.charts.marks import error_bars, hover_text, scaled
from auditfolio.site_builder.components.tables import Entry, Table, entry, side_by_side
from auditfolio.site_builder.results import ANY, Results, grouped, position
from auditfolio.site_builder.text.numbers import PERCENT, Style
from auditfolio.site_builder.text.words import Words


class Line(NamedTuple):
    """One line of findings. `trace` comes from `series` or `model_series`."""

    trace: Json
    name: str
    findings: Sequence[Finding]


class Guide(NamedTuple):
    """A grey reference line, in the findings' own units."""

    name: str
    xs: list[float]
    ys: list[float]
    dash: str = "dash"


def dependence(
    results: Results, findings: Sequence[Finding], title: str, y_title: str, style: Style = PERCENT
) -> Chart | None:
    """Plot each model's curve over one feature's values, above a histogram of the feature.

    Missing values get a labelled panel. A categorical feature gets a dot plot of its 12 commonest levels
    instead, or None if no finding can be drawn. `findings` must not be empty.
    """
    name = findings[0].feature or ""
    words = results.words
    column = words.columns[name]
    if column.kind == "category":
        return _by_category(results, findings, title, y_title, style)
    traces = [_histogram(column.bars, column.kind == "date")]
    for model, curve in grouped(findings, lambda finding: finding.model).items():
        traces += _curve_traces(words, model, curve, style)
    missing = [finding.figure for finding in findings if finding.at == MISSING]
    has_missing = bool(missing)
    # The label stands by the points, since the axis is often off screen.
    label = {"text": "not<br>recorded", "xref": "x2", "x": 0, "yanchor": "bottom", "yshift": 6}
    labels = [label | {"y": scaled(max(missing), style), "showarrow": False}] if missing else []
    tallest = max((bar.count for bar in column.bars), default=1)
    drawing = figure(
        traces,
        330,
        # In a small chart the legend takes two lines, under the toolbar.
        margin={"l": 8, "r": 16, "t": 84, "b": 8},
        xaxis=axis(
            words.with_unit(name),
            domain=[0, 0.84 if has_missing else 1],
            anchor="y2",
        ),
        xaxis2=axis(domain=[0.88, 1], type="category", visible=False, anchor="y2"),
        annotations=labels,
        yaxis=axis(y_title, ticksuffix=style.suffix, domain=[0.15, 1]),
        yaxis2={"domain": [0, 0.12], "visible": False, "range": [0, tallest]},
    )
    return Chart(title, drawing, side_by_side(results, findings, "at", style, words.with_unit(name)))


def _by_category(
    results: Results, findings: Sequence[Finding], title: str, y_title: str, style: Style
) -> Chart | None:
    """Return `dependence` for a categorical feature: a dot plot, or None if no finding can be drawn.

    It draws up to 12 levels, preferring the commonest, and labels each with its row count. The chart's table
    has all the levels.
    """
    name = findings[0].feature
    words = results.words
    column = words.columns[name]
    counts = {bar.label: bar.count for bar in column.bars} | {MISSING: column.missing}

    def with_count(finding: Finding) -> str:
        count = counts.get(finding.at or "")
        return words.value(name, finding.at) + (f" ({count:,} rows)" if count else "")

    largest = sorted(counts, key=lambda level: -counts[level])[:12]
    ordered = sorted(findings, key=lambda finding: finding.at not in largest)
    return dots(results, ordered, with_count, style, title, y_title, zero=False)


def _curve_traces(words: Words, model: str | None, curve: list[Finding], style: Style) -> list[Json]:
    """Return the traces of one model's curve: its confidence band, its line, and any point for missing.

    `curve` must not be empty, and is drawn in its own order. The point for missing values is on a second x
    axis.
    """
    name = curve[0].feature
    traces = []
    trace = model_series(words.domain, model)
    colour = trace["marker"]["color"]
    known = [finding for finding in curve if finding.at != MISSING]
    xs = [finding.at for finding in known]
    band_outline = [scaled(finding.low, style) for finding in known] + [
        scaled(finding.high, style) for finding in known[::-1]
    ]
    band_style = {
        "fill": "toself",
        "fillcolor": translucent(colour, 0.1),
        "line": {"width": 0},
        "mode": "lines",
    }
    traces.append(
        trace | band_style | {"x": xs + xs[::-1], "y": band_outline, "showlegend": False, "hoverinfo": "skip"}
    )
    line = _line(trace, xs, known, style, [f"{words.model(model)}, {words.value(name, x)}" for x in xs])
    traces.append(line | {"marker": trace["marker"] | {"size": 5}})
    if at_missing := [finding for finding in curve if finding.at == MISSING]:
        apart = {"xaxis": "x2", "showlegend": False, "mode": "markers"}
        traces.append(_line(trace, ["not<br>recorded"], at_missing, style, [words.model(model)]) | apart)
    return traces


def curves(
    results: Results, x: str, y: str, title: str, x_title: str, y_title: str, guide: list[float]
) -> Chart:
    """Plot each model's plot data `y` against `x`, both shares, as in a ROC curve.

    `guide` holds the y values at x = 0 and x = 1 of the line that guessing would give. A large marker shows
    each model's operating point, if its findings of the metrics `x` and `y` have values. Models without plot
    data are left out.
    """
    traces = [_guide([0, 100], [100 * end for end in guide])]
    markers = []
    rows = []
    for card in (card for card in results.models if results.artifacts[card.name].plot):
        trace = model_series(results.words.domain, card.name)
        point = results.find(x, y, model=card.name, value=ANY)
        if len(point) == 2:
            markers.append(_operating_point(trace, card.label, *point))
            cells = [Entry(PERCENT.value(finding), finding=finding) for finding in point]
            rows.append((f"{card.label}, operating point", cells))
        xs, ys = (results.artifacts[card.name].plot[name] for name in (x, y))
        shown = [[Entry(PERCENT.number(value)) for value in pair] for pair in zip(xs, ys, strict=True)]
        rows += [(card.label, entries) for entries in shown]
        hover = [text(f"{card.label}: {across.text}, {up.text}") for across, up in shown]
        traces.append(
            trace
            | {"x": [100 * value for value in xs], "y": [100 * value for value in ys], "hovertext": hover}
            | {
                "mode": "lines" if len(xs) > 8 else "lines+markers",
                "line": {"color": trace["marker"]["color"]},
            }
        )
    axes = {
        name: axis(label, ticksuffix="%", range=[-2, 102])
        for name, label in (("xaxis", x_title), ("yaxis", y_title))
    }
    return Chart(title, figure(traces + markers, 400, **axes), Table(["Model", x_title, y_title], rows))


def _operating_point(trace: Json, label: str, across: Finding, up: Finding) -> Json:
    """Return `trace` as one large marker, at the two rates that the model's own decisions have."""
    return trace | {
        "x": [scaled(across.value, PERCENT)],
        "y": [scaled(up.value, PERCENT)],
        "mode": "markers",
        "marker": trace["marker"] | {"size": 14, "line": {"color": "white", "width": 1.5}},
        "showlegend": False,
        "hovertext": [text(f"{label}, operating point: {PERCENT.value(across)}, {PERCENT.value(up)}")],
    }


def rates(
    results: Results, findings: Sequence[Finding], by: str, title: str, x_title: str, y_title: str
) -> Chart | None:
    """Plot observed rates as calibration curves, or return None if there are no findings.

    If `by` is "model", x is the predicted probability. If it is "group", x is the number of the score band.
    Only the chart by model has the dashed diagonal. There is a line with error bars for each model or group,
    and x comes from each finding's `at`.
    """
    if not findings:
        return None
    words = results.words
    by_model = by == "model"
    top = 100 * max(position(finding) for finding in findings)
    traces = [_guide([0, top], [0, top])] if by_model else []
    rows = []
    for index, (key, line) in enumerate(grouped(findings, lambda finding: getattr(finding, by)).items()):
        name = words.model(key) if by_model else words.group(line[0].feature, key)
        trace = model_series(words.domain, key) if by_model else series(index, name)
        xs = [position(finding) * (100 if by_model else 1) for finding in line]
        whiskers = error_bars(line, PERCENT, translucent(trace["marker"]["color"], 0.45))
        traces.append(_line(trace, xs, line, PERCENT, [name] * len(line)) | {"error_y": whiskers})
        for x, finding in zip(xs, line, strict=True):
            rows.append((name, [Entry(f"{x:.1f}%" if by_model else f"{x:.0f}"), entry(finding, PERCENT)]))
    x_axis = axis(x_title, ticksuffix="%") if by_model else axis(x_title, dtick=1)
    drawing = figure(traces, 400, xaxis=x_axis, yaxis=axis(y_title, ticksuffix="%", rangemode="tozero"))
    return Chart(title, drawing, Table([by.capitalize(), x_title, y_title], rows))


def budgets(
    results: Results,
    findings: Sequence[Finding],
    title: str,
    x_title: str,
    y_title: str,
    style: Style = PERCENT,
) -> Chart:
    """Plot each model's values and intervals against the number in `at`, with both axes from zero."""
    traces = []
    for model, line in grouped(findings, lambda finding: finding.model).items():
        trace = model_series(results.words.domain, model)
        whiskers = error_bars(line, style, translucent(trace["marker"]["color"], 0.45))
        names = [results.words.model(model)] * len(line)
        traces.append(
            _line(trace, [finding.at for finding in line], line, style, names) | {"error_y": whiskers}
        )
    drawing = figure(
        traces,
        320,
        xaxis=axis(x_title, rangemode="tozero"),
        yaxis=axis(y_title, ticksuffix=style.suffix, rangemode="tozero"),
    )
    return Chart(title, drawing, side_by_side(results, findings, "at", style, x_title.capitalize()))


def by_prediction(
    results: Results, findings: Sequence[Finding], style: Style, title: str, y_title: str, slope: float = 0
) -> Chart:
    """Plot each regression model's values and intervals against its predictions, which are in `at`.

    The dashed reference line passes through zero with this slope. `findings` must not be empty.
    """
    words = results.words
    xs = [position(finding) for finding in findings]
    traces = [_guide([min(xs), max(xs)], [slope * min(xs), slope * max(xs)])]
    rows = []
    for model, line in grouped(findings, lambda finding: finding.model).items():
        trace = model_series(words.domain, model)
        name = words.model(model)
        whiskers = error_bars(line, style, translucent(trace["marker"]["color"], 0.45))
        positions = list(map(position, line))
        traces.append(_line(trace, positions, line, style, [name] * len(line)) | {"error_y": whiskers})
        rows += [(name, [Entry(words.output.number(position(item))), entry(item, style)]) for item in line]
    x_title = f"prediction, in {words.change_unit}"
    drawing = figure(traces, 340, xaxis=axis(x_title), yaxis=axis(y_title))
    return Chart(title, drawing, Table(["Model", x_title, y_title], rows))


def against_guides(
    lines: list[Line], guides: list[Guide], style: Style, x_title: str, y_title: str, **x_axis: object
) -> Json:
    """Return a Plotly figure of the findings and their intervals against `at`, over named guides.

    The findings' values and the guides' y values are scaled by `style`. The y axis includes zero, and
    `x_axis` holds Plotly's settings for the other.
    """
    traces = []
    for name, xs, ys, dash in guides:
        guide = _guide(xs, [style.scale * y for y in ys])
        traces.append(guide | {"name": name, "showlegend": True, "line": guide["line"] | {"dash": dash}})
    for trace, name, findings in lines:
        whiskers = error_bars(findings, style, translucent(trace["marker"]["color"], 0.45))
        line = _line(trace, list(map(position, findings)), findings, style, [name] * len(findings))
        traces.append(line | {"error_y": whiskers, "marker": trace["marker"] | {"size": 6}})
    y_axis = axis(y_title, ticksuffix=style.suffix, rangemode="tozero")
    return figure(traces, 380, xaxis=axis(x_title, **x_axis), yaxis=y_axis)


def _line(
    trace: Json, xs: Sequence[object], findings: Sequence[Finding], style: Style, names: list[str]
) -> Json:
    """Return `trace` with the findings as a line. `names` starts each point's hover text.

    The values are scaled by `style`, but `xs` are not. The line has markers and no error bars. `names` needs
    an entry for each finding.
    """
    return trace | {
        "x": list(xs),
        "y": [scaled(finding.value, style) for finding in findings],
        "mode": "lines+markers",
        "line": {"color": trace["marker"]["color"], "width": 2},
        "hovertext": [
            hover_text(name, entry(finding, style)) for name, finding in zip(names, findings, strict=True)
        ],
    }


def _guide(xs: list[float], ys: list[float]) -> Json:
    """Return the trace of a dashed grey line, in the axes' units."""
    line = {"color": GREY, "dash": "dash", "width": 1}
    return {
        "type": "scatter",
        "x": xs,
        "y": ys,
        "mode": "lines",
        "line": line,
        "showlegend": False,
        "hoverinfo": "skip",
    }


def _histogram(bars: list[Bar], dates: bool) -> Json:
    """Return the trace of a column's histogram, for the secondary y axis.

    Bars with an end start at their label and, unless they are `dates`, span their bin.
    """
    trace = {
        "type": "bar",
        "x": [bar.label for bar in bars],
        "y": [bar.count for bar in bars],
        "yaxis": "y2",
        "marker": {"color": "rgba(128,128,128,0.4)"},
        "showlegend": False,
        "hovertext": [f"{bar.count:,} rows" for bar in bars],
        "hoverinfo": "text",
    }
    if bars and bars[0].end is not None:
        trace["offset"] = 0
        if not dates:
            trace["width"] = [
                0.94 * (float(bar.end) - float(bar.label)) for bar in bars if bar.end is not None
            ]
    return trace
