"""What a case is called: by what the first model predicted, and what happened."""

from typing import TYPE_CHECKING, NamedTuple

from auditfolio.results.artifacts import Person

if TYPE_CHECKING:
    from auditfolio.site_builder.text.words import Words

RIGHT = ("true_positive", "true_negative", "right")
LEVELS = {"low": "lowest", "middle": "middle", "high": "highest"}


class Story(NamedTuple):
    # To follow "the case", as in "wrongly called “default”".
    called: str
    # To follow "similar rows": those that a composite is made of.
    among: str
    # What really happened, where that is known.
    outcome: str | None


def story_of(person: Person, words: "Words") -> Story:
    """`words` are those of the whole domain, and not of one class."""
    role, first, outcome = person.role, words.domain.models[0].label, _outcome(person, words)
    if role == "chosen":
        return Story("that the study names", "", outcome)
    if role == "borderline":
        line = "the aim" if words.is_amount else "the threshold"
        return Story(f"near {line}", f"near {line}" + f" of {first}" * (not words.is_amount), outcome)
    if role in LEVELS:
        return Story(f"with a {role} prediction", f"among the {LEVELS[role]} predictions of {first}", outcome)
    if role in ("over_predicted", "under_predicted"):
        side = "high" if role == "over_predicted" else "low"
        return Story(f"predicted too {side}", f"that {first} predicts far too {side}", outcome)
    is_positive = role in ("true_positive", "false_positive", "positive_decision")
    predicted = words.of_output(person.picked).positive if person.picked or is_positive else words.negative
    if (card := words.domain.models[0]).decisions:
        predicted = words.decided(card.name, is_positive)
        if outcome:
            among = f"for which {first} decides {predicted} and whose outcome was {outcome}"
            return Story(f"{'rightly' if role in RIGHT else 'wrongly'} decided {predicted}", among, outcome)
    if outcome is None:
        unknown = ", with no outcome known" * (words.task != "no_outcome")
        return Story(f"decided {predicted}{unknown}", f"for which {first} decides {predicted}{unknown}", None)
    called = f"{'rightly' if role in RIGHT else 'wrongly'} called {predicted}"
    called += f" for “{words.class_name(str(person.actual))}”" * (role == "wrong")
    return Story(called, f"that {first} predicts {predicted} and whose outcome was {outcome}", outcome)


def _outcome(person: Person, words: "Words") -> str | None:
    if person.positive is not None:
        return words.positive if person.positive else words.negative
    if person.actual is None:
        return None
    if words.is_amount:
        return words.value(None, person.actual) + words.output.unit
    return words.of_output(str(person.actual)).positive
