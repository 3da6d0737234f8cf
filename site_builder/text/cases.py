"""Name an explained case by what the first model predicted, and by its true outcome."""

import re
from typing import TYPE_CHECKING, NamedTuple

from auditfolio.results.artifacts import Person

if TYPE_CHECKING:
    from auditfolio.site_builder.text.words import Words

RIGHT = ("true_positive", "true_negative", "right")
LEVELS = {"low": "lowest", "middle": "middle", "high": "highest"}


class Story(NamedTuple):
    """The phrases that describe one explained case."""

    # To follow "the case", as in "wrongly predicted “default”".
    called: str
    # To follow `called`, as in " by XGBoost". Empty if `called` holds for any model.
    by_model: str
    # To follow "similar rows": those that a composite is made of.
    among: str
    # The actual outcome, where that is known.
    outcome: str | None


def story_of(person: Person, words: "Words") -> Story:
    """Return the phrases for a case, from its role. `words` are the whole domain's, and not one class's.

    They name the domain's first model, except for a case that the study chose, which names none. The roles
    told apart are a case near the threshold (or, in regression, the aim), a level of prediction, and a
    prediction that is far too high or low. Any other is worded by `_story_of_decision`.
    """
    role = person.role
    model = words.domain.models[0].label
    outcome = _outcome(person, words)
    if role == "chosen":
        return Story("named in the study", "", "", outcome)
    if role == "borderline":
        if words.is_amount:
            return Story("near the aim", f" for {model}", f"that {model} predicts near the aim", outcome)
        return Story("near the threshold", f" of {model}", f"near the threshold of {model}", outcome)
    if role in LEVELS:
        among = f"among the {LEVELS[role]} predictions of {model}"
        return Story(f"with a {role} prediction", f" from {model}", among, outcome)
    if role in ("over_predicted", "under_predicted"):
        side = "high" if role == "over_predicted" else "low"
        among = f"that {model} predicts far too {side}"
        return Story(f"predicted too {side}", f" by {model}", among, outcome)
    return _story_of_decision(person, words, outcome)


def _story_of_decision(person: Person, words: "Words", outcome: str | None) -> Story:
    """Return the phrases for a case that was chosen for the first model's decision about it.

    With a known outcome, the decision is called correct or wrong. A decision that is no prediction is
    "given", and not "predicted". The role `wrong` also names the actual class. If the domain has outcomes but
    this case has none, `among` says so.
    """
    card = words.domain.models[0]
    is_positive = person.role in ("true_positive", "false_positive", "positive_decision")
    if card.decisions:
        decision = words.decided(card.name, is_positive)
    elif person.picked or is_positive:
        decision = words.of_output(person.picked).positive
    else:
        decision = words.negative
    is_prediction = words.has_outcome and not (card.decisions or card.is_recorded)
    called = f"{'predicted' if is_prediction else 'given'} {decision}"
    by_model = f" by {card.label}"
    if outcome is None:
        unknown = " and have no known outcome" if words.has_outcome else ""
        return Story(called, by_model, f"that were {called}{by_model}{unknown}", None)
    called = f"{'correctly' if person.role in RIGHT else 'wrongly'} {called}"
    if person.role == "wrong":
        called += f" instead of “{words.class_name(str(person.actual))}”"
    return Story(called, by_model, f"that were {called}{by_model}", outcome)


def about_outcome(words: "Words") -> str:
    """Return the sentences of the domain's description that name the outcome, or "" without a description.

    A sentence counts if a word in it starts with a class's name or, in regression, the target's, in any
    letter case. If none does, any of them may define the outcome, so all are returned.
    """
    description = words.domain.description or ""
    classes = [words.class_name(name) for name in words.domain.outcome.classes]
    labels = [words.target] if words.is_amount else classes or [words.positive, words.negative]
    names = "|".join(re.escape(label.strip("“”")) for label in labels)
    sentences = re.split(r"(?<=[.!?])\s+(?=[A-Z])", description)
    naming = [each for each in sentences if re.search(rf"(?<!\w)(?:{names})", each, re.IGNORECASE)]
    return " ".join(naming) or description


def case_decimals(words: "Words", model: str | None, score: float) -> int:
    """Return the decimals with which every page prints this score of a case.

    They tell it from the model's threshold and, within the format's limit, from 0% and 100%.
    """
    style = words.output
    shown = style.scale * score
    decimals = words.decimals_near_threshold(model, score)
    ends = (0, style.scale)
    while decimals < style.most and shown not in ends and round(shown, decimals) in ends:
        decimals += 1
    return decimals


def _outcome(person: Person, words: "Words") -> str | None:
    """Return the case's true outcome as a quoted class or a number with its unit, or None if unknown."""
    if person.positive is not None:
        return words.positive if person.positive else words.negative
    if person.actual is None:
        return None
    if words.is_amount:
        return words.value(None, person.actual) + words.output.unit
    return words.of_output(str(person.actual)).positive
