"""Choose between "predict" and "decide", and other wording that the views' summaries share."""

from auditfolio.site_builder.text.terms import Verb
from auditfolio.site_builder.text.words import Words

# The word limit of a lead, which is the summary that opens a result page.
LEAD_WORDS = 40


def deciding(words: Words) -> Verb:
    """Return the forms of "decide" if the domain has no outcome to predict, and else those of "predict"."""
    return words.terms.verb


def first_that_fits(*leads: str) -> str:
    """Return the first wording that has at most LEAD_WORDS words, or else the last."""
    return next((lead for lead in leads if len(lead.split()) <= LEAD_WORDS), leads[-1])


def in_models(words: Words, models: list[str | None]) -> str:
    """Return a phrase such as " in 3 of 5 models" to follow a claim, or "" if the domain has one model.

    The models are counted only if they are more than two but not all. Otherwise `Words.models` names them.
    """
    count = len(words.domain.models)
    if count == 1:
        return ""
    if 2 < len(models) < count:
        return f" in {len(models)} of {count} models"
    return f" in {words.models(models)}"
