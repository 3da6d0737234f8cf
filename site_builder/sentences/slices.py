from auditfolio.findings import Finding
from auditfolio.site_builder.numbers import COUNT, DECIMAL, PERCENT, POINTS, WHY_WITHHELD, is_withheld
from auditfolio.site_builder.results import Results, grouped
from auditfolio.site_builder.tables import Entry, Table, entry, side_by_side
from auditfolio.site_builder.words import Words

OVERCONFIDENT = 0.05


def describe(finding: Finding, words: Words) -> str:
    model, members = words.model(finding.model), words.members(finding.feature, finding.group)
    if finding.metric == "error_rate":
        if finding.value is None:
            return _without_figure(words, [finding])
        return (
            f"Where {words.conditions(finding)}, {model} is wrong for {PERCENT.full(finding)} of "
            f"{words.rows}, though its own scores predict {PERCENT.number(finding.detail['expected'], 0)}."
        )
    if finding.metric == "error_rate_checks":
        return (
            f"The search for weak slices of {model} tested {COUNT.value(finding)} candidates on "
            f"{finding.n:,} fresh rows."
        )
    if is_withheld(finding):
        return f"Among {members}, the error rate of {model} is {WHY_WITHHELD}."
    if finding.value is None:
        return f"There are too few {members} to give the error rate of {model} (n = {finding.n})."
    if finding.metric == "group_auc":
        return f"Among {members}, {model} has an AUC of {DECIMAL.full(finding)}."
    return f"Among {members}, {model} is wrong for {PERCENT.full(finding)}."


def _without_figure(words: Words, group: list[Finding]) -> str:
    return (
        f"Where {words.conditions(group[0])}, more decisions are wrong for "
        f"{words.models(finding.model for finding in group)} than the scores predict. The error rate is "
        f"{WHY_WITHHELD}."
    )


def weak(results: Results) -> list[list[Finding]]:
    found = grouped(results.find("error_rate"), lambda finding: finding.group).values()
    return sorted(found, key=lambda group: -sum((item.low or 0) - item.detail["expected"] for item in group))


def state(results: Results, group: list[Finding]) -> str:
    words = results.words
    if all(finding.value is None for finding in group):
        return _without_figure(words, group)
    expected = PERCENT.between((finding.detail["expected"] for finding in group), 0)
    return (
        f"Where {words.conditions(group[0])}, {PERCENT.span(group)} of decisions are wrong for "
        f"{words.models(finding.model for finding in group)}, though the scores predict {expected}."
    )


def overconfident(results: Results) -> list[Finding]:
    return [
        item
        for item in results.find("error_rate_checks")
        if item.detail.get("overall_excess", 0) >= OVERCONFIDENT
        and item.detail.get("overall_excess_low", 1) > 0
    ]


def overall(results: Results) -> str:
    found = overconfident(results)
    excess = POINTS.between((item.detail["overall_excess"] for item in found), 0)
    return (
        f"For {results.words.models(item.model for item in found)}, the error rate over all rows is {excess} "
        "above what the scores predict."
    )


def answer(results: Results) -> str:
    opening = f"{overall(results)} " if overconfident(results) else ""
    if found := weak(results):
        return (
            opening
            + state(results, found[0])
            + (f" Other weak slices: {len(found) - 1}." if found[1:] else "")
        )
    if results.find("error_rate_checks", verdict="too_few"):
        return f"{opening}There are too few held-out rows, or no features, to search for weak slices."
    return (
        f"{opening}The search confirmed no subgroup of one or two features in which a model errs more than "
        "its own scores predict, beyond any excess that it has over all rows. A small or mild one could "
        "have been missed."
    )


def table(results: Results) -> Table:
    def show(finding: Finding) -> Entry:
        shown = entry(finding, PERCENT)
        return Entry(
            shown.text, (*shown.notes, f"expected {PERCENT.number(finding.detail['expected'], 0)}"), "weak"
        )

    return side_by_side(
        results,
        [item for group in weak(results) for item in group],
        results.words.conditions,
        show,
        "Wrong decisions where",
    )
