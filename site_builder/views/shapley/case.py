"""One case's Shapley values, as a waterfall chart and as written reasons with the same figures."""

from dataclasses import replace
from typing import NamedTuple

from auditfolio.findings import Finding
from auditfolio.results.artifacts import ModelCard, Person
from auditfolio.site_builder.charts import bars
from auditfolio.site_builder.charts.figure import Chart
from auditfolio.site_builder.components.effects import output_title
from auditfolio.site_builder.memory import remembered
from auditfolio.site_builder.results import Results, grouped, ranked
from auditfolio.site_builder.text.cases import case_decimals
from auditfolio.site_builder.text.model_names import named_after
from auditfolio.site_builder.text.numbers import counted, listed, singular
from auditfolio.site_builder.text.quantifiers import subject
from auditfolio.site_builder.text.words import Words
from auditfolio.site_builder.views.shapley.phrases import (
    decision_phrase,
    direction,
    fact,
    has_decisions,
    labelled,
    matters,
    output_of,
)
from auditfolio.specs.analyses.shapley import PREDICTION
from auditfolio.specs.details import Prediction

# The most principal reasons that an adverse action notice commonly lists.
REASONS = 4
# The most features that are named: the principal reasons, and the largest of the others.
STEPS = 7


class Breakdown(NamedTuple):
    """How one model gets from its average to its prediction for one case."""

    prediction: Finding[Prediction]
    # The contributions that are named: first the principal reasons, then the largest of the others.
    named: list[Finding]
    n_reasons: int
    # The features that are not named, as in "3 other features", or "" if there are none.
    others: str
    decimals: int
    # The figures as they are printed, with a step for each of `named`.
    printed: bars.PrintedSum


@remembered
def _breakdown(results: Results, row: str, model: str) -> Breakdown:
    """Return the case's breakdown for one model. Raises IndexError if the case has no prediction or base.

    The principal reasons are the largest contributions towards the decision, or either way if there is no
    decision. There are at most REASONS of them, among at most STEPS named contributions. A negligible
    contribution is never named.
    """
    words = results.words
    prediction = results.find(PREDICTION, row=row, model=model)[0]
    base = results.find("base", row=row, model=model)[0]
    contributions = ranked(results.find("contribution", row=row, model=model))
    notable = [part for part in contributions if matters(words, part)]
    principal = [part for part in notable if prediction.detail.flagged in (None, part.figure > 0)][:REASONS]
    named = (principal + [part for part in notable if part not in principal])[:STEPS]
    n_others = len(contributions) - len(named)
    others = counted(n_others, "other feature") if n_others else ""
    decimals = case_decimals(words, model, prediction.figure)
    steps = [part.figure for part in named]
    printed = bars.printed_sum(words.output, base.figure, steps, prediction.figure, decimals)
    return Breakdown(prediction, named, len(principal), others, decimals, printed)


def decisions(results: Results, person: Person) -> str:
    """Return a sentence for each decision that the models make on this case, and one with their outputs.

    Models that decide alike share a sentence. In regression with no aim, only the outputs are given. A
    threshold stands beside its model's output, or comes once at the end if all the models share it.
    """
    words = results.words
    found = results.find(PREDICTION, row=person.row)
    thresholds = [_threshold(words, item) for item in found]
    is_shared = len(set(thresholds)) == 1
    name = words.terms.threshold
    outputs = listed(
        output_of(words, item)
        + named_after("for", words, item.model)
        + (f" ({name} {threshold})" if threshold and not is_shared else "")
        for item, threshold in zip(found, thresholds, strict=True)
    )
    if is_shared and thresholds[0]:
        outputs += f", and the {name} is {thresholds[0]}"
    sentences = [
        subject(words, group).does(f"{words.terms.verb.do} {decision}")
        for decision, group in (grouped(found, words.decision) if has_decisions(words) else {}).items()
    ]
    return " ".join([*sentences, f"The {words.quantity} is {outputs}."])


def _threshold(words: Words, prediction: Finding[Prediction]) -> str:
    """Return the model's threshold with the decimals of this prediction, or "" if it has none."""
    threshold = words.card(prediction.model).threshold
    if threshold is None:
        return ""
    return words.output.between([threshold], case_decimals(words, prediction.model, prediction.figure))


def of_pick(results: Results, person: Person) -> Results:
    """Return the results for the class predicted for this case, or `results` if that has no findings."""
    picked = results.at(None if person.picked is None else str(person.picked))
    return picked if picked.has_findings else results


def starting_point(results: Results, person: Person, model: str) -> str:
    """Return a sentence with the model's average output, to which the contributions are added."""
    words = results.words
    parts = _breakdown(results, person.row, model)
    average = words.output.between([parts.printed.start], parts.decimals)
    return f"The average {words.quantity} is {average}."


def reasons(results: Results, person: Person, model: str) -> tuple[str, list[str]]:
    """Return the model's decision phrase, to follow its name, and one sentence for each principal reason.

    The list is empty if no notable contribution points towards the decision. The largest reason comes first.
    If the model makes no decision, contributions count in either direction.
    """
    words = results.words
    parts = _breakdown(results, person.row, model)
    steps = list(zip(parts.named, parts.printed.steps, strict=True))[: parts.n_reasons]
    return decision_phrase(words, parts.prediction), [
        f"{fact(words, part)} {direction(step)} the {words.noun} by {_size(words, step, parts)}."
        for part, step in steps
    ]


def balance(results: Results, person: Person, model: str) -> str:
    """Return sentences on the waterfall's remaining steps, which lead from the reasons to the prediction.

    They give the other named contributions, and then the remainder, which is put down to rounding if every
    feature is named. The last sentence states the result, with the model's threshold if it has one.
    """
    words = results.words
    parts = _breakdown(results, person.row, model)
    steps = list(zip(parts.named, parts.printed.steps, strict=True))[parts.n_reasons :]
    clauses = [
        f"{fact(words, part)} {direction(step)} it by {_size(words, step, parts)}" for part, step in steps
    ]
    flagged = parts.prediction.detail.flagged
    are_opposed = flagged is not None and all((step > 0) != flagged for _, step in steps)
    opening = "In the other direction" if are_opposed else "Also"
    sentences = [f"{opening}, {listed(clauses)}."] if clauses else []
    remainder = parts.printed.remainder
    if remainder:
        source = f"The rest ({parts.others})" if parts.others else "Rounding"
        sentences.append(f"{source} {direction(remainder)} it by {_size(words, remainder, parts)}.")
    elif parts.others:
        sentences.append(f"The rest ({parts.others}) adds up to zero.")
    end = words.output.between([parts.printed.end], parts.decimals)
    has_threshold = words.card(model).threshold is not None
    rule = f" ({words.against_threshold(model, parts.decimals)})" if has_threshold else ""
    return " ".join([*sentences, f"The result is {end}{rule}."])


def _size(words: Words, step: float, parts: Breakdown) -> str:
    """Format a step without its sign, with the breakdown's decimals and any unit (singular for "1")."""
    unit = words.size.unit.strip()
    number = words.size.number(abs(step), parts.decimals)
    return f"{number} {singular(unit) if number == '1' else unit}".rstrip()


def waterfall(results: Results, person: Person, card: ModelCard) -> Chart:
    """Return a waterfall chart of one case's Shapley values, from the base value to the prediction.

    Up to STEPS contributions are named, the principal reasons first, and the rest share one step. The figures
    are rounded as in `reasons` and `balance`. The title says whether the features, taken together, raise the
    prediction from the average, lower it or leave it there.
    """
    words = results.words
    parts = _breakdown(results, person.row, card.name)
    printed = parts.printed
    decision = decision_phrase(words, parts.prediction)
    if has_decisions(words) and card.threshold is None and not words.is_multiclass:
        decision += ", by its own rule"
    start = words.output.number(printed.start, parts.decimals)
    end = words.output.between([printed.end], parts.decimals)
    if start == words.output.number(printed.end, parts.decimals):
        movement = f"leave the {words.noun} at {end} (the average)"
    else:
        verb = "raise" if printed.end > printed.start else "lower"
        movement = f"{verb} the {words.noun} from {start} (the average) to {end}"
    title = f"Why {card.label} {decision}: the features {movement}. The steps are Shapley values (SHAP)"
    chart = bars.waterfall(
        words,
        title,
        output_title(words),
        ("Average", printed.start),
        list(zip(map(labelled(words, person), parts.named), printed.steps, strict=True)),
        parts.others,
        ("This case", printed.end),
        card.threshold,
        parts.decimals,
    )
    return replace(chart, table=replace(chart.table, model=card.name, unit=words.change_unit))
