"""The tables and charts that show the interpretable models in full."""

from typing import cast

from auditfolio.findings import MISSING, Finding
from auditfolio.site_builder.charts.figure import (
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
from auditfolio.site_builder.components.tables import Entry, Table, entry
from auditfolio.site_builder.results import Results
from auditfolio.site_builder.text.numbers import (
    DECIMAL,
    PERCENT,
    Style,
)
from auditfolio.site_builder.text.words import Words
from auditfolio.specs.analyses.baselines import LEAF, RULE, Part
from auditfolio.specs.details import Condition
from auditfolio.specs.plots.baselines import BaselinesPlot, Leaf, Split


def term_format(words: Words) -> tuple[Style, str]:
    """Return the number style of the additive model's terms, and the name of what they add up to."""
    return (words.change, words.quantity) if words.is_amount else (DECIMAL, f"log-odds of {words.positive}")


def _predicted(part: Finding[Part], words: Words) -> str:
    """Format the prediction of a rule or a leaf."""
    return words.output.number(part.detail.chance, words.output.fewest)


def covered(results: Results, metric: str) -> Table:
    """Return a table of the rules or leaves, as `metric` says, with prediction, support and true outcome.

    A row is labelled "If" and its conditions, or "Else, if" for a rule after the first. One with no
    conditions is "Otherwise".
    """
    words = results.words

    def label(finding: Finding[Part]) -> str:
        opening = "Else, if" if metric == RULE.name and finding.at != 1 else "If"
        return (
            f"{opening} {words.conditions(finding.detail.conditions)}"
            if finding.detail.conditions
            else "Otherwise"
        )

    rows = [
        (
            label(item),
            [
                Entry(_predicted(item, words)),
                Entry(PERCENT.number(item.detail.support, 0)),
                entry(item, words.output),
            ],
        )
        for item in results.find(metric)
    ]
    return Table(
        [
            metric.capitalize(),
            f"Then the {words.quantity} is",
            "Held-out rows covered (support)",
            f"Actual mean, in {words.change_unit}" if words.is_amount else "Actual rate (precision)",
        ],
        rows,
        model="rules" if metric == RULE.name else "tree",
    )


def shape(results: Results, feature: str) -> Chart | None:
    """Return a chart of the additive model's shape function for a feature, or None if it has none.

    A category gets a dot for each level, and any other feature a line. A line leaves out the term for a
    missing value, which the title gives instead. The title gives the range of the terms, which are in
    log-odds or, in regression, in the target's unit.
    """
    words = results.words
    found = results.find("shape", feature=feature)
    if not found:
        return None
    labels = [words.value(feature, finding.at) for finding in found]
    style, total = term_format(words)
    added = words.change_unit if words.is_amount else "log-odds"
    terms = [style.number(finding.value) for finding in found]
    trace: Json = {"type": "scatter", "marker": {"color": COLOURS[5]}, "hoverinfo": "text", "mode": "markers"}
    trace["hovertext"] = [text(f"{label}: {term}") for label, term in zip(labels, terms, strict=True)]
    title = f"{words.quoted(feature)} adds {style.span(found)} to the {total}"
    term_axis = axis(f"added, in {added}")
    if words.columns[feature].kind == "category":
        indices = list(range(len(found)))
        y_axis = label_axis([text(label, 24, 1) for label in labels])
        drawing = figure(
            [trace | {"x": [finding.value for finding in found], "y": indices}],
            100 + 22 * len(found),
            xaxis=term_axis,
            yaxis=y_axis,
            shapes=[rule(0)],
        )
    else:
        known = [finding for finding in found if finding.at != MISSING]
        if len(known) < len(found):
            title += f". When it is not recorded, it adds {terms[-1]}"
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
            [words.label(feature), f"Added, in {added}"],
            [(label, [Entry(term)]) for label, term in zip(labels, terms, strict=True)],
            model="gam",
            unit=added,
        ),
    )


def tree(results: Results, table: Table) -> Chart:
    """Return a drawing of the decision tree, from left to right so that each leaf has its own line.

    Leaves are shaded by their predictions. `table` becomes the chart's table unchanged.
    """
    words = results.words
    traces: list[Json] = []
    boxes: list[Json] = []
    leaves = {finding.at: finding for finding in results.find(LEAF)}
    known = [leaf.detail.chance for leaf in leaves.values() if leaf.detail.chance is not None]
    low, high = (min(known), max(known)) if words.is_amount else (0, 1)

    def add_box(label: str, depth: int, y: float, fill: str, **size: int) -> None:
        box = {"x": depth + 0.05, "y": y, "text": label, "xanchor": "left", "bgcolor": fill}
        boxes.append(box | {"showarrow": False, "font": {"size": 11}, "borderpad": 3} | size)

    def add_branch(answer: str, depth: int, start: float, end: float) -> None:
        """Add the labelled line from a question at height `start` to its child at height `end`."""
        bend = depth + 0.9
        line = {"x": [bend, bend, depth + 1.05], "y": [start, end, end], "line": {"color": GREY, "width": 1}}
        traces.append({"type": "scatter", "mode": "lines", "hoverinfo": "skip"} | line)
        label = {"x": bend, "y": end, "text": answer, "xanchor": "right"}
        boxes.append(label | {"showarrow": False, "font": {"size": 10}})

    def add_leaf(node: Leaf, depth: int) -> float:
        leaf = leaves[node["leaf"]]
        prediction = leaf.detail.chance
        fill = FAINT
        if prediction is not None:
            fill = translucent(COLOURS[5], 0.1 + 0.5 * (prediction - low) / (high - low or 1))
        y = float(node["leaf"])
        add_box(f"<b>{_predicted(leaf, words)}</b>", depth, y, fill)
        return y

    def add_subtree(node: Split | Leaf, depth: int) -> float:
        """Add the subtree's boxes and lines to `boxes` and `traces`, and return its root's height."""
        if "leaf" in node:
            return add_leaf(cast(Leaf, node), depth)
        no = add_subtree(node["no"], depth + 1)
        yes = add_subtree(node["yes"], depth + 1)
        y = (no + yes) / 2
        add_branch("no", depth, y, no)
        add_branch("yes", depth, y, yes)
        condition = Condition.model_validate(
            {key: value for key, value in node.items() if key in Condition.model_fields}
        )
        add_box(text(f"{words.condition(condition)}?", 20, 4), depth, y, FAINT, width=118)
        return y

    add_subtree(results.plot_of(None, BaselinesPlot)["tree"], 0)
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
        f"Follow the answers from the left. Each leaf gives the tree's {words.quantity}", drawing, table
    )
