"""The words that may be published. Every word that is taken from people's texts goes through here."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass

import numpy as np

from auditfolio.experiments.data.dataset import Rows
from auditfolio.experiments.data.media.words import WORD, key_of
from auditfolio.privacy_limits import MIN_PEOPLE

# Any of these marks a run of characters as an email address, a handle or a link.
ADDRESS = re.compile(
    r"@\w|://|\bwww\.|\w\.(?:com|org|net|edu|gov|info|io|co|uk|de|fr|ca|au|eu|nhs)\b|\w\.[a-z]{2,}/",
    re.IGNORECASE,
)
# Five digits or more, which may be grouped as in a telephone number or a date.
LONG_NUMBER = re.compile(r"\d(?:[ ()./-]{0,2}\d){4,}")
MOST_DIGITS, MOST_LETTERS = 4, 30


@dataclass(frozen=True)
class Vocabulary:
    """The words that enough people share, by their keys, the commonest first."""

    # The places, among the rows, of one text of each person who uses the word.
    holders: dict[str, np.ndarray]
    # Its commonest spelling, which is for the model alone: few may spell it so.
    spellings: dict[str, str]
    # How many other words there are.
    rare: int


def shared_words(rows: Rows, texts: list[str]) -> Vocabulary:
    """`texts` are those of the rows. A word does not count where it is part of an address or a long
    number."""
    holders: dict[str, dict[int, int]] = defaultdict(dict)
    spelt: Counter[str] = Counter()
    for place, (person, text) in enumerate(zip(rows.people.tolist(), texts, strict=True)):
        words = WORD.findall(_without_identifiers(text))
        spelt.update(words)
        for word in set(words):
            holders[key_of(word)].setdefault(person, place)
    shared = sorted(
        (key for key, people in holders.items() if len(people) >= MIN_PEOPLE and not _is_code(key)),
        key=lambda key: (-len(holders[key]), key),
    )
    spellings = {key_of(word): word for word, _ in reversed(spelt.most_common())}
    return Vocabulary(
        {key: np.array(list(holders[key].values())) for key in shared},
        {key: spellings[key] for key in shared},
        len(holders) - len(shared),
    )


def _without_identifiers(text: str) -> str:
    if ADDRESS.search(text):
        text = " ".join(run for run in text.split() if not ADDRESS.search(run))
    # Nines, so that letters which are joined to the number go with it.
    return LONG_NUMBER.sub("9" * (MOST_DIGITS + 1), text)


def _is_code(word: str) -> bool:
    return len(word) > MOST_LETTERS or sum(map(str.isdigit, word)) > MOST_DIGITS
