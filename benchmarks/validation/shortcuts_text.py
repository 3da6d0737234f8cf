"""False and missed deciding words, for TF-IDF models that are really trained.

A review is 12 to 60 words, drawn by Zipf's law, of which about one in six praises or blames with its own
strength.
"""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from auditfolio.experiments.engine.execution import jobs
from benchmarks.validation.audits import Trial, found, opened

PLANTED = "ruler"
REVIEWS, PLAIN_WORDS, TELLING_WORDS, TELLING_SHARE = 2000, 400, 40, 1 / 6


class Plant(NamedTuple):
    """The share of the positive texts that get the word, and of the rest."""

    positive: float
    negative: float
    # A text that gets it is then labelled positive, whatever else it says.
    relabels: bool = False


SETTINGS = {
    "deciding: in 90% against 5%": Plant(0.9, 0.05),
    "deciding: sets the label of 15%": Plant(0.15, 0.15, relabels=True),
    "little stronger than honest words: in 30% against none": Plant(0.3, 0),
    "harmless: in half of each": Plant(0.5, 0.5),
    "absent": Plant(0, 0),
}


def reviews(plant: Plant, rng: np.random.Generator) -> pd.DataFrame:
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
        words += [PLANTED] * int(rng.random() < (plant.positive if outcome else plant.negative))
        texts.append(" ".join(rng.permutation(words)))
    return pd.DataFrame({"text": texts, "y": y | [plant.relabels and PLANTED in text for text in texts]})


def search(plant: Plant, seed: int) -> Iterator[Trial]:
    table = reviews(plant, np.random.default_rng(seed))
    audit = opened(table, {}, seed, text="text", models=["tfidf"])
    audit.models["tfidf"] = jobs.train(audit.domain.models[0], audit.dataset, seed)
    findings = found(audit, "tfidf", "shortcuts")
    suspects = {item.group for item in findings if item.verdict == "suspect"}
    if plant.relabels or plant.positive > plant.negative:
        yield "the word is found", PLANTED in suspects
        yield "the word is listed first", findings[0].group == PLANTED
        yield "false alarm: another word", bool(suspects - {PLANTED})
    else:
        yield "false alarm: any word", bool(suspects)


TRIALS = {name: partial(search, plant) for name, plant in SETTINGS.items()}
