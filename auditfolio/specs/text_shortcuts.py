"""The metrics of the search for words that decide on their own, and what the methods for texts share."""

from auditfolio.findings import Detail
from auditfolio.specs.spec import COULD_MISS, TOO_FEW, Metric, Unit, Verdict

# How findings name the two decisions where there are no classes.
NO = "no"
YES = "yes"


class Tried(Detail):
    """The results of inserting and removing one word, beside those of control words."""

    # The share of the same texts that an ordinary word flips, at the same position.
    control: float
    # The share that it must significantly exceed, beyond the control, to be suspect.
    limit: float
    # Of texts that have the word: how many were tried, the share that lose the decision without it, and the
    # share that lose it without another of their words.
    holders: int
    removed: float
    removed_control: float


class Searched(Detail):
    """How many words the search for shortcuts covered."""

    # The words that were tried, those that enough people share, and the others.
    tried: int
    shared: int
    rare: int


DECIDES = Verdict("suspect", "problem", "it overrides the rest of the text: ask whether it should")
UNSETTLED = Verdict("inconclusive", "open", "it seems to override the text, but that was not confirmed")

WORD = Metric[Tried](
    "word",
    Unit.SHARE,
    "texts with another decision that flip to `at` when the word `group` is inserted",
    (DECIDES, UNSETTLED),
    Tried,
    witnesses=("detectable_word",),
)
DETECTABLE_WORD = Metric[Searched](
    "detectable_word",
    Unit.SHARE,
    "the share that a word must flip to be found four times in five",
    (COULD_MISS, TOO_FEW),
    Searched,
)
WORD_METRICS = (WORD, DETECTABLE_WORD)
