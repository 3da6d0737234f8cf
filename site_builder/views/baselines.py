"""The readable models, and how the audited ones compare with them."""

from collections.abc import Iterator
from typing import Any

from auditfolio.findings import MISSING, Finding
from auditfolio.site_builder.badges import badge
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
from auditfolio.site_builder.headlines import (
    SUMMARY,
    Headline,
)
from auditfolio.site_builder.results import ANY, Results, grouped, size
from auditfolio.site_builder.scorecard import Question
from auditfolio.site_builder.tables import NOT_TESTED, Entry, Label, Table, entry
from auditfolio.site_builder.text.numbers import (
    DECIMAL,
    PERCENT,
    WHY_WITHHELD,
    listed,
)
from auditfolio.site_builder.text.words import Words
from auditfolio.specs.analyses.baselines import LEAF, RULE, Part
from auditfolio.specs.details import Condition

# Whether a simpler model would do is read just after how good the models are.
WEIGHT = SUMMARY - 0.1
COMPARED: dict[str | None, str] = {
    "better": "above",
    "worse": "below",
    "inconclusive": "not clearly apart from",
}


def _the(name: str | None, words: Words) -> str:
    return f"the {words.model(name).lower()}"


def describe(finding: Finding, words: Words) -> str:
    feature = words.quoted(finding.feature)
    match finding.metric:
        case "auc" if finding.withheld:
            return f"The AUC of {_the(finding.group, words)} is {WHY_WITHHELD}."
        case "auc_gain" if finding.withheld:
            return (
                f"The AUC of {words.model(finding.model)} is {COMPARED[finding.verdict]} that of "
                f"{_the(finding.group, words)}. The difference is {WHY_WITHHELD}."
            )
        case "auc":
            return (
                f"As a readable baseline, {_the(finding.group, words)} has an AUC of {DECIMAL.full(finding)}."
            )
        case "auc_gain":
            unclear = ", which may be no difference" if finding.verdict == "inconclusive" else ""
            return (
                f"The AUC of {words.model(finding.model)} less that of {_the(finding.group, words)} is "
                f"{DECIMAL.full(finding)}{unclear}."
            )
        case "spread":
            return (
                f"In the additive model, the term for {feature} has a standard deviation of "
                f"{DECIMAL.value(finding)} in log-odds."
            )
        case "shape":
            being = (
                "not being recorded"
                if finding.at == MISSING
                else f"at {words.value(finding.feature, finding.at)}"
            )
            return (
                f"In the additive model, {feature} {being} adds {DECIMAL.value(finding)} to the log-odds of "
                f"{words.positive}."
            )
    outcome = (
        f"whose rate is {WHY_WITHHELD}"
        if finding.withheld
        else "too few to give a rate"
        if finding.value is None
        else f"of which {PERCENT.full(finding)} had the outcome {words.positive}"
    )
    return (
        f"{finding.metric.capitalize()} {finding.at} "
        f"({words.conditions(finding.detail.conditions) or 'all that remain'}) covers "
        f"{PERCENT.number(finding.detail.support, 0)} of {words.rows}, {outcome}."
    )


def answer(results: Results) -> str:
    words, aucs = results.words, results.find("auc", value=ANY)
    if results.find("auc") and not aucs:
        return f"The AUCs of the readable models are {WHY_WITHHELD}."
    if not aucs:
        return "The readable models have no results."
    best = max(aucs, key=lambda finding: finding.figure)
    opening = f"The best readable model, {_the(best.group, words)}, has an AUC of {DECIMAL.value(best)}."
    parts = []
    for (verdict, is_withheld), group in grouped(
        results.find("auc_gain", group=best.group), lambda finding: (finding.verdict, finding.withheld)
    ).items():
        models = words.models(finding.model for finding in group)
        if verdict == "inconclusive":
            most = DECIMAL.number(max(finding.interval[1] for finding in group), 3) if not is_withheld else ""
            parts.append(f"{models}, no gain over it is shown" + (f" (at most {most})" if most else ""))
        else:
            gain = " (the figure is withheld)" if is_withheld else f" by {DECIMAL.span(group, size=True)}"
            parts.append(f"{models}, the AUC is {'higher' if verdict == 'better' else 'lower'}{gain}")
    return f"{opening} For {'; for '.join(parts)}." if parts else opening


def against(words: Words) -> Label:
    return lambda finding: f"against {_the(finding.group, words)}"


def aucs(results: Results) -> str:
    return listed(
        f"{DECIMAL.value(finding)} for {_the(finding.group, results.words)}"
        for finding in results.find("auc")
    )


def covered(results: Results, metric: str) -> Table:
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
                Entry(PERCENT.number(item.detail.chance, 0)),
                Entry(PERCENT.number(item.detail.support, 0)),
                entry(item, PERCENT),
            ],
        )
        for item in results.find(metric)
    ]
    return Table(
        [
            metric.capitalize(),
            f"Then the chance of {words.positive} is",
            "Held-out rows covered (support)",
            "Their real rate (precision)",
        ],
        rows,
    )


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
    leaves = {finding.at: finding for finding in results.find(LEAF)}

    def place(node: dict[str, Any], depth: int) -> tuple[float, float]:
        if "leaf" in node:
            leaf = leaves[node["leaf"]]
            label, y, fill = (
                f"<b>{PERCENT.number(leaf.detail.chance, 0)}</b>",
                float(node["leaf"]),
                FAINT
                if leaf.detail.chance is None
                else translucent(COLOURS[5], 0.1 + 0.5 * leaf.detail.chance),
            )
        else:
            asked = Condition.model_validate(
                {key: node[key] for key in Condition.model_fields if key in node}
            )
            ends = {answer: place(node[answer], depth + 1) for answer in ("no", "yes")}
            label, y, fill = (
                text(f"{words.condition(asked)}?", 20, 4),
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


def headlines(results: Results) -> Iterator[Headline]:
    if results.find("auc_gain"):
        yield Headline(WEIGHT, None, answer(results))


def _beats_readable(results: Results, model: str) -> Entry:
    best = max(results.find("auc"), key=size, default=None)
    gain = results.one("auc_gain", model=model, group=best.group) if best else None
    return Entry("", (f"AUC gain {DECIMAL.value(gain)}",), badge(gain)) if gain else NOT_TESTED


SCORECARD = [Question("Does it beat a readable model?", _beats_readable)]
