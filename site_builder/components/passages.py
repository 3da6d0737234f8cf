"""An exhibit of texts whose words are shaded by a value, such as an attribution."""

from collections.abc import Callable
from dataclasses import dataclass

# In percent: the deepest shade, on which text can be read in either theme.
DEEPEST = 50
# A word with less than this share of the largest absolute value is left plain.
FAINTEST = 0.2
# The number of words, those with the largest absolute values, that show their figures.
NUMBERED = 4


@dataclass(frozen=True)
class Piece:
    """A word, or what lies between two. `kind` names a style of site.css, and is empty for plain text."""

    text: str
    kind: str = ""
    shade: int = 0
    figure: str = ""
    is_numbered: bool = False
    value: float = 0


@dataclass(frozen=True)
class Passage:
    """One text, under a label that says what the model made of it."""

    label: str
    pieces: list[Piece]


@dataclass(frozen=True)
class Passages:
    """A titled set of shaded texts. `key` is the legend: what each kind of piece means."""

    title: str
    texts: list[Passage]
    key: dict[str, str]
    note: str = ""


def shaded(
    words: list[str],
    separators: list[str],
    values: list[float],
    kinds: tuple[str, str],
    figure: Callable[[float], str],
    least: float,
) -> list[Piece]:
    """Return a text's pieces, with each word shaded in proportion to its absolute value.

    `separators` holds the text around the words, so it is one longer. `kinds` are the styles for positive and
    negative values, and `figure` formats one. The deepest shade needs an absolute value of at least `least`.
    A word under FAINTEST of the deepest shade is left plain. Of the others, the NUMBERED largest show their
    figures. The pieces alternate between separators and words, and start and end with a separator, even an
    empty one.
    """
    largest = max([least, *map(abs, values)])
    numbered = sorted(range(len(words)), key=lambda index: -abs(values[index]))[:NUMBERED]
    pieces = [Piece(separators[0])]
    for index, (word, value, separator) in enumerate(zip(words, values, separators[1:], strict=True)):
        share = abs(value) / largest
        kind = kinds[1] if value < 0 else kinds[0]
        marked = Piece(word, kind, round(DEEPEST * share), figure(value), index in numbered, value)
        pieces += [marked if share >= FAINTEST else Piece(word), Piece(separator)]
    return pieces
