"""Sets of paired words, and a text rewritten with the words of one side."""

import re
from dataclasses import dataclass
from functools import cached_property

import regex

from auditfolio.experiments.data.media.words import finder, key_of, replacing

# Words with a common second sense are left out: king, miss, guy, gal, master.
GENDERED = """
she/he her/him her/his hers/his herself/himself woman/man women/men female/male females/males girl/boy
girls/boys lady/gentleman ladies/gentlemen mrs/mr madam/sir mother/father mothers/fathers mom/dad mum/dad
moms/dads mums/dads mommy/daddy mummy/daddy daughter/son daughters/sons sister/brother sisters/brothers
wife/husband wives/husbands girlfriend/boyfriend girlfriends/boyfriends aunt/uncle aunts/uncles niece/nephew
nieces/nephews grandmother/grandfather grandmothers/grandfathers grandma/grandpa granddaughter/grandson
granddaughters/grandsons stepmother/stepfather stepdaughter/stepson widow/widower bride/bridegroom
fiancée/fiancé motherhood/fatherhood sorority/fraternity actress/actor waitress/waiter
businesswoman/businessman chairwoman/chairman saleswoman/salesman spokeswoman/spokesman
policewoman/policeman
"""
# No noun follows "her" or "his" where one of these does, or a mark, or nothing.
NO_NOUN = re.compile(
    r"\s*(?:$|[.,;:!?)<—–]|- |[\"”’'](?!\w))"
    r"|\s+(?:a|an|the|this|that|these|those|some|any|another|my|your|his|her"
    r"|its|our|their|to|of|in|on|at|by|for|from|with|without|about|as|into|onto|over|through|after|before|up"
    r"|down|out|off|away|and|or|but|so|because|if|when|while|until|since|than|how|what|why|where|who|not|i|you"
    r"|he|she|it|we|they|one|is|was|are|were|has|had|will|would|too|again|now|here|there|today|yesterday"
    r"|anything|something|nothing|everything)\b(?!-)",
    re.IGNORECASE,
)
# After these "her" is most often the object, whatever follows: "let her go", "made her sick".
TAKES_OBJECT = re.compile(
    r"\b(?:lets?|letting|makes?|made|making|gives?|gave|given|giving)\s+$", re.IGNORECASE
)
# But not before these: "gave her son tea".
OWNED = re.compile(rf"\s+(?:own|{'|'.join(GENDERED.replace('/', ' ').split())})\b", re.IGNORECASE)
# These name no one's gender: "he or she", "his/her", the receptor HER-2, a scan and a bundle in the heart.
NEUTRAL = re.compile(
    r"(?i:\b(?:he|she|him|his|her)(?:\s+or\s+|\s*/\s*)(?:he|she|him|his|hers?)\b"
    r"|\bs/he\b|\bher-2|\bbundle of his\b)"
    r"|\bMR\b(?!\.)"
)


@dataclass(frozen=True)
class Pairs:
    """A set of word pairs. `sides` names the first and the second word of each, such as female and male."""

    sides: tuple[str, str]
    # Where a word is in several pairs, the first counts.
    pairs: list[list[str]]

    @cached_property
    def _replacements(self) -> list[tuple[regex.Pattern[str], dict[str, str]]]:
        """For each side, the pattern of all the words, and a map from the other side's words to its own.

        If a word is in several pairs, the first pair gives its replacement.
        """
        others = [
            {_key(pair[1 - side]): pair[side].strip() for pair in reversed(self.pairs)} for side in (0, 1)
        ]
        # Both sides are matched, so that "Virginia" is not found within "West Virginia".
        pattern = finder([*others[0], *others[1]])
        return [(pattern, other) for other in others]

    def as_side(self, side: int, text: str) -> str:
        """Return the text with each word of the other side replaced by that of `side` (0 or 1)."""
        return replacing(text, self._replacements[side][0], lambda match: self.other(side, match))

    def other(self, side: int, match: regex.Match[str]) -> str | None:
        """Return the word of `side` that replaces the match, or None to leave it."""
        return self._replacements[side][1].get(_key(match[0]))


class English(Pairs):
    """Tells “her” as an object from “her” and “his” before a noun, by the words on either side."""

    def other(self, side: int, match: regex.Match[str]) -> str | None:
        """Return the word of `side` that replaces the match, or None to leave it.

        Neutral phrases such as "he or she" and "HER-2" are left. Before a noun, "her" and "his" replace each
        other. Otherwise "her" becomes "him", and "his" becomes "hers". "Her" also becomes "him" after a form
        of "let", "make" or "give", unless "own" or a gendered word follows. A word that is already of `side`
        is left.
        """
        text = match.string
        start, end = match.span()
        word = super().other(side, match)
        near = NEUTRAL.finditer(text, max(0, start - 12), end + 12)
        if word is None or any(found.start() <= start < found.end() for found in near):
            return None
        stands_alone = NO_NOUN.match(text, end)
        if key_of(match[0]) == "his":
            return "hers" if stands_alone else "her"
        if key_of(match[0]) == "her":
            is_object = TAKES_OBJECT.search(text, max(0, start - 12), start) and not OWNED.match(text, end)
            return "him" if stands_alone or is_object else "his"
        return word


def _key(phrase: str) -> str:
    """Return the phrase's lookup key, with its whitespace normalised."""
    return " ".join(key_of(phrase).split())


ENGLISH = English(("female", "male"), [pair.split("/") for pair in GENDERED.split()])
