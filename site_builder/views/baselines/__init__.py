"""The view of baselines: the interpretable models, and how the audited models compare with them."""

from auditfolio.findings import MISSING, Finding
from auditfolio.site_builder.components.scorecard import Question
from auditfolio.site_builder.text.numbers import PERCENT, WHY_WITHHELD
from auditfolio.site_builder.text.words import Words
from auditfolio.site_builder.views.baselines.comparison import baseline_name, claims, gain_cell, measure
from auditfolio.site_builder.views.baselines.exhibits import covered, shape, term_format, tree
from auditfolio.verdicts import VerdictName

__all__ = ["SCORECARD", "claims", "covered", "describe", "shape", "tree"]

COMPARED: dict[VerdictName | None, str] = {
    "better": "better than",
    "worse": "worse than",
    "inconclusive": "not clearly different from",
}
SCORECARD = [
    Question(
        "Does it beat an interpretable model?",
        gain_cell,
        applies_to=lambda domain, card: card.has_scores or not domain.outcome.has_binary_outcome,
    )
]


def describe(finding: Finding, words: Words) -> str:
    """Return a sentence on a baseline's performance, a model's gain over it, or a part of a baseline.

    A part is the spread or one point of a term in the additive model, or a leaf or rule with its conditions,
    support and actual outcome. Where a figure is withheld or has too few rows, the sentence says so.
    """
    feature = words.quoted(finding.feature)
    by = measure(words)
    style, total = term_format(words)
    if finding.metric == by.metric:
        figure = WHY_WITHHELD if finding.withheld else by.style.full(finding)
        return f"The {by.name} of {baseline_name(finding.group, words)}, an interpretable model, is {figure}."
    if finding.metric == f"{by.metric}_gain":
        figure = WHY_WITHHELD if finding.withheld else by.gain.full(finding)
        return (
            f"The {by.name} of {words.model(finding.model)} is {COMPARED[finding.verdict]} that of "
            f"{baseline_name(finding.group, words)}: the gain is {figure}."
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
        outcome = f"whose actual mean is {words.output.full(finding)}"
    else:
        outcome = f"of which {PERCENT.full(finding)} had the outcome {words.positive}"
    return (
        f"{finding.metric.capitalize()} {finding.at} "
        f"({words.conditions(finding.detail.conditions) or 'all that remain'}) covers "
        f"{PERCENT.number(finding.detail.support, 0)} of {words.rows}, {outcome}."
    )
