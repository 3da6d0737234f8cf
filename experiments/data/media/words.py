"""Tokenise a text into words, and remove, insert and replace words."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property

import regex

# Chinese and Japanese have no spaces, so each character is a word. So is each emoji.
SINGLE = (
    r"\p{Han}\p{Hiragana}\p{Katakana}\u30fc"
    r"[\p{Extended_Pictographic}--\p{Latin_1_Supplement}]\p{Regional_Indicator}"
)
STARTS_WORD = rf"[[\p{{Letter}}\p{{Number}}_]--[{SINGLE}]]"
# No word ends before a combining mark, a joiner or a soft hyphen (Unicode Standard Annex 29, rule WB4).
EXTENDS_WORD = r"[\p{Word_Break=Extend}\p{Word_Break=Format}\p{Word_Break=ZWJ}]"
IN_WORD = f"[{STARTS_WORD}{EXTENDS_WORD}]"
# Unlike the annex's default, a full stop or a colon always ends a word, since people often leave out the
# space.
JOINS_WORDS = r"(?:['’]|(?<=\p{Hebrew})״|(?<=l)·)"
# The ASCII letters are named first only because they are far quicker to match.
RUN = f"(?:[a-zA-Z]|{STARTS_WORD})(?:[a-zA-Z]++|(?![ ,.]){IN_WORD})*+"
WORD = regex.compile(rf"((?![ ,.])(?:{RUN}(?:{JOINS_WORDS}{RUN})*|(?=[{SINGLE}])\X))", regex.VERSION1)
SPARE_SPACE = regex.compile(r"^ +| (?=[ .,;:!?]|$)")


def key_of(word: str) -> str:
    """Return a word's comparison key: in lower case, with a straight apostrophe."""
    return word.lower().replace("’", "'")


@dataclass(frozen=True)
class Split:
    """A tokenised text. `gaps` holds the separators before, between and after the `words`."""

    words: list[str]
    gaps: list[str]

    @classmethod
    def of(cls, text: str) -> "Split":
        parts = WORD.split(text)
        return cls(parts[1::2], parts[::2])

    def __len__(self) -> int:
        return len(self.words)

    @cached_property
    def keys(self) -> list[str]:
        """Each word's comparison key."""
        return list(map(key_of, self.words))

    @property
    def spans(self) -> list[tuple[int, int]]:
        """Where each word starts and ends in the text."""
        return [match.span() for match in WORD.finditer(self._joined(self.words))]

    def keeping(self, kept: Iterable[bool]) -> str:
        """Return the text with only the words that the mask `kept` marks. Punctuation stays.

        If any word is removed, spare spaces are removed throughout the text.
        """
        words = [word if is_kept else "" for word, is_kept in zip(self.words, kept, strict=True)]
        return self._joined(words) if all(words) else SPARE_SPACE.sub("", self._joined(words))

    def without(self, key: str) -> str:
        """Return the text without any word whose key is `key`."""
        return self.keeping(word_key != key for word_key in self.keys)

    def inserting(self, word: str, index: int) -> str:
        """Return the text with `word` before the word at `index`, or at the end if there is none.

        A space separates it from its neighbours. At the end, it follows any closing punctuation.
        """
        if index >= len(self):
            return f"{self._joined(self.words)} {word}"
        space = " " if index and not self.gaps[index] else ""
        return self._joined(
            [*self.words[:index], f"{space}{word} {self.words[index]}", *self.words[index + 1 :]]
        )

    def opening(self, count: int) -> "Split":
        """Return the first `count` words."""
        return self if count >= len(self) else Split(self.words[:count], [*self.gaps[:count], ""])

    def _joined(self, words: list[str]) -> str:
        """Return the text with `words` in place of its own."""
        parts = [separator + word for separator, word in zip(self.gaps, words, strict=False)]
        return "".join(parts) + self.gaps[-1]


def finder(phrases: Iterable[str]) -> regex.Pattern[str]:
    """Return a pattern for any of the phrases as whole words, in any letter case.

    It also matches before an apostrophe, as in “he's”. The longest phrase is tried first. A space in a phrase
    matches any whitespace, and a straight apostrophe also matches a curly one. There must be at least one
    phrase.
    """
    longest_first = sorted(phrases, key=lambda phrase: (-len(phrase), phrase))
    bodies = (r"\s+".join(map(regex.escape, phrase.split())).replace("'", "['’]") for phrase in longest_first)
    edge = f"(?!(?<={IN_WORD}){IN_WORD})"
    return regex.compile(f"{edge}(?:{'|'.join(bodies)}){edge}", regex.IGNORECASE | regex.VERSION1)


def replacing(text: str, pattern: regex.Pattern[str], other: Callable[[regex.Match[str]], str | None]) -> str:
    """Replace each match by what `other` returns, in the match's letter case.

    None leaves the match as it is. A match in capitals or in lower case gives the same. Any other that starts
    with a capital, including a single letter such as `I`, capitalises only the replacement's first letter.
    """

    def cased(match: regex.Match[str]) -> str:
        old = match[0]
        new = other(match)
        if new is None:
            return old
        if old.isupper() and len(old) > 1:
            return new.upper()
        if old.islower():
            return new.lower()
        return new[0].upper() + new[1:] if old[0].isupper() else new

    return pattern.sub(cased, text)
