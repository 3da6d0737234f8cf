"""Names for models in sentences: distinct where they could be confused, and left out where they cannot."""

from collections import Counter

from auditfolio.results.artifacts import DomainCard, ModelCard
from auditfolio.site_builder.text.numbers import capitalised
from auditfolio.site_builder.text.words import Words


def mention(words: Words, model: str | None) -> str:
    """Return the model's label, or "the model" if its domain has no other."""
    return words.in_prose(model) if len(words.domain.models) > 1 else "the model"


def named_after(preposition: str, words: Words, model: str | None) -> str:
    """Return a phrase such as " of SVM", with its leading space, or "" if the domain has one model."""
    return f" {preposition} {words.in_prose(model)}" if len(words.domain.models) > 1 else ""


def said_of(words: Words, model: str | None, sentence: str) -> str:
    """Return `sentence` after "For LABEL,", or capitalised instead if the domain has one model."""
    has_several = len(words.domain.models) > 1
    return f"For {words.in_prose(model)}, {sentence}" if has_several else capitalised(sentence)


def with_distinct_labels(domains: list[DomainCard]) -> list[DomainCard]:
    """Return the domains, with the domain's title added to the label of each ambiguous model.

    A model of images or texts that auditfolio trains is named only for its kind, such as "CNN". That is
    ambiguous if another domain trains the same kind to predict the same outcome.
    """

    def identity(domain: DomainCard, card: ModelCard) -> tuple[str, str]:
        return card.label, domain.outcome.label or domain.outcome.positive

    trained = Counter(
        identity(domain, card)
        for domain in domains
        for card in domain.models
        if domain.medium != "table" and not card.supplied
    )

    def labelled(domain: DomainCard, card: ModelCard) -> ModelCard:
        if card.supplied or trained[identity(domain, card)] < 2:
            return card
        return card.model_copy(update={"label": f"{card.label} ({domain.title})"})

    return [
        domain.model_copy(update={"models": [labelled(domain, card) for card in domain.models]})
        for domain in domains
    ]
