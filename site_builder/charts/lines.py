"""Findings along an axis, a line for each model or group."""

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
from auditfolio.site_builder.results import Results, grouped, position
from auditfolio.site_builder.text.numbers import PERCENT, Style


class Line(NamedTuple):
    trace: Json
    name: str
    findings: Sequence[Finding]


class Guide(NamedTuple):
    """A grey line to hold the others against, in the findings' own units."""

    name: str
    xs: list[float]
    ys: list[float]
    dash: str = "dash"


def dependence(
    results: Results, findings: Sequence[Finding], title: str, y_title: str, style: Style = PERCENT
) -> Chart | None:
    """A curve over a feature's values, above bars that show where the data lie."""
    name, words = findings[0].feature or "", results.words
    column = words.columns[name]
    if column.kind == "category":
        counts = {bar.label: bar.count for bar in column.bars} | {MISSING: column.missing}

        def with_count(finding: Finding) -> str:
            count = counts.get(finding.at or "")
            return words.value(name, finding.at) + (f" ({count:,} rows)" if count else "")

        largest = sorted(counts, key=lambda level: -counts[level])[:12]
        ordered = sorted(findings, key=lambda finding: finding.at not in largest)
        return dots(results, ordered, with_count, style, title, y_title, zero=False)
    traces = [_histogram(column.bars, column.kind == "date")]
    for model, curve in grouped(findings, lambda finding: finding.model).items():
        trace = model_series(words.domain, model)
        colour, known = trace["marker"]["color"], [finding for finding in curve if finding.at != MISSING]
        xs = [finding.at for finding in known]
        edge = [scaled(finding.low, style) for finding in known] + [
            scaled(finding.high, style) for finding in known[::-1]
        ]
        shade = {
            "fill": "toself",
            "fillcolor": translucent(colour, 0.1),
            "line": {"width": 0},
            "mode": "lines",
        }
        traces.append(
            trace | shade | {"x": xs + xs[::-1], "y": edge, "showlegend": False, "hoverinfo": "skip"}
        )
        line = _line(trace, xs, known, style, [f"{words.model(model)}, {words.value(name, x)}" for x in xs])
        traces.append(line | {"marker": trace["marker"] | {"size": 5}})
        if gaps := [finding for finding in curve if finding.at == MISSING]:
            apart = {"xaxis": "x2", "showlegend": False, "mode": "markers"}
            traces.append(_line(trace, ["not<br>recorded"], gaps, style, [words.model(model)]) | apart)
    has_gaps = any(finding.at == MISSING for finding in findings)
    tallest = max((bar.count for bar in column.bars), default=1)
    drawing = figure(
        traces,
        330,
        # In a small chart the legend takes two lines, under the toolbar.
        margin={"l": 8, "r": 16, "t": 84, "b": 8},
        xaxis=axis(
            words.with_unit(name),
            domain=[0, 0.84 if has_gaps else 1],
            anchor="y2",
        ),
        xaxis2=axis(
            domain=[0.88, 1], type="category", showgrid=False, visible=has_gaps, anchor="y2", tickangle=0
        ),
        yaxis=axis(y_title, ticksuffix=style.suffix, domain=[0.15, 1]),
        yaxis2={"domain": [0, 0.12], "visible": False, "range": [0, tallest]},
    )
    return Chart(title, drawing, side_by_side(results, findings, "at", style, words.with_unit(name)))


def curves(
    results: Results, x: str, y: str, title: str, x_title: str, y_title: str, guide: list[float]
) -> Chart:
    """Each model's plot data `x` against `y`, both shares. `guide` is the two ends of what guessing gives."""
    traces, rows = [_guide([0, 100], [100 * end for end in guide])], []
    for card in (card for card in results.models if results.artifacts[card.name].plot):
        xs, ys = (results.artifacts[card.name].plot[name] for name in (x, y))
        shown = [[Entry(PERCENT.number(value)) for value in pair] for pair in zip(xs, ys, strict=True)]
        rows += [(card.label, entries) for entries in shown]
        trace = model_series(results.words.domain, card.name)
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
    return Chart(title, figure(traces, 400, **axes), Table(["Model", x_title, y_title], rows))


def rates(
    results: Results, findings: Sequence[Finding], by: str, title: str, x_title: str, y_title: str
) -> Chart | None:
    """Rates at points: for each model against the chance predicted, or for each group by band of scores."""
    if not findings:
        return None
    words, by_model = results.words, by == "model"
    top = 100 * max(position(finding) for finding in findings)
    traces, rows = [_guide([0, top], [0, top])] if by_model else [], []
    for place, (key, line) in enumerate(grouped(findings, lambda finding: getattr(finding, by)).items()):
        name = words.model(key) if by_model else words.group(line[0].feature, key)
        trace = model_series(words.domain, key) if by_model else series(place, name)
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
    """Each model's figure against the number in `at`."""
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
    """Each model's figures `at` its predictions of an amount. The dashed line has this slope through zero."""
    words, xs = results.words, [position(finding) for finding in findings]
    traces, rows = [_guide([min(xs), max(xs)], [slope * min(xs), slope * max(xs)])], []
    for model, line in grouped(findings, lambda finding: finding.model).items():
        trace, name = model_series(words.domain, model), words.model(model)
        whiskers = error_bars(line, style, translucent(trace["marker"]["color"], 0.45))
        places = list(map(position, line))
        traces.append(_line(trace, places, line, style, [name] * len(line)) | {"error_y": whiskers})
        rows += [(name, [Entry(words.output.number(position(item))), entry(item, style)]) for item in line]
    x_title = f"prediction, in {words.change_unit}"
    drawing = figure(traces, 340, xaxis=axis(x_title), yaxis=axis(y_title))
    return Chart(title, drawing, Table(["Model", x_title, y_title], rows))


def against_guides(
    lines: list[Line], guides: list[Guide], style: Style, x_title: str, y_title: str, **x_axis: object
) -> Json:
    """Findings against the number in `at`, with their intervals."""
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
