"""The view of interactions: pairs of features whose joint effect is not the sum of their own effects."""

from collections.abc import Iterator
from dataclasses import replace

from auditfolio.findings import Finding
from auditfolio.results.artifacts import ModelCard
from auditfolio.site_builder.charts.dot_plot import dots
from auditfolio.site_builder.charts.figure import Chart
from auditfolio.site_builder.charts.heatmap import decimals_of, heatmap
from auditfolio.site_builder.components.claims import Claim
from auditfolio.site_builder.components.effects import FLAT, opening
from auditfolio.site_builder.components.leaders import is_clear
from auditfolio.site_builder.components.tables import Label
from auditfolio.site_builder.memory import remembered
from auditfolio.site_builder.results import Results, grouped, size
from auditfolio.site_builder.text.quantifiers import largest_first, subject
from auditfolio.site_builder.text.words import Words
from auditfolio.specs.models import gam
from auditfolio.specs.plots.interactions import Surface


def pair(words: Words) -> Label:
    """Return a function that labels a finding by its two features, the second of which is its `group`."""
    return lambda finding: f"{words.label(finding.feature)} with {words.label(finding.group)}"


def _both(finding: Finding, words: Words) -> str:
    return f"{words.quoted(finding.feature)} and {words.quoted(finding.group)}"


def describe(finding: Finding, words: Words) -> str:
    """Return a sentence on how far a pair's joint effect is from the sum of its separate effects."""
    return (
        f"For {words.model(finding.model)}, the joint effect of {_both(finding, words)} differs from the sum "
        f"of their separate effects by {words.size.full(finding)}."
    )


def _is_additive(card: ModelCard) -> bool:
    """Whether it is the built-in additive model, which has no interaction terms."""
    return card.name == gam.SPEC.name and not card.supplied


@remembered
def top_pairs(results: Results) -> dict[str | None, Finding]:
    """Return each model's strongest pair, if that is clearly above zero and of more than negligible size.

    The built-in additive model is always left out.
    """
    scale = results.words.scale
    tops = {
        card.name: max(results.find("strength", model=card.name), key=size)
        for card in results.models
        if not _is_additive(card)
    }
    return {model: top for model, top in tops.items() if is_clear(top, scale) and top.figure >= FLAT * scale}


def _has_close_second(results: Results, top: Finding) -> bool:
    """Whether the interval of a model's strongest pair overlaps that of another of its pairs."""
    others = [item for item in results.find("strength", model=top.model) if item is not top]
    return any(item.interval[1] >= top.interval[0] for item in others)


def claims(results: Results) -> Iterator[Claim]:
    """Yield up to three claims, which share one chart.

    The first is on the pair that is strongest for the most models, if any model has a notable interaction.
    It notes where another pair is close. The second says that the built-in additive model has none by
    design, if it was audited. The third names any other models that have no notable interaction.
    """
    words = results.words
    tops = top_pairs(results)
    by_pair = grouped(largest_first(tops.values()), pair(words))
    leading, *rivals = sorted(by_pair.values(), key=len, reverse=True) or [[]]
    others = [finding for group in rivals for finding in group]
    exhibits = {"strength": _chart(results, leading + others)}
    if leading:
        quoted = leading[0]
        title = f"In {subject(words, leading)}, the strongest interaction is between {_both(quoted, words)}."
        text = (
            f"{opening(words, quoted)} interaction typically shifts the {words.quantity} by "
            f"{words.size.span([quoted])}."
        )
        if close := [top for top in leading if _has_close_second(results, top)]:
            where = "Another" if close == leading else f"In {subject(words, close)}, another"
            text += f" {where} pair is close behind."
        if others:
            strongest = _both(others[0], words) if len(rivals) == 1 else "other features"
            text += f" In {subject(words, others)}, the strongest is between {strongest}."
        yield Claim(title, text, leading, exhibits)
    for card in filter(_is_additive, results.models):
        cause = (
            "predictions are clipped to a fixed range"
            if words.is_amount
            else "scores are converted to probabilities"
        )
        text = (
            "It adds up each feature's separate effect. "
            f"The chart still shows small interactions for it, only because its {cause}."
        )
        yield Claim(
            f"{results.words.opening(card.name)} has no interactions, by design.", text, exhibits=exhibits
        )
    without = [card.name for card in results.models if card.name not in tops and not _is_additive(card)]
    if without:
        findings = largest_first(max(results.find("strength", model=name), key=size) for name in without)
        title = subject(words, findings).does("show no notable interaction")
        text = "Among the pairs tested, even the largest interaction is negligible or not clearly above zero."
        yield Claim(title, text, findings, exhibits)


def _chart(results: Results, first: list[Finding]) -> Chart | None:
    """Return a dot plot of the pairs: those of `first`, and then the rest by their sum over the models.

    It draws six pairs, or four with over two models, so that its axis stays on screen. The pairs of `first`
    are always all drawn. It is None if there is nothing to draw.
    """
    words = results.words
    label = pair(words)
    pairs = grouped(results.find("strength"), label)
    by_sum = sorted(pairs, key=lambda name: -sum(item.figure for item in pairs[name]))
    ordered = [finding for name in dict.fromkeys([*map(label, first), *by_sum]) for finding in pairs[name]]
    title = f"How much each pair's interaction shifts the {words.quantity}, in {words.change_unit}"
    x_title = f"interaction strength, in {words.change_unit}, with 95% CI"
    most = max(4 if len(results.models) > 2 else 6, len(set(map(label, first))))
    return dots(results, ordered, label, words.size, title, x_title, most=most)


def surface(results: Results, card: ModelCard, drawn: Surface) -> Chart:
    """Return a heat map of one pair's two-way partial dependence. `drawn` is that pair's plot data."""
    words = results.words
    x_feature = drawn["feature"]
    y_feature = drawn["group"]
    span = words.output.between((value for line in drawn["z"] for value in line), decimals_of(words.output))
    title = (
        f"{card.label}: the average {words.quantity} ranges from {span} as {words.quoted(x_feature)} and "
        f"{words.quoted(y_feature)} vary"
    )
    xs = [words.value(x_feature, cell, unit=False) for cell in drawn["x"]]
    ys = [words.value(y_feature, cell, unit=False) for cell in drawn["y"]]
    chart = heatmap(
        title, words.with_unit(x_feature), words.with_unit(y_feature), xs, ys, drawn["z"], words.output
    )
    return replace(chart, table=replace(chart.table, model=card.name, measure=f"average {words.quantity}"))
