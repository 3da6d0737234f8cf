"""The readable models, drawn whole."""

from typing import Any

from auditfolio.findings import MISSING
from auditfolio.site_builder.figure import (
    COLOURS,
    FAINT,
    GREY,
    Chart,
    Json,
    axis,
    figure,
    label_axis,
    rule,
    text,
    translucent,
)
from auditfolio.site_builder.numbers import DECIMAL, PERCENT
from auditfolio.site_builder.results import Results
from auditfolio.site_builder.tables import Entry, Table


def shape(results: Results, feature: str) -> Chart | None:
    words, found = results.words, results.find("shape", feature=feature)
    if not found:
        return None
    labels = [words.value(feature, finding.at) for finding in found]
    terms = [DECIMAL.number(finding.value) for finding in found]
    trace: Json = {"type": "scatter", "marker": {"color": COLOURS[5]}, "hoverinfo": "text", "mode": "markers"}
    trace["hovertext"] = [text(f"{label}: {term}") for label, term in zip(labels, terms, strict=True)]
    title, term_axis = (
        f"{words.quoted(feature)} adds {DECIMAL.span(found)} to the log-odds of {words.positive}",
        axis("added to the log-odds"),
    )
    if words.columns[feature].kind == "category":
        places = list(range(len(found)))
        y_axis = label_axis([text(label, 24, 1) for label in labels])
        drawing = figure(
            [trace | {"x": [finding.value for finding in found], "y": places}],
            100 + 22 * len(found),
            xaxis=term_axis,
            yaxis=y_axis,
            shapes=[rule(0)],
        )
    else:
        known = [finding for finding in found if finding.at != MISSING]
        title += f"; when not recorded, {terms[-1]}" if len(known) < len(found) else ""
        curve = {
            "x": [finding.at for finding in known],
            "y": [finding.value for finding in known],
            "mode": "lines+markers",
        }
        drawing = figure([trace | curve], 240, xaxis=axis(words.with_unit(feature)), yaxis=term_axis)
    return Chart(
        title,
        drawing,
        Table(
            [words.label(feature), "Added to the log-odds"],
            [(label, [Entry(term)]) for label, term in zip(labels, terms, strict=True)],
        ),
    )


def tree(results: Results, table: Table) -> Chart:
    """From left to right, so that each leaf has a line of its own."""
    words, traces, boxes = results.words, [], []
    leaves = {finding.at: finding for finding in results.find("leaf")}

    def place(node: dict[str, Any], depth: int) -> tuple[float, float]:
        if "leaf" in node:
            leaf = leaves[node["leaf"]]
            label, y, fill = (
                f"<b>{PERCENT.number(leaf.detail['chance'], 0)}</b>",
                float(node["leaf"]),
                translucent(COLOURS[5], 0.1 + 0.5 * (leaf.detail["chance"] or 0)),
            )
        else:
            ends = {answer: place(node[answer], depth + 1) for answer in ("no", "yes")}
            label, y, fill = (
                text(f"{words.condition(node)}?", 20, 4),
                (ends["no"][1] + ends["yes"][1]) / 2,
                FAINT,
            )
            for answer, (x, end) in ends.items():
                line = {
                    "x": [depth + 0.9, depth + 0.9, x + 0.05],
                    "y": [y, end, end],
                    "line": {"color": GREY, "width": 1},
                }
                traces.append({"type": "scatter", "mode": "lines", "hoverinfo": "skip"} | line)
                boxes.append(
                    {
                        "x": depth + 0.9,
                        "y": end,
                        "text": answer,
                        "xanchor": "right",
                        "showarrow": False,
                        "font": {"size": 10},
                    }
                )
        width = {} if "leaf" in node else {"width": 118}
        boxes.append(
            {
                "x": depth + 0.05,
                "y": y,
                "text": label,
                "xanchor": "left",
                "bgcolor": fill,
                "showarrow": False,
                "font": {"size": 11},
                "borderpad": 3,
            }
            | width
        )
        return depth, y

    place(results.artifacts[None].plot["tree"], 0)
    traces = traces or [{"type": "scatter", "x": [0], "y": [1], "mode": "lines"}]
    hidden = {
        "xaxis": {"visible": False, "range": [0, 4.4]},
        "yaxis": {"visible": False, "range": [len(leaves) + 0.6, 0.4]},
    }
    drawing = figure(
        traces,
        20 + 76 * len(leaves),
        annotations=boxes,
        showlegend=False,
        meta={"minWidth": 660},
        margin=dict.fromkeys("lrtb", 0),
        **hidden,
    )
    return Chart(
        f"Follow the answers from the left. Each end is the tree's chance of {words.positive}", drawing, table
    )
