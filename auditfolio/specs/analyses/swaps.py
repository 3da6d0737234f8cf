"""Decisions that change when only gendered words, or other listed pairs, are swapped."""

from typing import Annotated, Any

from pydantic import BeforeValidator, field_validator

from auditfolio.findings import Detail
from auditfolio.schema import Text
from auditfolio.specs.analyses.fairness import Tolerances
from auditfolio.specs.settings import WithEffort
from auditfolio.specs.spec import EVERY_TASK, TOO_FEW, Analysis, Metric, Topic, Unit, Verdict
from auditfolio.specs.tasks import tasks_of

# The names of the built-in set of word pairs, and of a set that the study lists without a name.
GENDER = "gender"
UNNAMED = "listed"
Pairs = list[list[Text]]


def _named(given: Any) -> Any:
    """Accept a bare list of pairs as one set, named UNNAMED."""
    return {UNNAMED: given} if isinstance(given, list) else given


class WordPairs(Tolerances, WithEffort):
    """The settings of the swap test: named sets of word pairs."""

    word_pairs: Annotated[
        dict[Text, Pairs], BeforeValidator(_named, json_schema_input_type=Pairs | dict[str, Pairs])
    ] = {}
    """More words for the analysis `swaps` to exchange in texts, in named sets, as in `{religion: [[christian,
    muslim], [church, mosque]]}`. Keep each side in the same position in every pair. The first pair names the
    sides. A set called `gender` replaces the built-in English one.
    """

    @field_validator("word_pairs")
    @classmethod
    def _check_pairs(cls, sets: dict[str, Pairs]) -> dict[str, Pairs]:
        """Return the sets unchanged.

        Raises ValueError for an empty set, a malformed pair, or a word that is on both sides in any letter
        case.
        """
        for name, pairs in sets.items():
            if not pairs or any(len(pair) != 2 or not all(map(str.strip, pair)) for pair in pairs):
                raise ValueError(f"{name} must list pairs of words, as in [[church, mosque], [priest, imam]]")
            first, second = ({word.strip().lower() for word in side} for side in zip(*pairs, strict=True))
            if both := first & second:
                raise ValueError(
                    f"{name} has {min(both)!r} on both sides. List a pair once: it is swapped both ways"
                )
        return sets


class Swapped(Detail):
    """The counts of a swap test, beside those of its neutral control."""

    sides: tuple[str, str]
    # How many texts change their decision.
    changed: int | None = None
    # How many do so when neutral words are swapped instead. Findings from before the control have none.
    control_changed: int | None = None
    # Whether the first count is significantly greater, by the exact one-sided McNemar test.
    exceeds_control: bool = False
    moves_scores: bool = False


class Favoured(Detail):
    texts: int


class Against(Detail):
    """The side of the word pairs that a score shift is measured from."""

    reference: str


VERDICTS = (
    Verdict(
        "disparity",
        "problem",
        "the excess over neutral words is significant and over the tolerance, or clearly favours a side",
    ),
    Verdict("inconclusive", "open", "the excess over neutral words could be over the tolerance"),
    Verdict("within_tolerance", "pass", "the excess over neutral words is within the tolerance"),
    TOO_FEW,
)

CHANGED = Metric[Swapped](
    "decisions_changed",
    Unit.SHARE,
    "of the texts with words of the set `feature`, those whose decision changes when these are swapped",
    VERDICTS,
    Swapped,
)
CONTROL: Metric[Detail] = Metric(
    "changed_by_control",
    Unit.SHARE,
    "of the same texts, those whose decision changes when as many neutral words are swapped instead",
)
FAVOURED = Metric[Favoured](
    "favoured",
    Unit.SHARE,
    "those that get the decision `at` with the words of `group`, and not with the other side's",
    detail=Favoured,
)
SCORE_SHIFT = Metric[Against](
    "score_shift",
    Unit.OUTPUT_CHANGE,
    "their mean score for `at` with the words of `group`, less that with the reference's",
    detail=Against,
)

SPEC = Analysis(
    "swaps",
    (
        CHANGED,
        Metric(
            "changed_one_way", Unit.SHARE, "the same, of texts with words of `group`, when only these are"
        ),
        CONTROL,
        FAVOURED,
        SCORE_SHIFT,
    ),
    WordPairs,
    order=112,
    topic=Topic.FAIRNESS,
    tasks=EVERY_TASK - tasks_of("regression"),
    media=frozenset({"text"}),
    outputs=("whole",),
)
