"""The view of the causes of errors: the average treatment effect (ATE) of a feature on a model's errors.

Errors are false negatives and false positives or, in regression, predictions that are too high or too low.
"""

from collections.abc import Iterator

from auditfolio.findings import Finding
from auditfolio.site_builder.components.tables import Entry, Label, Table, entry, side_by_side
from auditfolio.site_builder.components.weights import (
    CONTEXT,
    Headline,
    strength,
)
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
from auditfolio.site_builder.text.searches import sentence
from auditfolio.site_builder.text.words import IF_THE_GRAPH, Words
from auditfolio.specs.analyses.errors import (
    HEADLINES,
    NOT_RUN,
    OBSERVED,
    REFUTER,
    REGRESSION_KINDS,
    RESCORED,
    CausalQuestion,
    Effect,
)
from auditfolio.specs.tasks import Family
from auditfolio.verdicts import VerdictName

REFUTERS = {
    "random_common_cause": "with a random common cause added",
    "data_subset": "on 80% of the rows",
    "placebo_treatment": "with the treatment shuffled (a placebo, near 0)",
    "unobserved_confounder": "with a simulated hidden cause",
}
NO_ESTIMATE: dict[VerdictName | None, str] = {
    "not_identified": "the graph has a hidden common cause, so the effect is not identified",
    "no_overlap": "too few alike rows differ in the treatment (no overlap)",
    "too_few": "there are too few errors, or too few rows on one side",
}
SIGNS: dict[VerdictName | None, str] = {
    "raises": "above zero",
    "lowers": "below zero",
    "inconclusive": "unclear",
    "no_effect": "zero",
}
CLEAR: tuple[VerdictName, ...] = ("raises", "lowers")
TITLES: dict[Family, tuple[str, str]] = {
    "regression": ("Causes of errors (ATE)", "What makes the predictions too high or too low?")
}


def cause(finding: Finding[CausalQuestion], words: Words) -> str:
    """Return the treatment as a noun phrase, such as "raising “age” by 10"."""
    name = finding.feature
    detail = finding.detail
    if detail.per is not None:
        step = words.value(name, detail.per) if words.columns[name].unit else plain(detail.per)
        return f"raising {words.quoted(name)} by {step}"
    if detail.above is not None:
        return f"{words.quoted(name)} being over {words.value(name, detail.above)}"
    return (
        f"{words.quoted(name)} being "
        f"{listed((f'“{words.value(name, value)}”' for value in detail.treated or ()), 'or')}"
    )


def error(finding: Finding[CausalQuestion]) -> str:
    """Return the name of the finding's kind of error, which may be the opposite of the one asked about."""
    kind, _ = finding.detail.effects.get(finding.metric, (finding.detail.kind, False))
    if kind in REGRESSION_KINDS:
        return kind.replace("_", "-")
    return kind.replace("_", " ") + "s"


def _of_class(words: Words) -> str:
    """Return " for CLASS" in a multiclass task, and otherwise an empty string."""
    return f" for {words.positive}" if words.is_multiclass else ""


def population(finding: Finding[CausalQuestion], words: Words) -> str:
    """Return a noun phrase for the rows that the effect is averaged over."""
    if words.is_amount or finding.metric.endswith("_all_rows"):
        return f"all {words.rows}" + (" with an outcome" if words.partly_labelled else "")
    outcome = words.positive if error(finding) == "false negatives" else words.negative
    return f"{words.rows} whose outcome was {outcome}"


def describe(finding: Finding[CausalQuestion], words: Words) -> str:
    model = words.model(finding.model)
    detail = finding.detail
    subject = f"{cause(finding, words)} on the {error(finding)} of {model}"
    rows = population(finding, words)
    if finding.verdict in NO_ESTIMATE:
        source = " from alike rows" if finding.metric == OBSERVED.name else ""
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
    endings: dict[VerdictName | None, str] = {
        "inconclusive": ", which may be no effect",
        "no_effect": f": no {words.terms.result} changed",
    }
    inputs_unknown = isinstance(detail, Effect) and detail.inputs_unknown
    inputs = f" and the table holds all that {model} reads" if inputs_unknown else ""
    return (
        f"If the graph is right{inputs}, among {rows}, the effect (ATE) of {subject} is "
        f"{words.change.full(finding)}{endings.get(finding.verdict, '')}."
    )


def questions(results: Results) -> list[list[Finding]]:
    """Return one list for each causal question, with every model's effect on the error asked about."""
    found = [item for item in results.find(*HEADLINES) if item.metric.startswith(item.detail.kind)]
    found.sort(key=lambda finding: finding.detail.question)
    return list(grouped(found, lambda finding: finding.detail.question).values())


def estimates(results: Results, first: Finding[CausalQuestion]) -> list[Finding]:
    """Return the effects on both kinds of error for the question of `first`, with its own kind first."""
    found = results.find(*HEADLINES, question=first.detail.question)
    return sorted(found, key=lambda finding: finding.metric != first.metric)


def _effect_size(group: list[Finding], words: Words) -> str:
    """Return the effect size as "by ...".

    Where the models differ, it gives the largest and names its model.
    """
    if any(finding.withheld for finding in group):
        return "(size withheld)"
    largest = max(group, key=size)
    shown = words.size.span([largest], size=True)
    if all(words.size.span([finding], size=True) == shown for finding in group):
        return f"by {shown}"
    return f"by up to {shown} ({words.model(largest.model)})"


def _models_and_size(group: list[Finding], words: Words) -> str:
    """Return a phrase to follow an effect, which says in which models it holds and how large it is."""
    where = in_models(words, [finding.model for finding in group])
    by = _effect_size(group, words)
    return f"{where}, {by}" if where and by.startswith("by") else f"{where} {by}"


def _effect(verdict: VerdictName | None, errors: str, words: Words) -> str:
    """Return the predicate that states this verdict about `errors`, such as "raises false negatives"."""
    if verdict in CLEAR:
        return f"{verdict} {errors}"
    if verdict == "no_effect":
        return f"changes no {words.terms.result}{_of_class(words)}"
    if verdict == "inconclusive":
        return f"has an unclear effect on {errors}"
    return f"could not be tested for an effect on {errors}"


def _raised_instead(results: Results, effects: list[Finding]) -> list[Finding]:
    """Return the rises in the opposite error.

    The list is empty unless some model has such a rise and no clear effect on the error that was asked about.
    """
    found = estimates(results, effects[0])
    raised = [item for item in found if item.metric != effects[0].metric and item.verdict == "raises"]
    unaffected = {item.model for item in effects if item.verdict not in CLEAR}
    return raised if any(item.model in unaffected for item in raised) else []


def _in_brief(results: Results, effects: list[Finding]) -> str:
    """Return one short clause on what the treatment does across the models."""
    words = results.words
    raised = _raised_instead(results, effects)
    by_verdict = grouped(effects, lambda finding: finding.verdict)
    errors = error(effects[0]) + _of_class(words)
    clear = [verdict for verdict in CLEAR if verdict in by_verdict]
    if len(clear) == 1:
        group = by_verdict[clear[0]]
        where = in_models(words, [finding.model for finding in group])
        # A clause that names both kinds of error would be too long with effect sizes.
        effect = f"{clear[0]} {errors}{where if raised else _models_and_size(group, words)}"
        if by_verdict.keys() - {*clear, "no_effect"}:
            effect += " (unclear elsewhere)" if raised else "; elsewhere it is unclear"
    elif clear:
        effect = f"raises {errors} in some models, and lowers that in others"
    elif by_verdict.keys() <= NO_ESTIMATE.keys() or len(by_verdict) == 1:
        effect = _effect(effects[0].verdict, errors, words)
    else:
        effect = _effect("inconclusive", errors, words)
    if raised:
        where = in_models(words, [finding.model for finding in raised])
        effect += f", {'and' if clear else 'but'} raises {error(raised[0])}{where}"
    return f"{cause(effects[0], words)} {effect}"


def conclude(results: Results, effects: list[Finding]) -> str:
    """Return sentences on what the treatment does to both kinds of error in each model."""
    words = results.words
    first = effects[0]
    parts = list[str]()
    opposite = [finding for finding in estimates(results, first) if finding.metric != first.metric]
    raised = _raised_instead(results, effects)
    opposite = [finding for finding in opposite if finding not in raised]
    by_verdict = grouped(effects, lambda finding: finding.verdict)
    for verdict in sorted(by_verdict, key=lambda verdict: verdict not in CLEAR):
        group = by_verdict[verdict]
        models = [finding.model for finding in group]
        effect = _effect(verdict, error(first) + ("" if parts else _of_class(words)), words)
        if verdict in CLEAR:
            effect += f" {_effect_size(group, words)}"
            theirs = [item for item in opposite if item.model in models]
            agree = len(theirs) == len(group) and len({item.verdict for item in theirs}) == 1
            if agree and theirs[0].verdict in CLEAR:
                effect += f" and {theirs[0].verdict} {error(theirs[0])} {_effect_size(theirs, words)}"
        parts.append(effect + in_models(words, models))
    text = sentence(f"{cause(first, words)} {', and '.join(parts)}")
    if not raised:
        return text
    return f"{text} It raises {error(raised[0])}{_models_and_size(raised, words)}."


def gaps(results: Results, effects: list[Finding]) -> list[str]:
    """Return one sentence for each reason why some models have no estimate."""
    return [
        f"For {results.words.models(finding.model for finding in group)} there is no estimate: "
        f"{NO_ESTIMATE[verdict]}."
        for verdict, group in grouped(effects, lambda finding: finding.verdict).items()
        if verdict in NO_ESTIMATE
    ]


def proviso(results: Results) -> str:
    """Return the assumptions that the effects rest on, as sentences."""
    scores_only = [finding.model for finding in results.find(*HEADLINES, inputs_unknown=True)]
    if not scores_only:
        return IF_THE_GRAPH
    return (
        f"{IF_THE_GRAPH} For {results.words.models(scores_only)} only scores were supplied, so it also "
        "needs the table to hold every input: one that is missing can make an effect appear where there "
        "is none."
    )


def answer(results: Results) -> str:
    first, *others = (_in_brief(results, effects) for effects in questions(results))
    inputs_unknown = results.find(*HEADLINES, inputs_unknown=True)
    inputs = " and the table holds every input" if inputs_unknown else ""
    lead = f"If the causal graph is right{inputs}, {first}."
    if not others:
        return lead
    rest = f" ({counted(len(others) - 1, 'more question')} below)" if len(others) > 1 else ""
    return first_that_fits(
        f"{lead} {sentence(others[0] + rest)}",
        f"{lead} See below for {counted(len(others), 'more question')}.",
    )


def labelled(words: Words) -> Label:
    """Return a function that labels a finding by its kind of error and, in classification, its rows."""
    if words.is_amount:
        return lambda finding: error(finding).capitalize()
    return lambda finding: f"{error(finding).capitalize()}, among {population(finding, words)}"


def _estimation_method(detail: Effect, words: Words) -> str:
    """Return a predicate that says how the effect was estimated: by intervention, or by adjustment."""
    descendants, adjusted = (listed(map(words.label, names)) for names in (detail.redrawn, detail.adjusted))
    if descendants:
        return (
            f"comes from changing the feature and what it causes ({descendants}), and asking the model again"
        )
    if detail.rescored:
        return "comes from changing only that feature, and asking the model again"
    if adjusted:
        return f"was estimated from alike rows, with these held fixed: {adjusted}"
    return "was estimated from the rows as they are, with nothing to hold fixed"


def _all_figures(results: Results, first: Finding[CausalQuestion]) -> list[Finding]:
    """Return the estimates, refutations and sensitivity checks for the question of `first`."""
    own = [metric for metric, (kind, _) in first.detail.effects.items() if kind == first.detail.kind]
    figures = results.find(
        *own, OBSERVED.name, REFUTER.name, "robustness_value", RESCORED.name, question=first.detail.question
    )
    return [finding for finding in figures if finding.verdict != NOT_RUN.name]


def estimands(results: Results, first: Finding[CausalQuestion]) -> list[str]:
    """Return sentences on how each model's effect was estimated, and among which rows."""
    words = results.words
    lines = []
    found = [
        finding
        for finding in _all_figures(results, first)
        if isinstance(finding.detail, Effect) and finding.metric != RESCORED.name
    ]
    for how, group in grouped(found, lambda finding: _estimation_method(finding.detail, words)).items():
        among = listed(dict.fromkeys(population(finding, words) for finding in group))
        dropped = max(finding.detail.without_overlap for finding in group)
        lines.append(
            f"For {words.models(finding.model for finding in group)}, the effect among {among} {how}."
            + (f" Rows left out for lack of overlap: up to {dropped:,}." if dropped else "")
        )
    return lines


def checks(results: Results, first: Finding[CausalQuestion]) -> Table:
    """Return a table of the estimates, refutations and sensitivity checks for the question of `first`."""
    change = results.words.change

    def label(finding: Finding[CausalQuestion]) -> str:
        if finding.metric == "robustness_value":
            return "Strength of a hidden cause that would erase the estimate from alike rows"
        if finding.metric == REFUTER.name:
            return f"From alike rows, {REFUTERS[str(finding.at)]}"
        if finding.metric == RESCORED.name:
            return f"Rescored, as if {results.words.target} stayed as it was"
        rescored = isinstance(finding.detail, Effect) and finding.detail.rescored
        how = "Rescored" if rescored else "From alike rows"
        return f"{how}, among {population(finding, results.words)}"

    def show(finding: Finding[CausalQuestion]) -> Entry:
        if finding.metric not in (REFUTER.name, "robustness_value"):
            return entry(finding, change)
        if finding.withheld:
            return Entry(WITHHELD)
        return Entry(change.number(finding.value) if finding.at else PERCENT.number(finding.value, 0))

    corner = f"Effect on {error(first)}, in {results.words.change_unit}"
    return side_by_side(results, _all_figures(results, first), label, show, corner)


def headlines(results: Results) -> Iterator[Headline]:
    """Yield a headline for each question with a clear effect on either kind of error."""
    for effects in questions(results):
        clear = [finding for finding in effects if finding.verdict in CLEAR] or _raised_instead(
            results, effects
        )
        if clear:
            text = f"{conclude(results, effects)} {proviso(results)}"
            yield Headline(CONTEXT + strength(clear, results, scale=results.words.scale), None, text)
