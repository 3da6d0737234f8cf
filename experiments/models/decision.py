"""How a model's outputs become decisions."""

from dataclasses import dataclass

import numpy as np

from auditfolio.experiments.models.fast.scorer import Scorer, in_batches

# A fast form can differ from a supplied model in the sixth decimal, so the model itself is asked about scores
# this near to the threshold.
CLOSE_CALL = 1e-4


@dataclass(frozen=True)
class Threshold:
    # The lowest score that is flagged.
    threshold: float

    def held_out(self, scores: np.ndarray) -> np.ndarray:
        """The decisions for the held-out rows, whose scores these are."""
        return scores >= self.threshold

    def in_doubt(self, scores: np.ndarray) -> np.ndarray:
        """Marks the scores that do not settle their rows' decisions."""
        return np.abs(scores - self.threshold) < CLOSE_CALL

    def decide(self, x: np.ndarray, score: Scorer) -> np.ndarray:
        return score(x) >= self.threshold


@dataclass(frozen=True)
class OwnPredict(Threshold):
    """A supplied model's `predict`. Where that is no cut of its scores, `threshold` is only about there."""

    predict: Scorer
    decisions: np.ndarray
    # Its scores are quicker to get, and are proven to settle all but close calls.
    follows_scores: bool

    def held_out(self, scores: np.ndarray) -> np.ndarray:
        return self.decisions

    def in_doubt(self, scores: np.ndarray) -> np.ndarray:
        return super().in_doubt(scores) if self.follows_scores else np.ones(scores.shape, bool)

    def decide(self, x: np.ndarray, score: Scorer) -> np.ndarray:
        if not self.follows_scores:
            return in_batches(self.predict, x).astype(bool)
        scores = score(x)
        decisions, doubtful = scores >= self.threshold, self.in_doubt(scores)
        decisions[doubtful] = in_batches(self.predict, x[doubtful])
        return decisions
