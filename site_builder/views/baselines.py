"""The view of baselines: the interpretable models, and how the audited models compare with them."""

from collections.abc import Iterator
from typing import Any, NamedTuple, cast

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
from auditfolio.site_builder.components.badges import badge
from auditfolio.site_builder.components.scorecard import Question
from auditfolio.site_builder.components.tables import NOT_TESTED, Entry, Label, Table, entry
from auditfolio.site_builder.components.weights import (
    SUMMARY,
    Headline,
)
from auditfolio.site_builder.results import Results, grouped, size
from auditfolio.site_builder.text.numbers import (
    CHANGE,
    DECIMAL,
    PERCENT,
    POINTS,
    WHY_WITHHELD,
    Style,
    capitalised,
    listed,
)
from auditfolio.site_builder.text.words import Words
from auditfolio.specs.analyses.baselines import LEAF, RULE, Part
from auditfolio.specs.details import Condition
from auditfolio.specs.plots.baselines import BaselinesPlot, Leaf, Split
from auditfolio.verdicts import VerdictName

# Whether a simpler model would do is read just after how good the models are.
WEIGHT = SUMMARY - 0.1
COMPARED: dict[VerdictName | None, str] = {
    "better": "better than",
    "worse": "worse than",
    "inconclusive": "not clearly apart from",
}


class Measure(NamedTuple):
    """The metric that models are compared by.

    `style` formats its value, `gain` a signed difference, and `size` an unsigned one.
    """

    metric: str
    name: str
    style: Style
    gain: Style
    size: Style
    higher_is_better: bool = True


def measure(words: Words) -> Measure:
    """Return the metric for the task: RMSE for regression, accuracy for multiclass, and otherwise AUC."""
    if words.is_amount:
        return Measure("rmse", "RMSE", words.size, words.change, words.size, higher_is_better=False)
    if words.covers_all_classes:
        return Measure("accuracy", "accuracy", PERCENT, CHANGE, POINTS)
    return Measure("auc", "AUC", DECIMAL, DECIMAL, DECIMAL)


def _terms(words: Words) -> tuple[Style, str]:
    """Return the number style of the additive model's terms, and the name of what they add up to."""
    return (words.change, words.quantity) if words.is_amount else (DECIMAL, f"log-odds of {words.positive}")


def _baseline_name(name: str | None, words: Words) -> str:
    """Return a baseline's name in lower case, after "the"."""
    return f"the {words.model(name).lower()}"


def describe(finding: Finding, words: Words) -> str:
    feature = words.quoted(finding.feature)
    by = measure(words)
    style, total = _terms(words)
    if finding.metric == by.metric:
        figure = WHY_WITHHELD if finding.withheld else by.style.full(finding)
        return f"The {by.name} of {_baseline_name(finding.group, words)}, a readable baseline, is {figure}."
    if finding.metric == f"{by.metric}_gain":
        figure = WHY_WITHHELD if finding.withheld else by.gain.full(finding)
        return (
            f"The {by.name} of {words.model(finding.model)} is {COMPARED[finding.verdict]} that of "
            f"{_baseline_name(finding.group, words)}: the gain is {figure}."
        )
    if finding.metric == "spread":
        spread = (
            words.size.between([finding.figure]) if words.is_amount else f"{style.value(finding)} in log-odds"
        )
        return f"In the additive model, the term for {feature} has a standard deviation of {spread}."
    if finding.metric == "shape":
        being = (
            "not being recorded"
            if finding.at == MISSING
            else f"at {words.value(finding.feature, finding.at)}"
        )
        return (
            f"In the additive model, {feature} {being} adds {style.value(finding)}{style.unit} "
            f"to the {total}."
        )
    what = "mean" if words.is_amount else "rate"
    if finding.withheld:
        outcome = f"whose {what} is {WHY_WITHHELD}"
    elif finding.value is None:
        outcome = f"too few to give a {what}"
    elif words.is_amount:
        outcome = f"whose real mean is {words.output.full(finding)}"
    else:
        outcome = f"of which {PERCENT.full(finding)} had the outcome {words.positive}"
    return (
        f"{finding.metric.capitalize()} {finding.at} "
        f"({words.conditions(finding.detail.conditions) or 'all that remain'}) covers "
        f"{PERCENT.number(finding.detail.support, 0)} of {words.rows}, {outcome}."
    )


def merits(results: Results) -> list[Finding]:
    """Return each interpretable model's performance. A finding's `group` names the model."""
    return results.find(measure(results.words).metric)


def gains(results: Results, **fields: Any) -> list[Finding]:
    """Return the audited models' gains over the interpretable ones, filtered by `fields`."""
    return results.find(f"{measure(results.words).metric}_gain", **fields)


def _best(results: Results) -> Finding | None:
    """Return the performance of the best interpretable model, or None if none is known."""
    known = [finding for finding in merits(results) if finding.value is not None]
    best_of = max if measure(results.words).higher_is_better else min
    return best_of(known, key=size, default=None)


def answer(results: Results) -> str:
    words = results.words
    by = measure(results.words)
    if not (best := _best(results)):
        return (
            f"The figures of the readable models are {WHY_WITHHELD}."
            if merits(results)
            else "The readable models have no results."
        )
    figure = f"{by.style.value(best)}{by.style.unit}"
    opening = f"The best readable model, {_baseline_name(best.group, words)}, has an {by.name} of {figure}."
    parts = []
    for verdict, group in grouped(gains(results, group=best.group), lambda finding: finding.verdict).items():
        models = words.models(finding.model for finding in group)
        is_one = len(group) == 1
        known = [finding for finding in group if not finding.withheld]
        if verdict == "inconclusive":
            is_all = len(group) == len(words.domain.models) > 1
            parts.append(f"no gain is shown for {'any model' if is_all else models}")
        else:
            most = max(known, key=size, default=None)
            clause = f"{models} {'does' if is_one else 'do'} {verdict}"
            if most:
                up_to = "" if is_one else "up to "
                clause += f", by {up_to}{by.size.between([size(most)], by.size.decimals(most))}"
            parts.append(clause)
    second = "; ".join(parts)
    return f"{opening} {capitalised(second)}." if parts else opening


def against(words: Words) -> Label:
    """Return a function that labels a gain by the interpretable model that it is measured against."""
    return lambda finding: f"against {_baseline_name(finding.group, words)}"


def gain_title(results: Results) -> str:
    """Return the title of the chart of gains, which states each interpretable model's performance."""
    by = measure(results.words)
    own = listed(
        f"{by.style.value(item)}{by.style.unit} for {_baseline_name(item.group, results.words)}"
        for item in merits(results)
    )
    return f"Right of zero, a model is better than the readable one, whose {by.name} is {own}"


def _predicted(part: Finding[Part], words: Words) -> str:
    """Format the prediction of a rule or a leaf."""
    return words.output.number(part.detail.chance, words.output.fewest)


def covered(results: Results, metric: str) -> Table:
    """Return a table of the rules or leaves, as `metric` says, with prediction, support and true outcome."""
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
            f"Their real mean, in {words.change_unit}" if words.is_amount else "Their real rate (precision)",
        ],
        rows,
    )


def shape(results: Results, feature: str) -> Chart | None:
    """Return a chart of the additive model's shape function for a feature, or None if it has none."""
    words = results.words
    found = results.find("shape", feature=feature)
    if not found:
        return None
    labels = [words.value(feature, finding.at) for finding in found]
    style, total = _terms(words)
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
            title += f"; when not recorded, {terms[-1]}"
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
        ),
    )


def tree(results: Results, table: Table) -> Chart:
    """Return a drawing of the decision tree, from left to right so that each leaf has its own line."""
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
    return Chart(f"Follow the answers from the left. Each end is the tree's {words.quantity}", drawing, table)


def headlines(results: Results) -> Iterator[Headline]:
    """Yield the answer as a headline, if any audited model was compared with an interpretable one."""
    if gains(results):
        yield Headline(WEIGHT, None, answer(results))


def _gain_cell(results: Results, model: str) -> Entry:
    """Return the scorecard cell for the model's gain over the best interpretable model."""
    best = _best(results)
    by = measure(results.words)
    found = gains(results, model=model, group=best.group) if best else []
    if not found:
        return NOT_TESTED
    gain = found[0]
    unit = "" if gain.withheld else by.gain.unit
    if by.higher_is_better:
        note = f"{by.name} gain {by.gain.value(gain)}{unit}"
    else:
        note = f"error saved: {by.gain.value(gain)}{unit}"
    return Entry("", (note,), badge(gain))


SCORECARD = [Question("Does it beat a readable model?", _gain_cell)]
