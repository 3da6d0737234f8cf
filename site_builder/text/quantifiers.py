"""Quantifiers and superlatives, computed from the findings that they summarise."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from auditfolio.findings import Finding
from auditfolio.site_builder.text.numbers import Style, capitalised
from auditfolio.site_builder.text.words import Words

NUMBERS = ("no", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine")
IRREGULAR = {"are": "is", "have": "has", "do": "does", "were": "was", "rely": "relies", "vary": "varies"}


def spelt(count: int) -> str:
    """Return a count under ten as a word, and any other in digits."""
    return NUMBERS[count] if count < len(NUMBERS) else f"{count:,}"


@dataclass(frozen=True)
class Subject:
    """The models of which a sentence is true, as its grammatical subject."""

    phrase: str
    is_plural: bool
    # How it opens a sentence, if a capital letter is not enough.
    opening: str = ""

    def __str__(self) -> str:
        return self.phrase

    def verb(self, plural: str) -> str:
        """Return the form of a verb that agrees with it: "use" or "uses", "are" or "is"."""
        if self.is_plural:
            return plural
        ending = "es" if plural.endswith(("s", "sh", "ch", "x")) else "s"
        return IRREGULAR.get(plural, plural + ending)

    def does(self, predicate: str) -> str:
        """Return a sentence from a predicate in the plural: "use race" gives "XGBoost uses race."

        A model's own name keeps its letter case; see `Words.opening`.
        """
        verb, _, rest = predicate.partition(" ")
        return f"{self.opening or capitalised(self.phrase)} {self.verb(verb)} {rest}".rstrip() + "."


def subject(words: Words, findings: Iterable[Finding]) -> Subject:
    """Return the models of these findings: "SVM", "three of the four models", "both models" and so on.

    Pass only the findings of which the sentence is true. It says "all" only if every model of the domain has
    one, so a model whose analysis failed is never spoken for. With no audited model among the findings, it is
    "the table". One or two models out of more are listed by name, and three or more are counted.
    """
    audited = {card.name for card in words.domain.models}
    models = {finding.model for finding in findings} & audited
    if 2 < len(models) < len(audited):
        return Subject(f"{spelt(len(models))} of the {spelt(len(audited))} models", True)
    if len(models) == len(audited) > 1:
        return Subject(words.models(models), True)
    names = [card.name for card in words.domain.models if card.name in models]
    return Subject(words.models(models), len(models) > 1, words.opening(*names))


def true_of(words: Words, findings: Sequence[Finding], clause: str) -> str:
    """Return the clause as a sentence, which starts "For SVM," unless every model has one of the findings."""
    if {finding.model for finding in findings} >= {card.name for card in words.domain.models}:
        return f"{capitalised(clause)}."
    return f"For {subject(words, findings)}, {clause}."


def largest_first(
    findings: Iterable[Finding], key: Callable[[Finding], float] = lambda finding: abs(finding.figure)
) -> list[Finding]:
    """Sort the findings from the largest `key` down, with those that have no value last.

    The default key is the absolute value.
    """
    findings = list(findings)
    known = [finding for finding in findings if finding.value is not None]
    return sorted(known, key=key, reverse=True) + [finding for finding in findings if finding.value is None]


def other_models(words: Words, style: Style, findings: Sequence[Finding]) -> str:
    """Return a sentence with the same figure for the models after the first, or "" if none has a value.

    `findings` has one finding for each model. Examples: "For SVM it is 5.1%."; "For the other three models it
    is 4.2% to 6.0%." If several have a value but they are not all the domain's other models, it reads "For
    two other models".
    """
    others = [finding for finding in findings[1:] if finding.value is not None]
    if not others:
        return ""
    who = words.in_prose(others[0].model)
    if len(others) > 1:
        are_all_others = len(others) == len(words.domain.models) - 1
        who = (
            f"the other {spelt(len(others))} models"
            if are_all_others
            else f"{spelt(len(others))} other models"
        )
    return f"For {who} it is {style.span(others)}."
