"""Shapley values of words, where a word that is absent is deleted from the text."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import comb

from auditfolio.experiments.data.media.words import Split
from auditfolio.experiments.stats.shapley import (
    antithetic_positions,
    coalitions_along,
    marginal_contributions,
)

# In a longer text, neighbouring words form one player and share its value, since the cost is quadratic.
MAX_PLAYERS = 80
# The fewest and the most random orders of the words. Each is also walked backwards.
ORDERS = 3, 100
Score = Callable[[list[str]], np.ndarray]


class Values(NamedTuple):
    """Each word's Shapley value. They add up to `score` minus `base`, the score with no word left."""

    values: np.ndarray
    base: float
    score: float
    # The largest standard error of a value. 0 where they are exact.
    error: float


def of_text(score: Score, text: Split, calls: int, rng: np.random.Generator) -> Values:
    """Return the Shapley values of a text's words. `calls` is roughly how many texts may be scored.

    They are exact if that costs no more, and otherwise come from antithetic permutations, whose number stays
    within ORDERS whatever `calls` is. In a text of over MAX_PLAYERS words, neighbours share one value
    equally. The result also has the scores of the text with no words and with all, and the largest standard
    error, which is 0 if the values are exact.
    """
    count = min(len(text), MAX_PLAYERS)
    player = np.arange(len(text)) * count // max(len(text), 1)

    def scored(coalitions: np.ndarray) -> np.ndarray:
        return score([text.keeping(kept) for kept in coalitions[:, player].tolist()])

    base, whole = scored(np.array([[False] * count, [True] * count], bool))
    orders = int(np.clip(calls // max(2 * count, 1), *ORDERS))
    if 2**count <= max(1, 2 * orders * count):
        values = _exact(scored, count)
        error = 0.0
    else:
        positions = antithetic_positions(orders, count, rng)
        scores = scored(coalitions_along(positions)).reshape(len(positions), -1)
        pairs = marginal_contributions(scores, positions).reshape(2, orders, count).mean(0)
        values = pairs.mean(0)
        error = float(pairs.std(0, ddof=1).max() / orders**0.5)
    return Values((values / np.bincount(player))[player], float(base), float(whole), error)


def _exact(scored: Callable[[np.ndarray], np.ndarray], count: int) -> np.ndarray:
    """Return the exact Shapley values of `count` players, by scoring every coalition."""
    subsets = np.arange(2**count)
    members = (subsets[:, None] >> np.arange(count) & 1).astype(bool)
    scores = scored(members)
    values = np.zeros(count)
    for player in range(count):
        without = subsets[~members[:, player]]
        weights = 1 / (count * comb(count - 1, members[without].sum(1)))
        values[player] = weights @ (scores[without | 1 << player] - scores[without])
    return values


def of_word(score: Score, texts: list[Split], key: str, rng: np.random.Generator) -> np.ndarray:
    """Return, for each text, an unbiased draw of the word's Shapley value, summed over its occurrences.

    Every text must contain `key`. A draw is one occurrence's marginal contribution to one random coalition,
    times the number of occurrences, so it costs only two calls.
    """
    changed = []
    counts = []
    # Stratified: between them, the coalitions keep every share of a text equally often.
    shares = (rng.permutation(len(texts)) + rng.random(len(texts))) / len(texts)
    for text, share in zip(texts, shares, strict=True):
        positions = [position for position, word in enumerate(text.keys) if word == key]
        kept = (rng.random(len(text)) < share).tolist()
        position = positions[rng.integers(len(positions))]
        for is_kept in (False, True):
            kept[position] = is_kept
            changed.append(text.keeping(kept))
        counts.append(len(positions))
    return np.asarray(np.diff(score(changed).reshape(-1, 2))[:, 0] * counts)
