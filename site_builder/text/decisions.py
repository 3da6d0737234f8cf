"""The decisions of a model of texts, as findings name them, in a domain's own words."""

from auditfolio.site_builder.text.words import Words
from auditfolio.specs.text_shortcuts import YES


def decision(words: Words, name: object) -> str:
    if words.task == "multiclass":
        return f"“{words.class_name(str(name))}”"
    return words.positive if name == YES else words.negative


def score(words: Words, name: object) -> str:
    """The score for it, to follow “the”."""
    return f"chance of {decision(words, name)}" if words.task == "multiclass" else words.quantity
