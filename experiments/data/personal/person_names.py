"""Recognise a column of people's names by its values.

One value proves little, since White is a surname and Georgia a given name. So a value that is also a place or
an ordinary word is no evidence, and the column is classified by the share of its values that are only names.
"""

import re
from collections.abc import Sequence

from auditfolio.experiments.data.personal import lexicon

# The share of a column's values that must be full names.
MIN_SHARE_FULL = 0.5
# Weaker evidence, such as a surname alone, arises by coincidence. It needs a larger share and several values.
MIN_SHARE_PARTIAL = 0.6
MIN_PARTIAL_NAMES = 3
MIN_SHARE_UNDER_ROLE = 0.3
# The lists lack many real surnames, and this many matches are seldom a coincidence.
MANY_NAMES = 8
MIN_SHARE_OF_MANY = 0.4
# The share of full names that overrules a heading such as `school`.
MIN_SHARE_DESPITE_HEADING = 0.9
MAX_WORDS = 5

_TITLES = {"mr", "mrs", "ms", "miss", "mx", "dr", "prof", "sir", "herr", "frau", "mme", "mlle", "sra", "dott"}
_SUFFIXES = {"jr", "sr", "ii", "iii", "md", "phd", "rn", "esq"}
_PARTICLES = {
    "van",
    "von",
    "der",
    "den",
    "de",
    "del",
    "della",
    "di",
    "da",
    "dos",
    "du",
    "la",
    "le",
    "bin",
    "al",
}
# A value with one of these is a place or an institution, even if it is named after a person.
_PLACE_WORDS = re.compile(
    r"san|santa|santo|sao|saint|st|fort|port|mount|mt|lake|los|las|new|north|south|east|west|upper|lower"
    r"|county|city|town|village|district|island|islands|river|creek|bay|beach|valley|heights|point|street|road"
    r"|school|high|elementary|academy|college|university|state|hospital|clinic|center|centre|airport|station"
    r"|inc|ltd|llc|gmbh|co|corp|company|bank|group|united|club|and|of|the|or"
)
# Things that are often named after people.
_THING_HEADINGS = re.compile(
    r"(count(y|ie)|cit(y|ie)|town|village|state|countr(y|ie)|region|province|district|borough|parish"
    r"|municipality|neighbou?rhood|suburb|area|place|location|site|station|street|lake|river|island|port"
    r"|school|college|university|hospital|ward|branch|store|company|firm|bank|employer|team|club"
    r"|make|manufacturer|brand|model|product|drug|medication|variety|cultivar|species|genus|breed|storm"
    r"|hurricane|colou?r|race|ethnicity|religion|language|month|method)s?"
)
_WORD = re.compile(r"[^\W\d_]+(?:['-][^\W\d_]+)*")
_NAME_SHAPE = re.compile(r"(?:[^\W\d]|[\s.,'-])+")
# Chinese characters and Hangul, in which a full name has no spaces.
_UNSPACED_NAME = re.compile("[\u4e00-\u9fff\uac00-\ud7a3]{2,5}")


def are_names(values: Sequence[str], heading: Sequence[str], is_role: bool) -> bool:
    """Return whether a column's distinct `values` are people's names.

    Half of them being full names is enough, and so is a larger share of given names or surnames alone.
    `heading` holds the words of the column's name. If it `is_role`, such as `doctor`, weaker evidence is
    enough. If it names things, such as `school`, there must be at least MIN_PARTIAL_NAMES values, nearly all
    of them full names. It is False for no values.
    """
    texts = [text for value in values if (text := _candidate(value))]
    if not texts or len(texts) < MIN_SHARE_FULL * len(values):
        return False
    share_full = sum(map(_is_full_name, texts)) / len(values)
    if _names_things(heading):
        return len(values) >= MIN_PARTIAL_NAMES and share_full >= MIN_SHARE_DESPITE_HEADING
    return share_full >= MIN_SHARE_FULL or _are_partial_names(texts, len(values), is_role)


def are_places_or_words(values: Sequence[str]) -> bool:
    """Return whether most values are places, such as `New York`, or consist of ordinary words.

    A value with a word such as `north` or `school` before its last counts as a place. A full name made of
    ordinary words does not count. It is False for no values.
    """
    known = 0
    for text in map(lexicon.normalise, values):
        words = _WORD.findall(text)
        is_ordinary = lexicon.ordinary_words().issuperset(words) and not _is_full_name(text)
        known += _is_place(text) or is_ordinary or any(map(_PLACE_WORDS.fullmatch, words[:-1]))
    return known > len(values) / 2


def _names_things(heading: Sequence[str]) -> bool:
    """Return whether the heading is like `county` or `school_name`, but not like `school_nurse`."""
    words = [word for word in heading if word not in ("name", "names")]
    return bool(words and _THING_HEADINGS.fullmatch(words[-1]))


def _candidate(value: str) -> str | None:
    """Return the normalised value without any note in brackets, or None if it cannot be a name.

    A name has at least two characters, at most seven words, and no digits or symbols beyond a name's
    punctuation. Only a note at the end is removed.
    """
    text = lexicon.normalise(re.sub(r"\s*[(<\[].*[)>\]]$", "", value))
    # The vowel signs of Indic scripts are no letters to a regular expression.
    has_shape = _NAME_SHAPE.fullmatch(re.sub("[\u0900-\u0dff]", "a", text))
    return text if has_shape and len(text) > 1 and len(text.split()) <= MAX_WORDS + 2 else None


def _words(text: str) -> list[str]:
    """Return the words of a name in the order given name, surname. `Raman, Priya` is reversed.

    Particles between the first and last word, such as `van`, are dropped. So are suffixes such as `jr`, if
    there are more than two words.
    """
    before, _, after = text.partition(",")
    words = re.findall(r"[^\s.,_]+", f"{after} {before}")
    if len(words) > 2:
        words = [word for word in words if word not in _SUFFIXES]
    inner = [word for word in words[1:-1] if word not in _PARTICLES]
    return [words[0], *inner, words[-1]] if len(words) > 1 else words


def _is_listed(word: str, names: frozenset[str]) -> bool:
    """Return whether the word, or each part of a hyphenated word, is among `names`."""
    return word in names or ("-" in word and all(part in names for part in word.split("-")))


def _is_full_name(text: str) -> bool:
    """Return whether a normalised text reads as a person's full name, and not as a place.

    It needs from 2 to MAX_WORDS words. A word such as `saint` or `county` rules it out.
    """
    words = _words(text)
    if not 2 <= len(words) <= MAX_WORDS or any(map(_PLACE_WORDS.fullmatch, words[:-1])):
        return False
    return _reads_as_full_name(words) and not _is_place(text)


def _is_place(text: str) -> bool:
    """Return whether the text is a place, such as `Sierra Leone` or `Austin, TX`."""
    _, comma, region = text.partition(",")
    return text in lexicon.places() or bool(comma and _is_region(region.strip()))


def _is_region(text: str) -> bool:
    """Return whether the text has two characters, like a state code, or is a place but no given name."""
    return len(text) == 2 or (text in lexicon.places() and text not in lexicon.given_names())


def _reads_as_full_name(words: list[str]) -> bool:
    """Return whether two or more words read as a name: a title, initial or given name with a surname.

    The surname may come first or be an initial. After a title or a distinctive given name, it need not be
    listed. Ordinary words need stronger evidence, and a last word such as `county` rules a name out.
    """
    ordinary = lexicon.ordinary_words()
    first = words[0]
    last = words[-1]
    has_surname = _is_listed(last, lexicon.surnames())
    if _PLACE_WORDS.fullmatch(last) or (last in ordinary and not has_surname and len(last) > 1):
        return False
    if first in _TITLES:
        return len(last) > 2
    if len(first) == 1:
        return has_surname and len(last) > 2 and (last not in ordinary or len(words) > 2)
    if len(last) == 1:
        return _is_only_a_name(first)
    if _is_listed(first, lexicon.given_names()):
        if first in ordinary or len(first) < 3:
            return has_surname and last not in ordinary
        return has_surname or len(last) > 2
    # The surname may come first, and a given name may be in no list.
    if first in ordinary or last in ordinary:
        return False
    return _is_listed(first, lexicon.surnames()) and _is_listed(last, lexicon.given_names())


def _is_name_word(word: str) -> bool:
    return _is_listed(word, lexicon.given_names()) or _is_listed(word, lexicon.surnames())


def _is_only_a_name(word: str) -> bool:
    """Return whether the word is a listed name, and neither an ordinary word nor a place.

    A word of under three letters never counts.
    """
    if len(word) < 3 or not _is_name_word(word):
        return False
    return word not in lexicon.ordinary_words() and word not in lexicon.places()


def _is_partial_name(text: str) -> bool:
    """Return whether the text is a given name or surname alone, or a surname after an unlisted word.

    The name must not also be a place or an ordinary word. A short Chinese or Korean text counts if it starts
    with a listed surname.
    """
    if _UNSPACED_NAME.fullmatch(text) and text not in lexicon.places():
        return text[0] in lexicon.surnames() or text[:2] in lexicon.surnames() or _is_name_word(text)
    words = _words(text)
    if len(words) != 2:
        return _is_only_a_name(text)
    first, last = words
    if (
        first in lexicon.ordinary_words()
        or _PLACE_WORDS.fullmatch(first)
        or last in lexicon.street_suffixes()
    ):
        return False
    return _is_listed(last, lexicon.surnames()) and _is_only_a_name(last) and not _is_place(text)


def _are_partial_names(texts: list[str], total: int, is_role: bool) -> bool:
    """Return whether enough of a column's `total` values are partial names, perhaps beside full ones.

    Names that are also words or places, such as Brown, are left out of the share, but there may be at most
    two for each clear name. The share needed is lower under a role, or with MANY_NAMES matches. A role needs
    at least two texts and one clear name. Any other column needs MIN_PARTIAL_NAMES names, two of them clear.
    """
    if len(texts) < (2 if is_role else MIN_PARTIAL_NAMES):
        return False
    others = [text for text in texts if not (_is_partial_name(text) or _is_full_name(text))]
    names = len(texts) - len(others)
    # A name such as Brown or Georgia counts neither for nor against.
    ambiguous = [text for text in others if len(text) > 2 and _is_name_word(text)]
    decisive = total - len(ambiguous)
    if is_role:
        return names >= max(1, len(ambiguous) / 2, MIN_SHARE_UNDER_ROLE * decisive)
    if names + len(ambiguous) < MIN_PARTIAL_NAMES or names < max(2, len(ambiguous) / 2):
        return False
    return names >= (MIN_SHARE_OF_MANY if names >= MANY_NAMES else MIN_SHARE_PARTIAL) * decisive
