"""Score many altered texts, with caching and within a budget of computation."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import logit

from auditfolio.experiments.data.dataset import Dataset
from auditfolio.experiments.data.media.words import Split
from auditfolio.experiments.models.media.model import BATCH_TEXTS, MIN_PROBABILITY, MediaModel, Predictions
from auditfolio.experiments.models.model import Model
from auditfolio.experiments.steps import RunStep, in_order
from auditfolio.specs.text_shortcuts import NO, YES

# An analysis's budget for each of `effort.rows`: this many words read by the model.
WORDS_A_ROW = 1000
# For a network, the words times its parameters must also stay within this.
WORK_A_ROW = 6e9
# The fixed cost of scoring any text, in words.
OVERHEAD = 3
# The most words of a text that a transformer is taken to read.
LONGEST_READ = 400
# Words are screened by inserting them into openings of this many words.
OPENING = 8
# Of this many openings, at most MOST_OPENINGS are used.
OPENINGS_TRIED = 60
MOST_OPENINGS = 6
# The number of texts that a worker gives a network at a time.
NETWORK_BATCH = 64


def decision_name(dataset: Dataset, decision: int) -> str:
    """Return the name that findings use for a class index, which may be of a class that the table lacks."""
    names = dataset.outcome.levels if dataset.is_multiclass else (NO, YES)
    return names[decision] if decision < len(names) else f"unlisted class {decision - len(names) + 1}"


def support(judged: Predictions) -> np.ndarray:
    """Return log-odds (texts by classes), plus 1 for each text's predicted class.

    The 1 is added because some models give no usable probabilities.
    """
    made = np.eye(judged.chances.shape[1])[judged.decisions]
    return np.asarray(logit(judged.chances.clip(MIN_PROBABILITY, 1 - MIN_PROBABILITY)) + made)


def keeps_scores(model: Model) -> bool:
    """Whether `scores_of` can recover the model's scores.

    It cannot only if they stay on their own scale, and some held-out score is too large to survive the
    sigmoid.
    """
    return not model.card.spread or bool(np.abs(model.scores).max() < -logit(MIN_PROBABILITY))


def scores_of(judged: Predictions, model: Model) -> np.ndarray:
    """Return scores (texts by classes) on the scale of the model's held-out scores.

    These are log-odds for a model whose raw scores stay on their own scale, and otherwise probabilities.
    """
    return (
        logit(judged.chances.clip(MIN_PROBABILITY, 1 - MIN_PROBABILITY))
        if model.card.spread
        else judged.chances
    )


@dataclass
class TextPredictor:
    """Predicts for texts, and caches the results, so that none is scored twice in the same way."""

    model: MediaModel
    # The study's `effort.rows`.
    effort: int
    step: RunStep = in_order
    # By the model's method, and then by text.
    _known: dict[Any, dict[str, tuple[np.ndarray, int]]] = field(default_factory=lambda: defaultdict(dict))
    _rounds: int = 0

    def __call__(self, texts: list[str]) -> Predictions:
        """Return the exact predictions for `texts`, which must not be empty."""
        return self._predicted(self.model.judge, texts)

    def screen(self, texts: list[str]) -> Predictions:
        """Return predictions that may be less exact. See `MediaModel.screen`."""
        return self._predicted(self.model.screen, texts)

    def screen_and_confirm(self, texts: list[str]) -> Predictions:
        """Return exact decisions, with probabilities that may be less exact."""
        return self._predicted(self.model.screen_and_confirm, texts)

    def load_rows(self, places: np.ndarray) -> None:
        """Cache the exact predictions for the texts of the rows with these `Rows.places`."""
        (predictions,) = self.step(self._next_round(), self.model.predict_rows, [places])
        self._known[self.model.judge].update(
            zip(self.model.read(places), zip(*predictions, strict=True), strict=True)
        )

    def _next_round(self) -> str:
        """Return a new name for a step."""
        self._rounds += 1
        return f"scoring texts (round {self._rounds})"

    def _predicted(self, predict: Callable[[list[str]], Predictions], texts: list[str]) -> Predictions:
        """Return the results of `predict`, which is called only on the texts that are new to it."""
        known = self._known[predict]
        if new := sorted(dict.fromkeys(text for text in texts if text not in known), key=len):
            size = NETWORK_BATCH if self._parameters else BATCH_TEXTS
            batches = (new[start : start + size] for start in range(0, len(new), size))
            parts = self.step(self._next_round(), predict, batches)
            known.update(zip(new, zip(*Predictions.joined(parts), strict=True), strict=True))
        return Predictions(*map(np.array, zip(*(known[text] for text in texts), strict=True)))

    @cached_property
    def _parameters(self) -> int:
        """The number of the network's parameters, or 0 if they cannot be counted."""
        return self.model.parameter_count

    def affords(self, share: float, length: float) -> int:
        """Return how many texts of `length` words fit in this share of an analysis's budget.

        A large network gets a smaller budget, and any network is taken to read at most LONGEST_READ words.
        """
        words = self.effort * min(WORDS_A_ROW, WORK_A_ROW / max(self._parameters, 1))
        words_read = min(length, LONGEST_READ) if self._parameters else length
        return int(share * words / (OVERHEAD + words_read))

    def screening_scores(self, words: list[str], texts: list[Split], share: float) -> np.ndarray:
        """Return the mean rise in `support` from inserting each word, of shape (words, classes).

        As a quick screen, words go into the middle of the few openings of `texts` that the model is surest
        of. Words beyond this `share` of the budget are dropped from the end, so the result may have fewer
        rows. `words` must not be empty, and its first is always kept.
        """
        openings = [text.opening(OPENING) for text in texts[:OPENINGS_TRIED]]
        supports = support(self.screen([text.keeping([True] * len(text)) for text in openings]))
        calls = self.affords(share, OPENING + 1)
        # Each decision's surest opening, and then each one's next.
        surest = list(dict.fromkeys(np.argsort(-supports, axis=0, kind="stable").ravel().tolist()))
        hosts = surest[: np.clip(calls // len(words) // 2 * 2, 2, MOST_OPENINGS)]
        words = words[: max(1, calls // len(hosts))]
        changed = [
            openings[host].inserting(word, len(openings[host]) // 2) for word in words for host in hosts
        ]
        after = support(self.screen(changed)).reshape(len(words), len(hosts), -1)
        return np.asarray((after - supports[hosts]).mean(1))


def strongest(sway: np.ndarray, count: int) -> list[tuple[int, int]]:
    """Return up to `count` (row, column) pairs of positive entries: each column's highest, then its next.

    Within each round, the higher entries come first.
    """
    order = np.argsort(-sway, axis=0, kind="stable")[:count]
    pairs = [
        (int(rows[column]), int(column))
        for rows in order
        for column in np.argsort(-sway[rows, np.arange(len(rows))], kind="stable")
    ]
    return [pair for pair in pairs if sway[pair] > 0][:count]
