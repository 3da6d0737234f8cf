from auditfolio.findings import Finding
from auditfolio.site_builder.numbers import POINTS
from auditfolio.site_builder.results import Results, grouped
from auditfolio.site_builder.sentences.leaders import leaders
from auditfolio.site_builder.tables import Label
from auditfolio.site_builder.words import Words


def pair(words: Words) -> Label:
    return lambda finding: f"{words.label(finding.feature)} with {words.label(finding.group)}"


def describe(finding: Finding, words: Words) -> str:
    return (
        f"For {words.model(finding.model)}, {words.quoted(finding.feature)} and "
        f"{words.quoted(finding.group)} together depart from the sum of their own effects by "
        f"{POINTS.full(finding)}."
    )


def strongest(results: Results) -> list[Finding]:
    pairs = grouped(results.find("strength"), pair(results.words)).values()
    return [
        finding
        for group in sorted(pairs, key=lambda group: -sum(item.value or 0 for item in group))
        for finding in group
    ]


def answer(results: Results) -> str:
    named = [
        finding.model_copy(update={"feature": pair(results.words)(finding)})
        for finding in results.find("strength")
    ]
    claim = (
        "the strongest pair among the leading features is {feature}, which departs from the sum of its "
        "own effects by {size}"
    )
    return leaders(
        named, results.words, POINTS, claim, "no pair of the leading features is shown to interact"
    )
