"""The view of the causes of errors: the average treatment effect (ATE) of a feature on a model's errors.

Errors are false negatives and false positives or, in regression, predictions that are too high or too low.
"""

from collections.abc import Iterator

from auditfolio.findings import Finding
from auditfolio.site_builder.components.claims import Claim
from auditfolio.site_builder.components.weights import CONTEXT, strength
from auditfolio.site_builder.results import Results, grouped
from auditfolio.site_builder.text.model_names import named_after, said_of
from auditfolio.site_builder.text.numbers import capitalised
from auditfolio.site_builder.text.quantifiers import largest_first, subject
from auditfolio.site_builder.text.words import IF_THE_GRAPH, Words
from auditfolio.site_builder.views.errors.exhibits import checks, estimands, estimates
from auditfolio.site_builder.views.errors.sentences import (
    CLEAR,
    NO_ESTIMATE,
    cause,
    describe,
    error,
    kind_of,
    treated_values,
    why_no_fault,
)
from auditfolio.site_builder.views.errors.trust import Level, Trust, trust_in
from auditfolio.specs.analyses.errors import HEADLINES, OBSERVED, REFUTER
from auditfolio.specs.tasks import Family

__all__ = ["TITLES", "checks", "claims", "describe", "error", "estimands", "gaps", "questions"]

TITLES: dict[Family, tuple[str, str]] = {
    "regression": ("Causes of errors (ATE)", "Does a feature make the predictions too high or too low?")
}


def questions(results: Results) -> list[list[Finding]]:
    """Return one list for each causal question, with every model's effect on the error asked about.

    The lists are sorted by question. Effects on the opposite error are left out.
    """
    found = [item for item in results.find(*HEADLINES) if item.metric.startswith(item.detail.kind)]
    found.sort(key=lambda finding: finding.detail.question)
    return list(grouped(found, lambda finding: finding.detail.question).values())


def claims(results: Results) -> Iterator[Claim]:
    """Yield one claim for each causal question, with one verdict on how far to trust it.

    It quotes the largest clear effect on the error asked about or, failing that, the largest rise in the
    opposite error. With neither, it says that the effect is unclear, is zero or could not be estimated.
    """
    for effects in questions(results):
        clear = [finding for finding in effects if finding.verdict in CLEAR]
        raised = _raised_instead(results, effects)
        if clear or raised:
            yield _effect_found(results, effects[0], largest_first(clear or raised), raised if clear else [])
        else:
            yield _no_effect_found(results, effects)


def _raised_instead(results: Results, effects: list[Finding]) -> list[Finding]:
    """Return the rises in the opposite error, for the models with no clear effect on the one asked about."""
    unaffected = {item.model for item in effects if item.verdict not in CLEAR}
    raised = results.find(*HEADLINES, question=effects[0].detail.question, verdict="raises")
    return [item for item in raised if item.model in unaffected]


def _in_models(words: Words, findings: list[Finding]) -> str:
    """Return a phrase such as " in SVM", or "" if the findings cover every model."""
    return "" if len(findings) == len(words.domain.models) else f" in {subject(words, findings)}"


def _errors(finding: Finding, words: Words) -> str:
    """Return the finding's kind of error, with its class in a multiclass task."""
    return error(finding) + (f" for {words.positive}" if words.is_multiclass else "")


def _effect_found(results: Results, asked: Finding, clear: list[Finding], raised: list[Finding]) -> Claim:
    """Return the claim that the treatment has the first of these `clear` effects.

    The title covers the models whose effect has the same direction, and says "may" unless the evidence is
    consistent for them all. `asked` is an effect on the error that was asked about. `raised` has other
    models' rises in the opposite error, which are mentioned only if the effect would be a fault. The text
    gives the size of the first effect, how far to trust it, any models whose effect points the other way, and
    why it need not be a fault if that applies.
    """
    words = results.words
    quoted = clear[0]
    agreeing = [finding for finding in clear if finding.verdict == quoted.verdict]
    level, verdict = _verdict(results, agreeing)
    no_fault = why_no_fault(quoted, words)
    predicate = _predicate(quoted, words, is_firm=level is Level.CONSISTENT)
    title = f"{capitalised(cause(quoted, words))} {predicate}{_in_models(words, agreeing)}."
    sentences = [f"{_proviso(agreeing)}, {_size(results, quoted)}.", verdict]
    if opposed := [finding for finding in clear if finding.verdict != quoted.verdict]:
        sentences.append(f"The estimated effect is the opposite{_in_models(words, opposed)}.")
    if raised and not no_fault:
        sentences.append(f"It may raise {error(raised[0])}{_in_models(words, raised)}.")
    text = " ".join(filter(None, [*sentences, no_fault]))
    exhibits = {f"{asked.metric} {asked.feature}": estimates(results, quoted)}
    return Claim(title, text, agreeing, exhibits, CONTEXT + strength(agreeing, results, scale=words.scale))


def _predicate(effect: Finding, words: Words, is_firm: bool) -> str:
    """Return what the treatment does: it moves errors or, if that need not be a fault, only the decisions.

    Unless `is_firm`, it is hedged with "may".
    """
    is_rise = effect.verdict == "raises"
    if why_no_fault(effect, words):
        is_more = is_rise == (kind_of(effect) == "false_positive")
        noun = "decisions" if words.card(effect.model).is_recorded else "predictions"
        verb = "lead"
        rest = f"to {'more' if is_more else 'fewer'} {words.decided(effect.model)} {noun}"
    else:
        verb = "raise" if is_rise else "lower"
        rest = _errors(effect, words)
    return f"{verb}s {rest}" if is_firm else f"may {verb} {rest}"


def _size(results: Results, effect: Finding) -> str:
    """Return a clause with the size of one model's clear effect, and any clear one on the opposite error.

    If one error rises and the other falls, the clause says so, and a new sentence may follow it.
    A withheld size reads "an amount that is withheld". The model is named only if the domain has several.
    """
    words = results.words

    def movement(finding: Finding) -> str:
        moves = "rises" if finding.verdict == "raises" else "falls"
        return f"{_measure(finding, words)} {moves} by {_amount(finding, words)}"

    both = results.find(*HEADLINES, model=effect.model, question=effect.detail.question)
    opposite = next((item for item in both if item.metric != effect.metric and item.verdict in CLEAR), None)
    whose = named_after("for", words, effect.model)
    if opposite is None:
        return f"the {movement(effect)}{whose}"
    sizes = f"the {movement(effect)}, and the {movement(opposite)}"
    if opposite.verdict == effect.verdict:
        return sizes + whose
    if words.is_amount:
        return f"one kind of error is traded for another. {said_of(words, effect.model, sizes)}"
    return _trade(words, effect, opposite, sizes)


def _measure(effect: Finding, words: Words) -> str:
    return f"mean {error(effect)}" if words.is_amount else f"{error(effect).removesuffix('s')} rate"


def _amount(effect: Finding, words: Words) -> str:
    return "an amount that is withheld" if effect.withheld else words.change.span([effect]).lstrip("+−")


def _trade(words: Words, effect: Finding, opposite: Finding, sizes: str) -> str:
    """Return a clause on a classifier's misses and false alarms, and then the `sizes` of both changes."""

    def change(finding: Finding) -> str:
        more = "more" if finding.verdict == "raises" else "fewer"
        if kind_of(finding) == "false_negative":
            return f"miss {more} {words.positive} cases"
        return f"give {more} false alarms"

    def moves(finding: Finding) -> str:
        verb = "raises" if finding.verdict == "raises" else "lowers"
        return f"{verb} the {_measure(finding, words)} by {_amount(finding, words)}"

    sentence = capitalised(sizes)
    if effect.detail.per is None:
        others, value = ("the other", "the value") if effect.detail.above is None else ("lower", "a value")
        sentence = (
            f"Compared with {others} values of {words.quoted(effect.feature)}, "
            f"{value} {treated_values(effect, words)} {moves(effect)} and {moves(opposite)}"
        )
    model = words.in_prose(effect.model)
    return f"this change makes {model} {change(effect)} but {change(opposite)}. {sentence}"


def _trust(results: Results, effect: Finding) -> Trust:
    """Return the verdict on one model's effect. Only the error that was asked about has checks."""
    if kind_of(effect) != effect.detail.kind:
        return trust_in(effect, None, [], error(effect))
    same = {"model": effect.model, "question": effect.detail.question}
    return trust_in(effect, results.one(OBSERVED, **same), results.find(REFUTER, **same), error(effect))


def _verdict(results: Results, effects: list[Finding]) -> tuple[Level, str]:
    """Return the weakest of these effects' verdicts, and a sentence that gives it with its reason.

    The sentence names the models with that verdict and reason, unless all have them. `effects` must not be
    empty.
    """
    trusts = [_trust(results, effect) for effect in effects]
    weakest = min(trusts, key=lambda trust: trust.level)
    concerned = [effect for effect, trust in zip(effects, trusts, strict=True) if trust == weakest]
    whose = "" if len(concerned) == len(effects) else f" for {subject(results.words, concerned)}"
    return weakest.level, f"The evidence is {weakest.level.name.lower()}: {weakest.reason}{whose}."


def _no_effect_found(results: Results, effects: list[Finding]) -> Claim:
    """Return the claim for a question on which no model has a clear effect.

    If any effect is inconclusive, it calls the answer unclear and quotes the largest. Otherwise it says that
    nothing changes, for the models with no effect. If there are none, it says why there is no estimate.
    """
    words = results.words
    first = effects[0]
    treatment = cause(first, words)
    if found := largest_first(finding for finding in effects if finding.verdict == "inconclusive"):
        quoted = found[0]
        title = f"It is unclear whether {treatment} affects {_errors(first, words)}."
        estimate = "withheld" if quoted.withheld else words.change.span([quoted])
        text = (
            f"{_proviso(found)}, the estimated change for {words.model(quoted.model)} is {estimate}. "
            "The evidence is inconclusive: there may be no effect."
        )
    elif found := [finding for finding in effects if finding.verdict == "no_effect"]:
        of_class = f" about {words.positive}" if words.is_multiclass else ""
        title = (
            f"{capitalised(treatment)} changes no {words.terms.result}{of_class}{_in_models(words, found)}."
        )
        text = f"{IF_THE_GRAPH}, there is no effect. Each row was rescored with and without the change."
    else:
        found = effects
        title = f"The effect of {treatment} on {_errors(first, words)} could not be estimated."
        text = " ".join(gaps(results, effects))
    return Claim(title, text, found, {f"{first.metric} {first.feature}": estimates(results, first)})


def gaps(results: Results, effects: list[Finding]) -> list[str]:
    """Return one sentence for each reason why some models have no estimate.

    The reasons are the verdicts in NO_ESTIMATE. The list is empty if no effect has one.
    """
    return [
        f"For {results.words.models(finding.model for finding in group)} there is no estimate: "
        f"{NO_ESTIMATE[verdict]}."
        for verdict, group in grouped(effects, lambda finding: finding.verdict).items()
        if verdict in NO_ESTIMATE
    ]


def _proviso(effects: list[Finding]) -> str:
    """Return an "If" clause with the assumptions that these effects rest on.

    It always assumes that the graph is right. If any effect's model has unknown inputs, it also assumes that
    the table holds every input.
    """
    if any(effect.detail.inputs_unknown for effect in effects):
        return f"{IF_THE_GRAPH} and the table holds every input"
    return IF_THE_GRAPH
