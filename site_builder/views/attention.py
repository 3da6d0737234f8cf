"""The view of TabNet's attention masks, the values that excite its steps, and its integrated gradients."""

from auditfolio.findings import Finding
from auditfolio.results.artifacts import Person
from auditfolio.site_builder.charts.figure import Chart
from auditfolio.site_builder.charts.heatmap import heatmap
from auditfolio.site_builder.components.tables import Entry, Table
from auditfolio.site_builder.results import Results, grouped, size
from auditfolio.site_builder.text.numbers import DECIMAL, PERCENT, listed
from auditfolio.site_builder.text.words import Words
from auditfolio.site_builder.views.shapley import fact
from auditfolio.specs.analyses.attention import EXCITATION

# The most features in a heat map.
SHOWN = 10


def describe(finding: Finding, words: Words) -> str:
    feature = words.quoted(finding.feature)
    who = words.name(finding.row) if finding.row else ""
    match finding.metric:
        case "mask":
            return (
                f"{f'For {who}' if who else 'On average'}, step {finding.at} of TabNet gives {feature} "
                f"{PERCENT.full(finding)} of its attention."
            )
        case "excitation":
            value = words.value(finding.feature, finding.detail.to)
            return (
                f"Setting {feature} to {value} raises the output of step {finding.at} of TabNet by "
                f"{DECIMAL.value(finding)}."
            )
        case "integrated_gradient":
            return (
                f"For {who}, integrated gradients credit {fact(words, finding)} with "
                f"{words.change.value(finding)}{words.change.unit}."
            )
    subject = f"the average input, from which {who} is reached," if finding.metric == "base" else who
    return f"TabNet gives {subject} a {words.quantity} of {words.output.value(finding)}{words.output.unit}."


def _top_per_step(masks: list[Finding]) -> list[Finding]:
    """Return, for each decision step, the finding of the feature that gets the most attention."""
    return [max(group, key=size) for group in grouped(masks, lambda finding: finding.at).values()]


def answer(results: Results) -> str:
    tops = dict.fromkeys(
        results.words.quoted(top.feature) for top in _top_per_step(results.find("mask", row=None))
    )
    return (
        f"On average, TabNet's steps give the most attention to {listed(tops)}. Attention shows where a step "
        "looks, and does not explain a prediction."
    )


def credited(results: Results, person: Person) -> str:
    """Return a chart title that says how integrated gradients add up from the baseline to this case."""
    words = results.words
    start, end = (results.find(metric, row=person.row)[0].figure for metric in ("base", "prediction"))
    return (
        f"Integrated gradients add up to {words.change.between([end - start])}: from "
        f"{words.output.number(start)} for the average input to {words.output.number(end)} for this case"
    )


def exciting(results: Results) -> Table:
    """Return a table of the feature values that raise each step's output most."""
    words = results.words
    rows = []
    for step, group in grouped(results.find(EXCITATION), lambda finding: finding.at).items():
        values = "; ".join(
            f"{words.label(item.feature)}: {words.value(item.feature, item.detail.to)}" for item in group
        )
        rows.append((f"Step {step}", [Entry(values)]))
    return Table(["Step", "The values that raise this step's output most, largest first"], rows)


def masks(results: Results, findings: list[Finding], title: str) -> Chart:
    """Return a heat map of attention by feature and step, for the features that get the most."""
    by_feature = grouped(findings, lambda finding: finding.feature)
    lines = {feature: [finding.figure for finding in group] for feature, group in by_feature.items()}
    # The answer names each step's top feature, so show it even if its total attention is small.
    tops = {top.feature for top in _top_per_step(findings)}
    shown = sorted(lines, key=lambda feature: (feature not in tops, -sum(lines[feature])))[:SHOWN][::-1]
    steps = [f"step {step + 1}" for step in range(len(lines[shown[0]]))]
    return heatmap(
        title,
        "share of the step's attention",
        "",
        steps,
        [results.words.label(name) for name in shown],
        [lines[name] for name in shown],
    )
