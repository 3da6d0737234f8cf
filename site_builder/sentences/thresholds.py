from typing import Any

from auditfolio.findings import Finding
from auditfolio.site_builder.numbers import PERCENT, POINTS, WHY_WITHHELD, is_withheld, plain
from auditfolio.site_builder.results import ANY, Results, size
from auditfolio.site_builder.words import Words


def cut(words: Words, model: str | None, at: Any) -> str:
    return PERCENT.number(at) if words.card(model).is_probability else plain(float(f"{at:.4g}"))


def describe(finding: Finding, words: Words) -> str:
    opening = f"At a threshold of {cut(words, finding.model, finding.at)}, {words.model(finding.model)}"
    if is_withheld(finding):
        return f"{opening} has an accuracy that is {WHY_WITHHELD}."
    if finding.metric == "accuracy":
        return f"{opening} is right for {PERCENT.full(finding)} of {words.rows}."
    return (
        f"{opening} has a gap of {POINTS.full(finding)} between the large groups of "
        f"{words.label(finding.feature)} that it flags most and least."
    )


def answer(results: Results) -> str:
    best = [max(results.find("accuracy", model=card.name), key=size) for card in results.models]
    in_use = results.find("accuracy", current=True, value=ANY)
    opening = (
        f"At the thresholds in use, {PERCENT.span(in_use)} of decisions are right."
        if in_use
        else f"The accuracy at the thresholds in use is {WHY_WITHHELD}."
    )
    if all(map(is_withheld, best)):
        return opening
    return (
        f"{opening} The most accurate of those tried gives {PERCENT.span(best)}, but accuracy counts a "
        "missed case and a false alarm alike."
    )


def payload(results: Results) -> dict[str, Any]:
    words = results.words

    def model(name: str) -> dict[str, Any]:
        plot = results.artifacts[name].plot
        attributes = [
            {
                "label": words.label(attribute["feature"]),
                "reference": list(attribute["groups"]).index(attribute["reference"]),
                "groups": [
                    counts | {"label": words.group(attribute["feature"], label)}
                    for label, counts in attribute["groups"].items()
                ],
            }
            for attribute in plot["attributes"]
        ]
        return plot | {
            "label": words.model(name),
            "cuts": [cut(words, name, at) for at in plot["cuts"]],
            "attributes": attributes,
        }

    return {
        "models": [model(card.name) for card in results.models],
        "positive": words.positive,
        "negative": words.negative,
    }
