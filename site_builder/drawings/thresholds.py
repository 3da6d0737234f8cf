"""Accuracy against the gap between groups, as the threshold moves."""

from auditfolio.site_builder.charts.marks import scaled
from auditfolio.site_builder.figure import Chart, Json, axis, figure, model_series, text
from auditfolio.site_builder.numbers import PERCENT, POINTS
from auditfolio.site_builder.results import Results
from auditfolio.site_builder.sentences.thresholds import cut
from auditfolio.site_builder.tables import Table, entry


def trade_off(results: Results, feature: str) -> Chart:
    words, traces, rows, in_use = results.words, [], [], []
    for card in results.models:
        pairs = list(
            zip(
                results.find("widest_gap", feature=feature, model=card.name),
                results.find("accuracy", model=card.name),
                strict=False,
            )
        )
        names = [f"{card.label} at {cut(words, card.name, gap.at)}" for gap, _ in pairs]
        rows += [
            (name, [entry(gap, POINTS), entry(right, PERCENT)])
            for name, (gap, right) in zip(names, pairs, strict=True)
        ]
        in_use += [gap for gap, right in pairs if right.detail["current"]]
        trace: Json = model_series(words.domain, card.name)
        trace["marker"]["size"] = [14 if right.detail["current"] else 4 for _, right in pairs]
        points = {
            axis_name: [scaled(pair[side].value, PERCENT) for pair in pairs]
            for side, axis_name in enumerate("xy")
        }
        traces.append(
            trace
            | points
            | {"mode": "lines+markers", "line": {"width": 1}, "hovertext": list(map(text, names))}
        )
    gap_title = f"widest gap by {words.label(feature)}, in points"
    drawing = figure(
        traces,
        360,
        xaxis=axis(gap_title, rangemode="tozero"),
        yaxis=axis("decisions that are right", ticksuffix="%"),
    )
    title = (
        f"At the thresholds in use (large marks), the widest gap by {words.label(feature)} in the share "
        f"predicted {words.positive} is {POINTS.span(in_use)}"
    )
    return Chart(
        title, drawing, Table(["Threshold", gap_title.capitalize(), "Decisions that are right"], rows)
    )
