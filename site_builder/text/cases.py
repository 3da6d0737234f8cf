"""Name an explained case by what the first model predicted, and by its true outcome."""

from typing import TYPE_CHECKING, NamedTuple

from auditfolio.results.artifacts import Person

if TYPE_CHECKING:
    from auditfolio.site_builder.text.words import Words

RIGHT = ("true_positive", "true_negative", "right")
LEVELS = {"low": "lowest", "middle": "middle", "high": "highest"}


class Story(NamedTuple):
    """The phrases that describe one explained case."""

    # To follow "the case", as in "wrongly called “default”".
    called: str
    # To follow "similar rows": those that a composite is made of.
    among: str
    # What really happened, where that is known.
    outcome: str | None


def story_of(person: Person, words: "Words") -> Story:
    """Return the phrases for a case, from its role. `words` are the whole domain's, and not one class's."""
    role = person.role
    first_model = words.domain.models[0].label
    outcome = _outcome(person, words)
    if role == "chosen":
        return Story("that the study names", "", outcome)
    if role == "borderline":
        if words.is_amount:
            return Story("near the aim", "near the aim", outcome)
        return Story("near the threshold", f"near the threshold of {first_model}", outcome)
    if role in LEVELS:
        return Story(
            f"with a {role} prediction", f"among the {LEVELS[role]} predictions of {first_model}", outcome
        )
    if role in ("over_predicted", "under_predicted"):
        side = "high" if role == "over_predicted" else "low"
        return Story(f"predicted too {side}", f"that {first_model} predicts far too {side}", outcome)
    is_positive = role in ("true_positive", "false_positive", "positive_decision")
    predicted = words.of_output(person.picked).positive if person.picked or is_positive else words.negative
    if (card := words.domain.models[0]).decisions:
        predicted = words.decided(card.name, is_positive)
        if outcome:
            among = f"for which {first_model} decides {predicted} and whose outcome was {outcome}"
            return Story(f"{'rightly' if role in RIGHT else 'wrongly'} decided {predicted}", among, outcome)
    if outcome is None:
        unknown = "" if not words.has_outcome else ", with no outcome known"
        return Story(
            f"decided {predicted}{unknown}", f"for which {first_model} decides {predicted}{unknown}", None
        )
    called = f"{'rightly' if role in RIGHT else 'wrongly'} called {predicted}"
    if role == "wrong":
        called += f" for “{words.class_name(str(person.actual))}”"
    return Story(called, f"that {first_model} predicts {predicted} and whose outcome was {outcome}", outcome)


def _outcome(person: Person, words: "Words") -> str | None:
    """Return the case's true outcome in words, or None if it is unknown."""
    if person.positive is not None:
        return words.positive if person.positive else words.negative
    if person.actual is None:
        return None
    if words.is_amount:
        return words.value(None, person.actual) + words.output.unit
    return words.of_output(str(person.actual)).positive
