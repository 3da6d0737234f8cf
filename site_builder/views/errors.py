"""Whether a feature causes false negatives or false positives."""

from collections.abc import Iterator

from auditfolio.findings import Finding
from auditfolio.site_builder.headlines import (
    CONTEXT,
    Headline,
    strength,
)
from auditfolio.site_builder.results import Results, grouped
from auditfolio.site_builder.tables import Entry, Label, Table, entry, side_by_side
from auditfolio.site_builder.text.numbers import (
    CHANGE,
    PERCENT,
    POINTS,
    WHY_WITHHELD,
    WITHHELD,
    counted,
    listed,
    plain,
)
from auditfolio.site_builder.text.words import IF_THE_GRAPH, Words
from auditfolio.specs.analyses.errors import HEADLINES, OBSERVED, REFUTER, Asked, Effect

REFUTERS = {
    "random_common_cause": "with a random common cause added",
    "data_subset": "on 80% of the rows",
    "placebo_treatment": "with the treatment shuffled (a placebo, near 0)",
    "unobserved_confounder": "with a simulated hidden cause",
}
NO_ESTIMATE = {
    "not_identified": "the graph has a hidden common cause, so the effect is not identified",
    "no_overlap": "too few alike rows differ in the treatment (no overlap)",
    "too_few": "there are too few errors, or too few rows on one side",
}
SIGNS: dict[str | None, str] = {
    "raises": "above zero",
    "lowers": "below zero",
    "inconclusive": "unclear",
    "no_effect": "zero",
}
CLEAR = ("raises", "lowers")
# Questions that the lead has room for.
IN_THE_LEAD = 2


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
    """The kind of error that a figure is about, which may be the opposite of its question's."""
    kind, _ = finding.detail.effects.get(finding.metric, (finding.detail.kind, False))
    return kind.replace("_", " ")


def population(finding: Finding[Asked], words: Words) -> str:
    if finding.metric.endswith("_all_rows"):
        return f"all {words.rows}"
    return (
        f"{words.rows} whose outcome was "
        f"{words.positive if error(finding) == 'false negative' else words.negative}"
    )


def describe(finding: Finding[Asked], words: Words) -> str:
    model, detail = words.model(finding.model), finding.detail
    subject = f"{cause(finding, words)} on a {error(finding)} of {model}"
    rows = population(finding, words)
    if finding.verdict in NO_ESTIMATE:
        source = " from alike rows" * (finding.metric == OBSERVED.name)
        why = NO_ESTIMATE[finding.verdict]
        return f"Among {rows}, there is no estimate{source} of the effect of {subject}: {why}."
    if finding.withheld and finding.metric not in detail.effects:
        return f"A check on the effect of {subject} is {WHY_WITHHELD}."
    if finding.withheld:
        return (
            f"If the graph is right, among {rows}, the effect of {subject} is "
            f"{SIGNS[finding.verdict]}. Its size is {WHY_WITHHELD}."
        )
    if finding.metric == "robustness_value":
        return (
            f"To erase the effect of {subject}, as estimated from alike rows, a hidden cause would have to "
            f"explain {PERCENT.number(finding.value, 0)} of the remaining variation in both."
        )
    if finding.metric == REFUTER.name:
        return (
            f"Estimated again {REFUTERS[str(finding.at)]}, the second opinion on the effect of {subject} is "
            f"{CHANGE.value(finding)} points."
        )
    if finding.metric == OBSERVED.name:
        return (
            f"Among {rows}, comparing alike rows puts the effect of {subject} at {CHANGE.full(finding)}. "
            "It is a second opinion on the rescored effect."
        )
    if isinstance(detail, Effect) and detail.without_overlap:
        rows += f" (but for {detail.without_overlap:,} with nobody alike to compare)"
    endings = {"inconclusive": ", which may be no effect", "no_effect": ": no decision changed"}
    inputs = f" and the table holds all that {model} reads" * (
        isinstance(detail, Effect) and detail.inputs_unknown
    )
    return (
        f"If the graph is right{inputs}, among {rows}, the effect (ATE) of {subject} is "
        f"{CHANGE.full(finding)}{endings.get(finding.verdict or '', '')}."
    )


def questions(results: Results) -> list[list[Finding]]:
    """For each question, every model's effect on the error that it asks about."""
    found = [item for item in results.find(*HEADLINES) if item.metric.startswith(item.detail.kind)]
    found.sort(key=lambda finding: finding.detail.question)
    return list(grouped(found, lambda finding: finding.detail.question).values())


def estimates(results: Results, first: Finding[Asked]) -> list[Finding]:
    """The effects on both kinds of error, the one that was asked about first."""
    found = results.find(*HEADLINES, question=first.detail.question)
    return sorted(found, key=lambda finding: finding.metric != first.metric)


def _moves(group: list[Finding], what: str) -> str:
    shown = not any(finding.withheld for finding in group)
    return f"{group[0].verdict} {what}" + (
        f" by {POINTS.span(group, size=True)}" if shown else " (size withheld)"
    )


def _claim(results: Results, asked: list[Finding], is_brief: bool = False) -> str:
    """What the treatment does, as a clause. Unless brief, it names the opposite error too."""
    words, first, parts = results.words, asked[0], list[str]()
    opposite = [finding for finding in estimates(results, first) if finding.metric != first.metric]
    by_verdict = grouped(asked, lambda finding: finding.verdict)
    for verdict in sorted(by_verdict, key=lambda verdict: verdict not in CLEAR):
        group, rate = by_verdict[verdict], "them" if parts else f"{error(first)}s"
        models = [finding.model for finding in group]
        if verdict in CLEAR:
            effect, theirs = _moves(group, rate), [item for item in opposite if item.model in models]
            if (
                not is_brief
                and len(theirs) == len(group)
                and {item.verdict for item in theirs} in ({"raises"}, {"lowers"})
            ):
                effect += f" and {_moves(theirs, f'{error(theirs[0])}s')}"
        elif verdict == "no_effect":
            effect = "changes no decision"
        elif verdict == "inconclusive":
            effect = f"has an unclear effect on {rate}"
        else:
            effect = f"has an effect on {rate} that could not be estimated"
        parts.append(
            f"{effect} {'across' if verdict in CLEAR and len(group) > 1 else 'for'} {words.models(models)}"
        )
    return f"{cause(first, words)} {', and '.join(parts)}"


def conclude(results: Results, asked: list[Finding], is_brief: bool = False) -> str:
    claim = _claim(results, asked, is_brief)
    return f"{claim[0].upper()}{claim[1:]}."


def gaps(results: Results, asked: list[Finding]) -> list[str]:
    return [
        f"For {results.words.models(finding.model for finding in group)} there is no estimate: "
        f"{NO_ESTIMATE[verdict]}."
        for verdict, group in grouped(asked, lambda finding: finding.verdict or "").items()
        if verdict in NO_ESTIMATE
    ]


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
    inputs = " and the table holds every input" * bool(results.find(*HEADLINES, inputs_unknown=True))
    first, *others = asked[:IN_THE_LEAD]
    lead = " ".join(
        [
            f"If the causal graph is right{inputs}, {_claim(results, first, is_brief=True)}.",
            *(conclude(results, group, is_brief=True) for group in others),
        ]
    )
    more = len(asked) - IN_THE_LEAD
    return f"{lead[:-1]} ({counted(more, 'more question')} below)." if more > 0 else lead


def labelled(words: Words) -> Label:
    return lambda finding: f"{error(finding).capitalize()}s, among {population(finding, words)}"


def _how(detail: Effect, words: Words) -> str:
    drawn, held = (listed(map(words.label, names)) for names in (detail.redrawn, detail.adjusted))
    if drawn:
        return f"comes from changing the feature and what it causes ({drawn}), and asking the model again"
    if detail.rescored:
        return "comes from changing only that feature, and asking the model again"
    if held:
        return f"was estimated from alike rows, with these held fixed: {held}"
    return "was estimated from the rows as they are, with nothing to hold fixed"


def _all_figures(results: Results, first: Finding[Asked]) -> list[Finding]:
    metrics = first.metric, f"{first.metric}_all_rows", OBSERVED.name, REFUTER.name, "robustness_value"
    return results.find(*metrics, question=first.detail.question)


def estimands(results: Results, first: Finding[Asked]) -> list[str]:
    words, lines = results.words, []
    found = [finding for finding in _all_figures(results, first) if isinstance(finding.detail, Effect)]
    for how, group in grouped(found, lambda finding: _how(finding.detail, words)).items():
        among = listed(dict.fromkeys(population(finding, words) for finding in group))
        dropped = max(finding.detail.without_overlap for finding in group)
        lines.append(
            f"For {words.models(finding.model for finding in group)}, the effect among {among} {how}."
            + (f" Rows left out for lack of overlap: up to {dropped:,}." if dropped else "")
        )
    return lines


def checks(results: Results, first: Finding[Asked]) -> Table:
    def label(finding: Finding[Asked]) -> str:
        if finding.metric == "robustness_value":
            return "Strength of a hidden cause that would erase the estimate from alike rows"
        if finding.metric == REFUTER.name:
            return f"From alike rows, {REFUTERS[str(finding.at)]}"
        rescored = isinstance(finding.detail, Effect) and finding.detail.rescored
        how = "Rescored" if rescored else "From alike rows"
        return f"{how}, among {population(finding, results.words)}"

    def show(finding: Finding[Asked]) -> Entry:
        if finding.metric not in (REFUTER.name, "robustness_value"):
            return entry(finding, CHANGE)
        if finding.withheld:
            return Entry(WITHHELD)
        return Entry(CHANGE.number(finding.value) if finding.at else PERCENT.number(finding.value, 0))

    corner = f"Effect on {error(first)}s, in points"
    return side_by_side(results, _all_figures(results, first), label, show, corner)


def headlines(results: Results) -> Iterator[Headline]:
    for asked in questions(results):
        if clear := [finding for finding in asked if finding.verdict in CLEAR]:
            text = f"{conclude(results, asked)} {proviso(results)}"
            yield Headline(CONTEXT + strength(clear, results), None, text)
