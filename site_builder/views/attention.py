"""The view of TabNet's attention masks, the values that excite its steps, and its integrated gradients."""

from collections.abc import Iterator
from statistics import fmean

from auditfolio.findings import Finding
from auditfolio.results.artifacts import Person
from auditfolio.site_builder.charts.dot_plot import dots
from auditfolio.site_builder.charts.figure import Chart
from auditfolio.site_builder.charts.heatmap import decimals_of, heatmap
from auditfolio.site_builder.components.claims import Claim
from auditfolio.site_builder.components.tables import Entry, Table
from auditfolio.site_builder.results import Results, grouped, ranked, size
from auditfolio.site_builder.text.numbers import DECIMAL, PERCENT
from auditfolio.site_builder.text.quantifiers import spelt
from auditfolio.site_builder.text.words import Words
from auditfolio.specs.analyses.attention import EXCITATION

# The most features in a heat map.
SHOWN = 10


def _case_value(finding: Finding, words: Words) -> str:
    """Return the value that the finding's case has for its feature."""
    return words.value(finding.feature, words.person(finding.row).values[finding.feature or ""])


def describe(finding: Finding, words: Words) -> str:
    """Return a sentence on one finding about TabNet's internals.

    It gives a step's attention to a feature (for a case or on average), a change that raises a step's output,
    a case's integrated gradient, or the prediction for a case or its baseline, according to the metric.
    """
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
                f"For {who}, integrated gradients attribute {words.change.span([finding])} to {feature} "
                f"({_case_value(finding, words)})."
            )
    subject = f"the average input, which is the baseline for {who}," if finding.metric == "base" else who
    return f"TabNet gives {subject} a {words.quantity} of {words.output.value(finding)}{words.output.unit}."


def _top_per_step(masks: list[Finding]) -> list[Finding]:
    """Return, for each decision step, the finding of the feature that gets the most attention."""
    return [max(group, key=size) for group in grouped(masks, lambda finding: finding.at).values()]


def _mean_attention(masks: list[Finding]) -> dict[str | None, float]:
    """Return each feature's share of the attention, averaged over the steps, from the largest down."""
    by_feature = grouped(masks, lambda finding: finding.feature)
    means = {feature: fmean(item.figure for item in steps) for feature, steps in by_feature.items()}
    return dict(sorted(means.items(), key=lambda item: -item[1]))


def claims(results: Results) -> Iterator[Claim]:
    """Yield one claim: which feature gets the most attention, averaged over the steps and the rows.

    The chart is a heat map of the masks. The only finding is that of the step which attends to the feature
    most.
    """
    words = results.words
    found = results.find("mask", row=None)
    feature, mean = next(iter(_mean_attention(found).items()))
    steps = [finding for finding in found if finding.feature == feature]
    model = words.model(steps[0].model)
    text = (
        f"The network reads the features in {spelt(len(steps))} steps. Averaged over the steps, "
        f"{words.quoted(feature)} gets {PERCENT.number(mean, decimals_of(PERCENT))} of the attention. "
        "Attention shows what the network looks at, not why it makes a prediction."
    )
    chart = masks(results, found, f"{model}: the features with the most attention, overall or in one step")
    title = f"{model} pays the most attention to {words.quoted(feature)}."
    yield Claim(title, text, [max(steps, key=size)], {"masks": chart})


def gradients(results: Results, person: Person) -> Chart | None:
    """Return bars of a case's largest integrated gradients, or None if it has none.

    It draws up to eight features. The title gives the outputs for the average input and for the case.
    """
    words = results.words
    found = ranked(results.find("integrated_gradient", row=person.row))
    if not found:
        return None
    start, end = (
        words.output.span(results.find(metric, row=person.row)) for metric in ("base", "prediction")
    )
    title = (
        f"What takes the {words.noun} from {start} for the average input to {end} for this case (the largest "
        "integrated gradients)"
    )

    def label(finding: Finding) -> str:
        return f"{words.label(finding.feature)}: {_case_value(finding, words)}"

    x_title = f"change in the {words.quantity}, in {words.change_unit}"
    return dots(results, found, label, words.change, title, x_title, most=8, bars=True)


def exciting(results: Results) -> Table:
    """Return a table with a row for each step, whose one cell lists the values that raise its output most."""
    words = results.words
    rows = []
    for step, group in grouped(results.find(EXCITATION), lambda finding: finding.at).items():
        values = "; ".join(
            f"{words.label(item.feature)}: {words.value(item.feature, item.detail.to)}" for item in group
        )
        rows.append((f"Step {step}", [Entry(values)]))
    return Table(["Step", "The values that raise this step's output most, in the order found"], rows)


def masks(results: Results, findings: list[Finding], title: str) -> Chart:
    """Return a heat map of attention by feature and step, with the highest average at the top.

    It has at most SHOWN features, and a last column for the average. Each step's top feature is shown, even
    if its average is small. `findings` must not be empty, and must hold every step of each feature, in order.
    """
    by_feature = grouped(findings, lambda finding: finding.feature)
    means = _mean_attention(findings)
    tops = {top.feature for top in _top_per_step(findings)}
    kept = sorted(means, key=lambda feature: feature not in tops)[:SHOWN]
    # A heat map's first row is at the bottom.
    shown = [feature for feature in reversed(means) if feature in kept]
    steps = [f"step {number}" for number, _ in enumerate(by_feature[shown[0]], 1)]
    return heatmap(
        title,
        "share of the attention",
        "",
        [*steps, "average"],
        [results.words.label(feature) for feature in shown],
        [[*(finding.figure for finding in by_feature[feature]), means[feature]] for feature in shown],
        findings={
            (row, column): finding
            for row, feature in enumerate(shown)
            for column, finding in enumerate(by_feature[feature])
        },
    )
