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
MAX_DIGITS = 4
MAX_LETTERS = 30


@dataclass(frozen=True)
class Vocabulary:
    """The words that at least MIN_PEOPLE people use, by their normalised keys, the commonest first."""

    # The row index of one text of each person who uses the word.
    holders: dict[str, np.ndarray]
    # Its commonest spelling. Give it to the model, but do not publish it: few people may spell it so.
    spellings: dict[str, str]
    # How many other words there are.
    rare: int


def shared_words(rows: Rows, texts: list[str]) -> Vocabulary:
    """Return the vocabulary that may be published from `texts`, which has one text for each of `rows`.

    It holds the words that at least MIN_PEOPLE people use, except those that look like identifiers. A word
    does not count where it is part of an address or a long number.
    """
    holders: dict[str, dict[int, int]] = defaultdict(dict)
    spelling_counts: Counter[str] = Counter()
    for index, (person, text) in enumerate(zip(rows.people.tolist(), texts, strict=True)):
        words = WORD.findall(_without_identifiers(text))
        spelling_counts.update(words)
        for word in set(words):
            holders[key_of(word)].setdefault(person, index)
    shared = sorted(
        (key for key, people in holders.items() if len(people) >= MIN_PEOPLE and not _is_code(key)),
        key=lambda key: (-len(holders[key]), key),
    )
    spellings = {key_of(word): word for word, _ in reversed(spelling_counts.most_common())}
    return Vocabulary(
        {key: np.array(list(holders[key].values())) for key in shared},
        {key: spellings[key] for key in shared},
        len(holders) - len(shared),
    )


def _without_identifiers(text: str) -> str:
    """Return the text without email addresses, handles and links, and with each long number as 99999.

    If anything is removed, each run of white space also becomes one space.
    """
    if ADDRESS.search(text):
        text = " ".join(run for run in text.split() if not ADDRESS.search(run))
    # Nines, so that letters which are joined to the number go with it.
    return LONG_NUMBER.sub("9" * (MAX_DIGITS + 1), text)


def _is_code(word: str) -> bool:
    """Whether a word is so long, or has so many digits, that it may be an identifier."""
    return len(word) > MAX_LETTERS or sum(map(str.isdigit, word)) > MAX_DIGITS
