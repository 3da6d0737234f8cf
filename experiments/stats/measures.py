"""Measures of how good scores are, each with the rows' influence on it, from which its intervals follow."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from auditfolio.experiments.data.design import Design
from auditfolio.experiments.stats import intervals
from auditfolio.experiments.stats.intervals import Estimate


@dataclass(frozen=True)
class Measure:
    name: str
    higher_is_better: bool
    # From the outcomes, the scores and their design to the value and each row's influence on it.
    influence: Callable[[np.ndarray, np.ndarray, Design], tuple[float, np.ndarray]]

    def merit(self, y: np.ndarray, scores: np.ndarray, design: Design) -> float:
        """The value, with the sign that makes higher better."""
        value = self.influence(y, scores, design)[0]
        return value if self.higher_is_better else -value

    def estimate(self, y: np.ndarray, scores: np.ndarray, design: Design) -> Estimate:
        """The interval is on the log scale of the distance from a perfect score, since errors are skewed."""
        value, influence = self.influence(y, scores, design)
        perfect = float(self.higher_is_better)
        if value == perfect:
            return Estimate(value, value, value, len(y))
        logs = intervals.from_influence(0, influence / (value - perfect), design)
        low, high = sorted(perfect + (value - perfect) * np.exp([logs.low, logs.high]))
        return Estimate(value, float(low), float(high), len(y))

    def lead(self, y: np.ndarray, first: np.ndarray, second: np.ndarray, design: Design) -> Estimate:
        """By how much the first scores are better than the second, for the same rows."""
        ordered = (first, second) if self.higher_is_better else (second, first)
        (one, influence), (other, its_influence) = (self.influence(y, scores, design) for scores in ordered)
        return intervals.from_influence(one - other, influence - its_influence, design)


def _mean_square(y: np.ndarray, scores: np.ndarray, design: Design) -> tuple[float, np.ndarray]:
    value = float(design.mean(squares := (scores - y) ** 2))
    return value, squares - value


def _root_mean_square(y: np.ndarray, scores: np.ndarray, design: Design) -> tuple[float, np.ndarray]:
    square, influence = _mean_square(y, scores, design)
    return square**0.5, influence / (2 * square**0.5 or 1)


def _mean_absolute(y: np.ndarray, scores: np.ndarray, design: Design) -> tuple[float, np.ndarray]:
    value = float(design.mean(misses := np.abs(scores - y)))
    return value, misses - value


def _share_right(y: np.ndarray, picked: np.ndarray, design: Design) -> tuple[float, np.ndarray]:
    value = float(design.mean(picked == y))
    return value, (picked == y) - value


def _explained(y: np.ndarray, scores: np.ndarray, design: Design) -> tuple[float, np.ndarray]:
    left, influence = _mean_square(y, scores, design)
    whole, its_influence = _mean_square(y, np.full(len(y), design.mean(y)), design)
    whole = whole or np.nan
    return 1 - left / whole, (left / whole * its_influence - influence) / whole


AUC = Measure("auc", True, intervals.auc_influence)
BRIER = Measure("brier", False, _mean_square)
RMSE = Measure("rmse", False, _root_mean_square)
R2 = Measure("r2", True, _explained)
MAE = Measure("mae", False, _mean_absolute)
# Of decisions, not of scores.
ACCURACY = Measure("accuracy", True, _share_right)
