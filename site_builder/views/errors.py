"""Whether a feature causes false negatives or false positives."""

from collections.abc import Iterator

from auditfolio.findings import Finding
from auditfolio.site_builder.badges import badge
from auditfolio.site_builder.headlines import (
    CONTEXT,
    Headline,
    strength,
)
from auditfolio.site_builder.results import Results, grouped
from auditfolio.site_builder.tables import Entry, Label, Table, side_by_side
from auditfolio.site_builder.text.numbers import (
    CHANGE,
    PERCENT,
    POINTS,
    WHY_WITHHELD,
    WITHHELD,
    listed,
    plain,
)
from auditfolio.site_builder.text.words import IF_THE_GRAPH, Words
from auditfolio.specs.analyses.errors import HEADLINES, REFUTER, Asked, Effect

REFUTERS = {
    "random_common_cause": "with a random common cause added",
    "data_subset": "on 80% of the rows",
    "placebo_treatment": "with the treatment shuffled (should be 0)",
    "unobserved_confounder": "with a simulated hidden cause (shrinks any estimate)",
}
NO_ESTIMATE = {
    "not_identified": "the graph has a hidden common cause, so the effect is not identified",
    "no_overlap": "too few alike rows differ in the treatment (no overlap)",
    "too_few": "there are too few errors, or too few rows on one side",
}
SIGNS: dict[str | None, str] = {"raises": "above zero", "lowers": "below zero", "inconclusive": "unclear"}


def cause(finding: Finding[Asked], words: Words) -> str:
    name, detail = finding.feature, finding.detail
    if detail.per is not None:
        step = words.value(name, detail.per) if words.columns[name].unit else plain(detail.per)
        return f"raising {words.quoted(name)} by {step}"
    if detail.above is not None:
        return f"{words.quoted(name)} being over {words.value(name, detail.above)}"
    return (
        f"{words.quoted(name)} being "
        f"{listed((f'“{words.value(name, value)}”' for value in detail.treated or ()), 'or')}"
    )


def error(finding: Finding[Asked]) -> str:
    return finding.detail.kind.replace("_", " ")


def population(finding: Finding[Asked], words: Words) -> str:
    if finding.metric.endswith("_all_rows"):
        return f"all {words.rows}"
    return (
        f"{words.rows} whose outcome was "
        f"{words.positive if error(finding) == 'false negative' else words.negative}"
    )


def describe(finding: Finding[Asked], words: Words) -> str:
    model = words.model(finding.model)
    subject = f"{cause(finding, words)} on a {error(finding)} of {model}"
    if finding.withheld and finding.verdict not in NO_ESTIMATE:
        if finding.metric in ("robustness_value", "refuter"):
            return f"A check on the effect of {subject} is {WHY_WITHHELD}."
        return (
            f"If the graph is right, among {population(finding, words)}, the effect of {subject} is "
            f"{SIGNS[finding.verdict]}. Its size is {WHY_WITHHELD}."
        )
    if finding.metric == "robustness_value":
        return (
            f"To erase the effect of {subject}, a hidden cause would have to explain "
            f"{PERCENT.number(finding.value, 0)} of the remaining variation in both."
        )
    if finding.metric == "refuter":
        return (
            f"Estimated again {REFUTERS[str(finding.at)]}, the effect of {subject} is "
            f"{CHANGE.value(finding)} points."
        )
    if finding.value is None:
        return (
            f"Among {population(finding, words)}, there is no estimate of the effect of {subject}: "
            f"{NO_ESTIMATE[finding.verdict or '']}."
        )
    unclear = ", which may be no effect" if finding.verdict == "inconclusive" else ""
    inputs = f" and the table holds all that {model} reads" * (
        isinstance(finding.detail, Effect) and finding.detail.inputs_unknown
    )
    return (
        f"If the graph is right{inputs}, among {population(finding, words)}, the effect of {subject} is "
        f"{CHANGE.full(finding)}{unclear}."
    )


def questions(results: Results) -> list[list[Finding]]:
    found = sorted(results.find(*HEADLINES), key=lambda finding: finding.detail.question)
    return list(grouped(found, lambda finding: finding.detail.question).values())


def conclude(results: Results, asked: list[Finding]) -> str:
    words, first = results.words, asked[0]
    effects: list[str] = []
    unknown = []
    for verdict, group in grouped(asked, lambda finding: finding.verdict or "").items():
        models = words.models(finding.model for finding in group)
        what = "it" if effects else f"the chance of a {error(first)}"
        if verdict in NO_ESTIMATE:
            unknown.append(
                f"For {models} there is no estimate for {cause(first, words)}: {NO_ESTIMATE[verdict]}."
            )
        elif verdict == "inconclusive":
            effects.append(f"has an unclear effect, perhaps none, on {what} for {models}")
        elif all(item.withheld for item in group):
            effects.append(f"{verdict} {what} (by an amount that is withheld) for {models}")
        else:
            effects.append(f"{verdict} {what} by {POINTS.span(group, size=True)} for {models}")
    claim = (
        [f"Among {population(first, words)}, {cause(first, words)} {', and '.join(effects)}."]
        if effects
        else []
    )
    if moved := results.find(REFUTER, question=first.detail.question, verdict="moved"):
        unknown.append(
            f"A check on the estimate failed for {words.models(finding.model for finding in moved)}."
        )
    return " ".join(claim + unknown)


def proviso(results: Results) -> str:
    closed = [finding.model for finding in results.find(*HEADLINES, inputs_unknown=True)]
    if not closed:
        return IF_THE_GRAPH
    return (
        f"{IF_THE_GRAPH} For {results.words.models(closed)} only scores were supplied, so it also needs the "
        "table to hold every input: one that is missing can make an effect appear where there is none."
    )


def answer(results: Results) -> str:
    asked = questions(results)
    estimated = any(finding.verdict not in NO_ESTIMATE for group in asked for finding in group)
    return " ".join(
        [
            *(conclude(results, group) for group in asked),
            *([proviso(results)] * estimated),
        ]
    )


def estimates(results: Results, first: Finding[Asked]) -> list[Finding]:
    return results.find(first.metric, f"{first.metric}_all_rows", question=first.detail.question)


def labelled(words: Words) -> Label:
    return lambda finding: f"Among {population(finding, words)}"


def estimands(results: Results, first: Finding[Asked]) -> list[str]:
    words = results.words
    found = [finding for finding in estimates(results, first) if isinstance(finding.detail, Effect)]
    lines = []
    for (among, adjusted), group in grouped(
        found, lambda item: (population(item, words), tuple(item.detail.adjusted))
    ).items():
        held = (
            f"with these held fixed: {listed(map(words.label, adjusted))}"
            if adjusted
            else "with nothing held fixed, as the graph shows no common cause"
        )
        dropped = max(finding.detail.without_overlap for finding in group)
        lines.append(
            f"Among {among}, for {words.models(finding.model for finding in group)}: the average change in "
            f"the chance of a {error(first)} from {cause(first, words)}, {held}."
            + (f" Rows left out for lack of overlap: {dropped:,}." if dropped else "")
        )
    return lines


def checks(results: Results, first: Finding[Asked]) -> Table:
    def label(finding: Finding[Asked]) -> str:
        if finding.metric == "robustness_value":
            return "Strength of a hidden cause that would erase it"
        return (
            f"Effect in points, {REFUTERS[str(finding.at)]}"
            if finding.at
            else "Effect in points, as estimated"
        )

    def show(finding: Finding[Asked]) -> Entry:
        if finding.withheld:
            return Entry(WITHHELD, verdict=badge(finding) if finding.at else None)
        if finding.metric == "robustness_value":
            return Entry(PERCENT.number(finding.value, 0))
        return Entry(CHANGE.number(finding.value), verdict=badge(finding) if finding.at else None)

    found = results.find(first.metric, "refuter", "robustness_value", question=first.detail.question)
    return side_by_side(results, found, label, show, "Check")


def headlines(results: Results) -> Iterator[Headline]:
    for asked in questions(results):
        if clear := [finding for finding in asked if finding.verdict in ("raises", "lowers")]:
            text = f"{conclude(results, asked)} {proviso(results)}"
            yield Headline(CONTEXT + strength(clear, results), None, text)
