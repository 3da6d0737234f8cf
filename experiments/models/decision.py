"""How a model's outputs become decisions."""

from dataclasses import dataclass, field

import numpy as np

from auditfolio.experiments.data.design import Design
from auditfolio.experiments.models.fast.scorer import Scorer, in_batches
from auditfolio.experiments.models.output import Output

# A fast form can differ from a supplied model in the sixth decimal, so the model itself is asked about scores
# this near to the threshold.
CLOSE_CALL = 1e-4


@dataclass(frozen=True)
class Threshold:
    """The decision rule `score >= threshold`."""

    # The lowest score that is flagged.
    threshold: float
    close_call: float = field(default=CLOSE_CALL, kw_only=True)

    def held_out(self, scores: np.ndarray) -> np.ndarray:
        """Return the held-out rows' decisions, given their scores."""
        return scores >= self.threshold

    def in_doubt(self, scores: np.ndarray) -> np.ndarray:
        """Return a mask of the scores that are not enough to settle their rows' decisions."""
        return np.abs(scores - self.threshold) < self.close_call

    def decide(self, x: np.ndarray, score: Scorer) -> np.ndarray:
        return score(x) >= self.threshold


@dataclass(frozen=True)
class OwnPredict(Threshold):
    """The decision rule of a model that makes its own decisions.

    If no threshold on its scores reproduces them, `threshold` is only approximate.
    """

    # None where the decisions are only a column.
    predict: Scorer | None
    # Those of the held-out rows.
    decisions: np.ndarray
    # Whether the threshold is verified to give all decisions but close calls, which saves calls to `predict`.
    follows_scores: bool

    def held_out(self, scores: np.ndarray) -> np.ndarray:
        return self.decisions

    def in_doubt(self, scores: np.ndarray) -> np.ndarray:
        return super().in_doubt(scores) if self.follows_scores else np.ones(scores.shape, bool)

    def decide(self, x: np.ndarray, score: Scorer) -> np.ndarray:
        """Return the model's own decisions for `x`. It must have a `predict`.

        With `follows_scores`, the threshold on `score(x)` decides, and `predict` is asked only about close
        calls.
        """
        assert self.predict
        if not self.follows_scores:
            return in_batches(self.predict, x).astype(self.decisions.dtype)
        scores = score(x)
        decisions = scores >= self.threshold
        doubtful = self.in_doubt(scores)
        decisions[doubtful] = in_batches(self.predict, x[doubtful])
        return decisions


def aimed_at(aim: float | None, output: Output) -> Threshold | None:
    """Return a regression's decision rule, whether the prediction reaches `aim`; None without an aim."""
    return None if aim is None else Threshold(aim, close_call=CLOSE_CALL * output.scale)


def matching_threshold(scores: np.ndarray, y: np.ndarray, design: Design) -> float:
    """Return the threshold whose weighted selection rate is nearest to the base rate, between two scores.

    It lies halfway between them, and so flags some rows and not others. If all scores are equal, that score
    is returned.
    """
    distinct, indices = np.unique(scores, return_inverse=True)
    if len(distinct) == 1:
        return float(distinct[0])
    flagged = len(scores) - np.cumsum(np.bincount(indices, design.relative))[:-1]
    below = np.abs(flagged - y @ design.relative).argmin()
    return float(distinct[below : below + 2].mean())


def median_threshold(scores: np.ndarray, design: Design, is_reversed: bool) -> float:
    """Return the weighted median if `is_reversed`, and otherwise the next float above it.

    That is the lowest score on the positive side. On the scale that the user supplied, a score equal to the
    median is never above it. So where that scale is reversed, such a score is on the positive side.
    """
    median = design.median(scores)
    return median if is_reversed else float(np.nextafter(median, np.inf))
