"""The wording of one causal question, and of each of its estimates."""

from auditfolio.findings import Finding
from auditfolio.site_builder.text.numbers import PERCENT, WHY_WITHHELD, listed, plain
from auditfolio.site_builder.text.words import Words
from auditfolio.specs.analyses.errors import (
    NOT_RUN,
    OBSERVED,
    REFUTER,
    REGRESSION_KINDS,
    RESCORED,
    CausalQuestion,
    Effect,
    Kind,
)
from auditfolio.verdicts import VerdictName

REFUTERS = {
    "random_common_cause": "with a random common cause added",
    "data_subset": "on 80% of the rows",
    "placebo_treatment": "with the treatment shuffled (a placebo, which should be near 0)",
    "unobserved_confounder": "with a simulated hidden confounder",
}
NO_ESTIMATE: dict[VerdictName | None, str] = {
    "not_identified": "the causal graph has a hidden confounder, so the effect is not identified",
    "no_overlap": "too few similar rows differ in the treatment (no overlap)",
    "too_few": "there are too few errors, or too few treated or untreated rows",
}
SIGNS: dict[VerdictName | None, str] = {
    "raises": "above zero",
    "lowers": "below zero",
    "inconclusive": "unclear",
    "no_effect": "zero",
}
CLEAR: tuple[VerdictName, ...] = ("raises", "lowers")


def cause(finding: Finding[CausalQuestion], words: Words) -> str:
    """Return the treatment as a noun phrase, such as "raising “age” by 10".

    A treatment with a cut-off reads "setting “age” above 40". One with categories reads "setting “job” to
    “a” or “b”".
    """
    name = finding.feature
    detail = finding.detail
    if detail.per is not None:
        step = words.value(name, detail.per) if words.columns[name].unit else plain(detail.per)
        return f"raising {words.quoted(name)} by {step}"
    preposition = "to " if detail.above is None else ""
    return f"setting {words.quoted(name)} {preposition}{treated_values(finding, words)}"


def treated_values(finding: Finding[CausalQuestion], words: Words) -> str:
    """Return the values of a treatment with a cut-off or categories, as "above 40" or "“a” or “b”"."""
    detail = finding.detail
    if detail.above is not None:
        return f"above {words.value(finding.feature, detail.above)}"
    return listed((f"“{words.value(finding.feature, value)}”" for value in detail.treated or ()), "or")


def kind_of(finding: Finding[CausalQuestion]) -> Kind:
    """Return the finding's kind of error, which may be the opposite of the one asked about."""
    kind, _ = finding.detail.effects.get(finding.metric, (finding.detail.kind, False))
    return kind


def error(finding: Finding[CausalQuestion]) -> str:
    """Return the name of the finding's kind of error, such as "false negatives" or "over-prediction"."""
    kind = kind_of(finding)
    if kind in REGRESSION_KINDS:
        return kind.replace("_", "-")
    return kind.replace("_", " ") + "s"


def population(finding: Finding[CausalQuestion], words: Words) -> str:
    """Return a noun phrase for the rows that the effect is averaged over.

    That is all rows in regression, or for an `_all_rows` metric. Otherwise it is the actual positives for
    false negatives, and the actual negatives for false positives. If some rows have no outcome, all rows read
    as "all applicants with an outcome".
    """
    if words.is_amount or finding.metric.endswith("_all_rows"):
        return f"all {words.rows}" + (" with an outcome" if words.partly_labelled else "")
    outcome = words.positive if kind_of(finding) == "false_negative" else words.negative
    return f"{words.rows} whose outcome was {outcome}"


def why_no_fault(finding: Finding[CausalQuestion], words: Words) -> str:
    """Return a sentence on why an effect on errors need not be a fault, or "" if it would be one.

    An error rate holds each row's outcome fixed. If the treatment moves the outcome too, even a perfect model
    seems to make more errors. So there is a sentence if the graph has a path from the treatment to the
    outcome, or lacks the outcome. Regression never has one, since its estimate lets the outcome move.
    """
    if words.is_amount:
        return ""
    edges = words.domain.edges
    outcome = words.whole.domain.outcome.column
    feature = words.quoted(finding.feature)
    sentence = f"A model's use of {feature} may be reasonable, if {feature} affects the real outcome."
    if all(outcome not in edge for edge in edges):
        return sentence
    reached = {finding.feature}
    while effects := {effect for start, effect in edges if start in reached} - reached:
        reached |= effects
    return sentence if outcome in reached else ""


def describe(finding: Finding[CausalQuestion], words: Words) -> str:
    """Return sentences on a main or second estimate, a refuter, a robustness value or a rescored effect.

    A finding with no estimate, or a refuter that did not run, gets the reason instead. A clear main estimate
    also says if it need not be a fault. A withheld main estimate gives only its sign, and a withheld check
    says only that it is withheld.
    """
    subject = f"{cause(finding, words)} on the {error(finding)} of {words.model(finding.model)}"
    rows = population(finding, words)
    if finding.verdict in NO_ESTIMATE:
        second = " second" if finding.metric == OBSERVED.name else ""
        why = NO_ESTIMATE[finding.verdict]
        return f"Among {rows}, there is no{second} estimate of the effect of {subject}: {why}."
    if finding.verdict == NOT_RUN.name:
        return f"DoWhy's refuters did not run on the effect of {subject}, because DoWhy is not installed."
    if finding.metric in finding.detail.effects:
        caveat = why_no_fault(finding, words) if finding.verdict in CLEAR else ""
        return f"{_describe_effect(finding, words, subject)} {caveat}".strip()
    if finding.withheld:
        return f"A check on the effect of {subject} is {WHY_WITHHELD}."
    if finding.metric == "robustness_value":
        return (
            f"To erase the effect of {subject}, as estimated from similar rows, a hidden confounder would "
            f"have to explain {PERCENT.number(finding.value, 0)} of the remaining variation in both."
        )
    if finding.metric == REFUTER.name:
        return (
            f"Estimated again from similar rows, {REFUTERS[str(finding.at)]}, the effect of {subject} is "
            f"{words.change.value(finding)}{words.change.unit}."
        )
    if finding.metric == RESCORED.name:
        return (
            f"If only the prediction moved, and {words.target} stayed as it was, the effect of {subject} "
            f"would be {words.change.full(finding)}. That need not be a fault."
        )
    return (
        f"Among {rows}, a second estimate from similar rows puts the effect of {subject} at "
        f"{words.change.full(finding)}."
    )


def _describe_effect(finding: Finding[CausalQuestion], words: Words, subject: str) -> str:
    """Return sentences on a main estimate and its assumptions. `subject` follows "the effect of".

    A withheld estimate gives only its sign. Any other notes the rows left out for lack of overlap. It also
    says if the result may be no effect, or if nothing changed.
    """
    detail = finding.detail
    rows = population(finding, words)
    if finding.withheld:
        return (
            f"If the graph is right, among {rows}, the effect of {subject} is {SIGNS[finding.verdict]}. "
            f"Its size is {WHY_WITHHELD}."
        )
    if isinstance(detail, Effect) and detail.without_overlap:
        rows += f" (except {detail.without_overlap:,} with no similar row to compare)"
    endings: dict[VerdictName | None, str] = {
        "inconclusive": ", which may be no effect",
        "no_effect": f": no {words.terms.result} changed",
    }
    inputs_unknown = isinstance(detail, Effect) and detail.inputs_unknown
    inputs = f" and the table holds every input of {words.model(finding.model)}" if inputs_unknown else ""
    return (
        f"If the graph is right{inputs}, among {rows}, the effect (ATE) of {subject} is "
        f"{words.change.full(finding)}{endings.get(finding.verdict, '')}."
    )
