"""False and missed deciding words, for TF-IDF models that are really trained.

A review is 12 to 60 words, drawn by Zipf's law, of which about one in six praises or blames with its own
strength.
"""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd

from auditfolio.experiments.engine import jobs
from benchmarks.validation.audits import Trial, found, opened

PLANTED = "ruler"
REVIEWS, PLAIN_WORDS, TELLING_WORDS, TELLING_SHARE = 2000, 400, 40, 1 / 6
# The share of the positive texts that have the word, and of the rest.
SETTINGS = {
    "deciding: in 90% against 5%": (0.9, 0.05),
    "deciding: in 30% against none": (0.3, 0),
    "harmless: in half of each": (0.5, 0.5),
    "absent": (0, 0),
}


def reviews(shares: tuple[float, float], rng: np.random.Generator) -> pd.DataFrame:
    def zipf(count: int) -> np.ndarray:
        weights = 1 / np.arange(3, count + 3)
        return weights / weights.sum()

    y, agrees = rng.integers(2, size=REVIEWS), rng.uniform(0.55, 0.9, TELLING_WORDS)
    texts = []
    for outcome, length in zip(y, rng.integers(12, 61, REVIEWS), strict=True):
        telling = rng.choice(TELLING_WORDS, rng.binomial(length, TELLING_SHARE), p=zipf(TELLING_WORDS))
        praises = (rng.random(len(telling)) < agrees[telling]) == outcome
        words = [f"{'praise' if up else 'blame'}{word}" for word, up in zip(telling, praises, strict=True)]
        words += [
            f"plain{word}" for word in rng.choice(PLAIN_WORDS, length - len(words), p=zipf(PLAIN_WORDS))
        ]
        words += [PLANTED] * int(rng.random() < shares[1 - outcome])
        texts.append(" ".join(rng.permutation(words)))
    return pd.DataFrame({"text": texts, "y": y})


def search(shares: tuple[float, float], seed: int) -> Iterator[Trial]:
    table = reviews(shares, np.random.default_rng(seed))
    audit = opened(table, {}, seed, text="text", models=["tfidf"])
    audit.models["tfidf"] = jobs.train(audit.domain.models[0], audit.dataset, seed)
    suspects = {item.group for item in found(audit, "tfidf", "shortcuts") if item.verdict == "suspect"}
    if shares[0] > shares[1]:
        yield "the word is found", PLANTED in suspects
        yield "false alarm: another word", bool(suspects - {PLANTED})
    else:
        yield "false alarm: any word", bool(suspects)


TRIALS = {name: partial(search, shares) for name, shares in SETTINGS.items()}
