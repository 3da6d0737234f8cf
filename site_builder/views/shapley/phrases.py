"""Phrases about one case's prediction and contributions, which the other local explanations share."""

from auditfolio.findings import Finding
from auditfolio.results.artifacts import Person
from auditfolio.site_builder.components.tables import Label
from auditfolio.site_builder.results import size
from auditfolio.site_builder.text.cases import case_decimals
from auditfolio.site_builder.text.words import Words
from auditfolio.specs.details import Prediction

# A contribution below this share of the output's scale is not mentioned.
NEGLIGIBLE = 0.0005


def has_decisions(words: Words) -> bool:
    """Whether predictions become decisions. In regression, that needs the outcome to have an aim."""
    return not words.is_amount or words.domain.outcome.aim is not None


def output_of(words: Words, prediction: Finding[Prediction]) -> str:
    """Return a case's predicted probability, score or value, with its unit."""
    decimals = case_decimals(words, prediction.model, prediction.figure)
    return words.output.between([prediction.figure], decimals)


def decision_phrase(words: Words, prediction: Finding[Prediction]) -> str:
    """Return a predicate to follow a model's name, with its decision or, if it makes none, its value."""
    if not has_decisions(words):
        return f"predicts {output_of(words, prediction)}"
    return f"{words.terms.verb.does} {words.decision(prediction)}"


def matters(words: Words, finding: Finding) -> bool:
    """Whether a contribution is large enough to mention, and would not be rounded to zero."""
    return size(finding) >= max(NEGLIGIBLE * words.scale, 0.5 / 10**words.size.usual / words.size.scale)


def direction(change: float) -> str:
    """Return "raises" or "lowers"."""
    return "raises" if change > 0 else "lowers"


def moves(words: Words, finding: Finding) -> str:
    """Return a predicate that says how far a contribution changes the output.

    If it fails `matters`, it "hardly changes" the output, and has no figure.
    """
    if not matters(words, finding):
        return f"hardly changes the {words.quantity}"
    return f"{direction(finding.figure)} the {words.quantity} by {words.size.between([size(finding)])}"


def fact(words: Words, finding: Finding) -> str:
    """Return the feature's quoted label, followed by the case's value in brackets."""
    value = words.value(finding.feature, words.person(finding.row).values[finding.feature or ""])
    return f"{words.quoted(finding.feature)} ({value})"


def labelled(words: Words, person: Person) -> Label:
    """Return a function that labels a finding as "feature: this person's value"."""
    return lambda finding: (
        f"{words.label(finding.feature)}: "
        f"{words.value(finding.feature, person.values[finding.feature or ''])}"
    )
