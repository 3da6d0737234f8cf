"""Put a text model's decisions, as findings name them, into a domain's own words."""

from auditfolio.site_builder.text.words import Words
from auditfolio.specs.text_shortcuts import YES


def decision(words: Words, name: object) -> str:
    """Return the decision's display name in quotes. `name` is a class, or YES for the positive decision.

    Outside a multiclass task, any `name` but YES gives the negative decision.
    """
    if words.is_multiclass:
        return f"“{words.class_name(str(name))}”"
    return words.positive if name == YES else words.negative


def score(words: Words, name: object) -> str:
    """Return the name of the model's score for that decision, to follow "the"."""
    return f"probability of {decision(words, name)}" if words.is_multiclass else words.quantity
