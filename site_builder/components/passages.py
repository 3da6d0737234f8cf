"""Texts whose words are shaded by a figure, as one exhibit."""

from collections.abc import Callable
from dataclasses import dataclass

# In percent: the deepest shade, on which text can be read in either theme.
DEEPEST = 50
# A word with less than this part of the largest figure is left plain. The largest few show their figures.
FAINTEST, NUMBERED = 0.2, 4


@dataclass(frozen=True)
class Piece:
    """A word, or what lies between two. `kind` names a style of site.css, and is empty for plain text."""

    text: str
    kind: str = ""
    shade: int = 0
    figure: str = ""
    is_numbered: bool = False


@dataclass(frozen=True)
class Passage:
    label: str
    pieces: list[Piece]


@dataclass(frozen=True)
class Passages:
    """`key` says what each kind of piece means."""

    title: str
    texts: list[Passage]
    key: dict[str, str]
    note: str = ""


def shaded(
    words: list[str],
    gaps: list[str],
    values: list[float],
    kinds: tuple[str, str],
    figure: Callable[[float], str],
    least: float,
) -> list[Piece]:
    """`kinds` are for values above and below zero. Only one of `least` or more gets the deepest shade."""
    largest = max([least, *map(abs, values)])
    numbered = sorted(range(len(words)), key=lambda place: -abs(values[place]))[:NUMBERED]
    pieces = [Piece(gaps[0])]
    for place, (word, value, gap) in enumerate(zip(words, values, gaps[1:], strict=True)):
        part = abs(value) / largest
        marked = Piece(word, kinds[value < 0], round(DEEPEST * part), figure(value), place in numbered)
        pieces += [marked if part >= FAINTEST else Piece(word), Piece(gap)]
    return pieces
