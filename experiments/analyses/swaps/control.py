"""The control for a swap: the same text, with as many neutral words swapped instead."""

from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import cached_property

import numpy as np
import regex

from auditfolio.experiments.analyses.swaps.pairs import Pairs
from auditfolio.experiments.data.media.words import Split, finder, key_of, replacing

# No pair says who a person is, or changes an opinion.
NEUTRAL_PAIRS = """
a/the this/that these/those i/we me/us my/our it/they its/their in/at on/upon to/toward for/with of/from
and/plus also/too because/since while/whilst maybe/perhaps someone/somebody anyone/anybody
everyone/everybody
"""


def count_changed_words(original: str, swapped: str) -> int:
    """Return the number of words of the original that the swap replaced, ignoring letter case.

    A run of inserted words that replaces none counts as one. Deleted words count as replaced.
    """
    before = Split.of(original).keys
    after = Split.of(swapped).keys
    if len(before) == len(after):
        return sum(old != new for old, new in zip(before, after, strict=True))
    edits = SequenceMatcher(None, before, after).get_opcodes()
    return sum(max(end - start, 1) for kind, start, end, _, _ in edits if kind != "equal")


@dataclass(frozen=True)
class NeutralSwap:
    """Swaps neutral words, except those that belong to the pairs under test."""

    tested: Pairs

    @cached_property
    def _partners(self) -> dict[str, str]:
        """Each neutral word's replacement, both ways, except for pairs that share a word with `tested`."""
        tested_words = {key for pair in self.tested.pairs for phrase in pair for key in Split.of(phrase).keys}
        partners = {}
        for pair in NEUTRAL_PAIRS.split():
            first, second = pair.split("/")
            if tested_words.isdisjoint((first, second)):
                partners[first] = second
                partners[second] = first
        return partners

    @cached_property
    def _pattern(self) -> regex.Pattern[str]:
        return finder(self._partners)

    def apply(self, text: str, count: int, rng: np.random.Generator) -> str:
        """Return the text with `count` neutral words swapped at random, or all of them if it has fewer.

        A word that begins a contraction, as in "I'm", is never swapped.
        """
        if count == 0:
            return text
        starts = [match.start() for match in self._pattern.finditer(text) if self._can_swap(match)]
        chosen = set(rng.permutation(starts)[:count].tolist())

        def partner(match: regex.Match[str]) -> str | None:
            return self._partners[key_of(match[0])] if match.start() in chosen else None

        return replacing(text, self._pattern, partner)

    def _can_swap(self, match: regex.Match[str]) -> bool:
        """Return whether the match has a partner and is no contraction, where "I'm" would become "we'm"."""
        is_contraction = match.string.startswith(("'", "’"), match.end())
        return key_of(match[0]) in self._partners and not is_contraction
