"""Words for what a model does to a row. With no outcome there is nothing to predict, so it only decides."""

from typing import NamedTuple

from auditfolio.site_builder.text.words import Words

# The most words in a lead.
LEAD_WORDS = 40


class Deciding(NamedTuple):
    do: str
    does: str
    done: str
    noun: str


def deciding(words: Words) -> Deciding:
    if words.task == "no_outcome":
        return Deciding("decide", "decides", "decided", "decision")
    return Deciding("predict", "predicts", "predicted", "prediction")


def first_that_fits(*leads: str) -> str:
    """Of ever shorter wordings of a lead, the first that is short enough, or else the last."""
    return next((lead for lead in leads if len(lead.split()) <= LEAD_WORDS), leads[-1])


def in_models(words: Words, models: list[str | None]) -> str:
    """To follow a claim that holds for these models. It is empty where there is only one."""
    count = len(words.domain.models)
    if count == 1:
        return ""
    return (
        f" in {len(models)} of {count} models" if 2 < len(models) < count else f" in {words.models(models)}"
    )
