"""The plot data of `word_attributions`."""

from typing import Literal, NotRequired, TypedDict


class TextOrigin(TypedDict):
    # One of the study's `examples`, or a real held-out text.
    kind: Literal["example", "case"]
    # Only for a case: the name of its real outcome, or None if that is unknown.
    outcome: NotRequired[str | None]


class ExplainedText(TextOrigin):
    """One text, with the Shapley value of each of its words."""

    # The names of the model's decision, and of the class whose score is explained.
    decision: str
    scored: str
    # One for each of `words`. They add up to `score` minus `base`.
    values: list[float]
    # The score with no word left, and with all of them.
    base: float
    score: float
    # The largest standard error of a value, or 0 if they are exact.
    error: float
    words: list[str]
    # The text before each word, and after the last.
    gaps: list[str]
    # Each word's share of a transformer's attention, or None for other models.
    attention: list[float] | None


class WordAttributionsPlot(TypedDict):
    # The study's examples, then any real cases.
    texts: list[ExplainedText]
