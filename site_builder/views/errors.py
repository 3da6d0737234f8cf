"""Whether a feature causes errors: false negatives or positives, or predictions too high or too low."""

from collections.abc import Iterator

from auditfolio.findings import Finding
from auditfolio.site_builder.components.headlines import (
    CONTEXT,
    Headline,
    strength,
)
from auditfolio.site_builder.components.tables import Entry, Label, Table, entry, side_by_side
from auditfolio.site_builder.results import Results, grouped, size
from auditfolio.site_builder.text.deciding import first_that_fits, in_models
from auditfolio.site_builder.text.numbers import (
    PERCENT,
    WHY_WITHHELD,
    WITHHELD,
    counted,
    listed,
    plain,
)
from auditfolio.site_builder.text.words import IF_THE_GRAPH, Words
from auditfolio.specs.analyses.errors import (
    HEADLINES,
    NOT_RUN,
    OBSERVED,
    OF_AMOUNTS,
    REFUTER,
    RESCORED,
    Asked,
    Effect,
)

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
TITLES = {"regression": ("Causes of errors (ATE)", "What makes the predictions too high or too low?")}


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
    return kind.replace("_", "-") if kind in OF_AMOUNTS else kind.replace("_", " ") + "s"


def _of_class(words: Words) -> str:
    return f" for {words.positive}" * (words.task == "multiclass")


def _unchanged(words: Words) -> str:
    return "prediction" if words.is_amount else "decision"


def population(finding: Finding[Asked], words: Words) -> str:
    if words.is_amount or finding.metric.endswith("_all_rows"):
        return f"all {words.rows}" + " with an outcome" * bool(words.partly_labelled)
    outcome = words.positive if error(finding) == "false negatives" else words.negative
    return f"{words.rows} whose outcome was {outcome}"


def describe(finding: Finding[Asked], words: Words) -> str:
    model, detail = words.model(finding.model), finding.detail
    subject = f"{cause(finding, words)} on the {error(finding)} of {model}"
    rows = population(finding, words)
    if finding.verdict in NO_ESTIMATE:
        source = " from alike rows" * (finding.metric == OBSERVED.name)
        why = NO_ESTIMATE[finding.verdict]
        return f"Among {rows}, there is no estimate{source} of the effect of {subject}: {why}."
    if finding.verdict == NOT_RUN.name:
        return f"DoWhy's refuters did not run on the effect of {subject}, because DoWhy is not installed."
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
            f"Estimated again {REFUTERS[str(finding.at)]}, the effect from alike rows of {subject} is "
            f"{words.change.value(finding)}{words.change.unit}."
        )
    if finding.metric == OBSERVED.name:
        return (
            f"Among {rows}, comparing alike rows puts the effect of {subject} at "
            f"{words.change.full(finding)}. It is a second opinion on the rescored effect."
        )
    if finding.metric == RESCORED.name:
        return (
            f"If only the prediction moved, and {words.target} stayed as it was, the effect of {subject} "
            f"would be {words.change.full(finding)}. That is no sign of a fault."
        )
    if isinstance(detail, Effect) and detail.without_overlap:
        rows += f" (but for {detail.without_overlap:,} with nobody alike to compare)"
    endings = {"inconclusive": ", which may be no effect", "no_effect": f": no {_unchanged(words)} changed"}
    inputs = f" and the table holds all that {model} reads" * (
        isinstance(detail, Effect) and detail.inputs_unknown
    )
    return (
        f"If the graph is right{inputs}, among {rows}, the effect (ATE) of {subject} is "
        f"{words.change.full(finding)}{endings.get(finding.verdict or '', '')}."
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


def _by(group: list[Finding], words: Words) -> str:
    """The size of the effect: that of the model with the largest, where they differ."""
    if any(finding.withheld for finding in group):
        return "(size withheld)"
    largest = max(group, key=size)
    shown = words.size.span([largest], size=True)
    if all(words.size.span([finding], size=True) == shown for finding in group):
        return f"by {shown}"
    return f"by up to {shown} ({words.model(largest.model)})"


def _where_and_by(group: list[Finding], words: Words) -> str:
    where, by = in_models(words, [finding.model for finding in group]), _by(group, words)
    return f"{where}, {by}" if where and by.startswith("by") else f"{where} {by}"


def _effect(verdict: str | None, errors: str, words: Words) -> str:
    if verdict in CLEAR:
        return f"{verdict} {errors}"
    if verdict == "no_effect":
        return f"changes no {_unchanged(words)}{_of_class(words)}"
    if verdict == "inconclusive":
        return f"has an unclear effect on {errors}"
    return f"could not be tested for an effect on {errors}"


def _raised_instead(results: Results, asked: list[Finding]) -> list[Finding]:
    """The rises in the opposite error, if some model has one where the error asked about shows nothing."""
    found = estimates(results, asked[0])
    raised = [item for item in found if item.metric != asked[0].metric and item.verdict == "raises"]
    silent = {item.model for item in asked if item.verdict not in CLEAR}
    return raised if any(item.model in silent for item in raised) else []


def _in_brief(results: Results, asked: list[Finding]) -> str:
    """What the treatment does, as a clause."""
    words, raised = results.words, _raised_instead(results, asked)
    by_verdict, errors = grouped(asked, lambda finding: finding.verdict), error(asked[0]) + _of_class(words)
    clear = [verdict for verdict in CLEAR if verdict in by_verdict]
    if len(clear) == 1:
        group = by_verdict[clear[0]]
        where = in_models(words, [finding.model for finding in group])
        # Two errors leave no room for sizes.
        effect = f"{clear[0]} {errors}{where if raised else _where_and_by(group, words)}"
        if by_verdict.keys() - {*clear, "no_effect"}:
            effect += " (unclear elsewhere)" if raised else "; elsewhere it is unclear"
    elif clear:
        effect = f"raises {errors} in some models, and lowers that in others"
    elif by_verdict.keys() <= NO_ESTIMATE.keys() or len(by_verdict) == 1:
        effect = _effect(asked[0].verdict, errors, words)
    else:
        effect = _effect("inconclusive", errors, words)
    if raised:
        where = in_models(words, [finding.model for finding in raised])
        effect += f", {'and' if clear else 'but'} raises {error(raised[0])}{where}"
    return f"{cause(asked[0], words)} {effect}"


def _sentence(clause: str) -> str:
    return f"{clause[0].upper()}{clause[1:]}."


def conclude(results: Results, asked: list[Finding]) -> str:
    """What the treatment does in each model, to the opposite error too."""
    words, first, parts = results.words, asked[0], list[str]()
    opposite = [finding for finding in estimates(results, first) if finding.metric != first.metric]
    raised = _raised_instead(results, asked)
    opposite = [finding for finding in opposite if finding not in raised]
    by_verdict = grouped(asked, lambda finding: finding.verdict)
    for verdict in sorted(by_verdict, key=lambda verdict: verdict not in CLEAR):
        group = by_verdict[verdict]
        models = [finding.model for finding in group]
        effect = _effect(verdict, error(first) + ("" if parts else _of_class(words)), words)
        if verdict in CLEAR:
            effect += f" {_by(group, words)}"
            theirs = [item for item in opposite if item.model in models]
            if len(theirs) == len(group) and {item.verdict for item in theirs} in ({"raises"}, {"lowers"}):
                effect += f" and {theirs[0].verdict} {error(theirs[0])} {_by(theirs, words)}"
        parts.append(effect + in_models(words, models))
    said = _sentence(f"{cause(first, words)} {', and '.join(parts)}")
    if not raised:
        return said
    return f"{said} It raises {error(raised[0])}{_where_and_by(raised, words)}."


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
    first, *others = (_in_brief(results, asked) for asked in questions(results))
    inputs = " and the table holds every input" * bool(results.find(*HEADLINES, inputs_unknown=True))
    lead = f"If the causal graph is right{inputs}, {first}."
    if not others:
        return lead
    rest = f" ({counted(len(others) - 1, 'more question')} below)" * (len(others) > 1)
    return first_that_fits(
        f"{lead} {_sentence(others[0] + rest)}",
        f"{lead} See below for {counted(len(others), 'more question')}.",
    )


def labelled(words: Words) -> Label:
    if words.is_amount:
        return lambda finding: error(finding).capitalize()
    return lambda finding: f"{error(finding).capitalize()}, among {population(finding, words)}"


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
    own = [metric for metric, (kind, _) in first.detail.effects.items() if kind == first.detail.kind]
    figures = results.find(
        *own, OBSERVED.name, REFUTER.name, "robustness_value", RESCORED.name, question=first.detail.question
    )
    return [finding for finding in figures if finding.verdict != NOT_RUN.name]


def estimands(results: Results, first: Finding[Asked]) -> list[str]:
    words, lines = results.words, []
    found = [
        finding
        for finding in _all_figures(results, first)
        if isinstance(finding.detail, Effect) and finding.metric != RESCORED.name
    ]
    for how, group in grouped(found, lambda finding: _how(finding.detail, words)).items():
        among = listed(dict.fromkeys(population(finding, words) for finding in group))
        dropped = max(finding.detail.without_overlap for finding in group)
        lines.append(
            f"For {words.models(finding.model for finding in group)}, the effect among {among} {how}."
            + (f" Rows left out for lack of overlap: up to {dropped:,}." if dropped else "")
        )
    return lines


def checks(results: Results, first: Finding[Asked]) -> Table:
    change = results.words.change

    def label(finding: Finding[Asked]) -> str:
        if finding.metric == "robustness_value":
            return "Strength of a hidden cause that would erase the estimate from alike rows"
        if finding.metric == REFUTER.name:
            return f"From alike rows, {REFUTERS[str(finding.at)]}"
        if finding.metric == RESCORED.name:
            return f"Rescored, as if {results.words.target} stayed as it was"
        rescored = isinstance(finding.detail, Effect) and finding.detail.rescored
        how = "Rescored" if rescored else "From alike rows"
        return f"{how}, among {population(finding, results.words)}"

    def show(finding: Finding[Asked]) -> Entry:
        if finding.metric not in (REFUTER.name, "robustness_value"):
            return entry(finding, change)
        if finding.withheld:
            return Entry(WITHHELD)
        return Entry(change.number(finding.value) if finding.at else PERCENT.number(finding.value, 0))

    corner = f"Effect on {error(first)}, in {results.words.change_unit}"
    return side_by_side(results, _all_figures(results, first), label, show, corner)


def _as_share(finding: Finding, words: Words) -> Finding:
    """An amount's interval in two standard deviations, so that it ranks beside changes in a rate."""
    if not words.is_amount or finding.withheld:
        return finding
    low, high = (end / (2 * (words.domain.counts.spread or 1)) for end in finding.interval)
    return finding.updated(low=low, high=high)


def headlines(results: Results) -> Iterator[Headline]:
    for asked in questions(results):
        clear = [finding for finding in asked if finding.verdict in CLEAR] or _raised_instead(results, asked)
        if clear:
            text = f"{conclude(results, asked)} {proviso(results)}"
            yield Headline(
                CONTEXT + strength([_as_share(item, results.words) for item in clear], results), None, text
            )
