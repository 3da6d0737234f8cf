"""Performance metrics, each with the influence function from which its intervals follow."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from auditfolio.experiments.data.design import Design
from auditfolio.experiments.stats import intervals
from auditfolio.experiments.stats.intervals import Estimate


@dataclass(frozen=True)
class Measure:
    """A performance metric. Its methods take outcomes and scores of shape (rows,)."""

    name: str
    higher_is_better: bool
    # From the outcomes, the scores and their design to the value and each row's influence on it.
    influence: Callable[[np.ndarray, np.ndarray, Design], tuple[float, np.ndarray]]

    def performance(self, y: np.ndarray, scores: np.ndarray, design: Design) -> float:
        """Return the metric's value, negated if necessary so that higher is better."""
        value = self.influence(y, scores, design)[0]
        return value if self.higher_is_better else -value

    def estimate(self, y: np.ndarray, scores: np.ndarray, design: Design) -> Estimate:
        """Return the metric with its interval.

        Errors are skewed, so the interval is on the log scale of the distance from a perfect score. A perfect
        score gets an interval of no width.
        """
        value, influence = self.influence(y, scores, design)
        perfect = float(self.higher_is_better)
        if value == perfect:
            return Estimate(value, value, value, len(y))
        logs = intervals.from_influence(0, influence / (value - perfect), design)
        low, high = sorted(perfect + (value - perfect) * np.exp([logs.low, logs.high]))
        return Estimate(value, float(low), float(high), len(y))

    def lead(self, y: np.ndarray, first: np.ndarray, second: np.ndarray, design: Design) -> Estimate:
        """Return the paired difference in the metric, positive if `first` scores these rows better."""
        if not self.higher_is_better:
            first, second = second, first
        first_value, first_influence = self.influence(y, first, design)
        second_value, second_influence = self.influence(y, second, design)
        return intervals.from_influence(
            first_value - second_value, first_influence - second_influence, design
        )


def _mean_square(y: np.ndarray, scores: np.ndarray, design: Design) -> tuple[float, np.ndarray]:
    """Return the weighted mean squared error, and each row's influence on it."""
    squares = (scores - y) ** 2
    value = float(design.mean(squares))
    return value, squares - value


def _root_mean_square(y: np.ndarray, scores: np.ndarray, design: Design) -> tuple[float, np.ndarray]:
    """Return the root mean squared error, and each row's influence on it by the delta method."""
    square, influence = _mean_square(y, scores, design)
    return square**0.5, influence / (2 * square**0.5 or 1)


def _mean_absolute(y: np.ndarray, scores: np.ndarray, design: Design) -> tuple[float, np.ndarray]:
    """Return the weighted mean absolute error, and each row's influence on it."""
    errors = np.abs(scores - y)
    value = float(design.mean(errors))
    return value, errors - value


def _accuracy(y: np.ndarray, predicted: np.ndarray, design: Design) -> tuple[float, np.ndarray]:
    """Return the accuracy, and each row's influence on it."""
    value = float(design.mean(predicted == y))
    return value, (predicted == y) - value


def _r2(y: np.ndarray, scores: np.ndarray, design: Design) -> tuple[float, np.ndarray]:
    """Return the weighted R², and each row's influence on it. Both are NaN if `y` is constant."""
    mse, mse_influence = _mean_square(y, scores, design)
    variance, variance_influence = _mean_square(y, np.full(len(y), design.mean(y)), design)
    variance = variance or np.nan
    return 1 - mse / variance, (mse / variance * variance_influence - mse_influence) / variance


AUC = Measure("auc", True, intervals.auc_influence)
BRIER = Measure("brier", False, _mean_square)
RMSE = Measure("rmse", False, _root_mean_square)
R2 = Measure("r2", True, _r2)
MAE = Measure("mae", False, _mean_absolute)
# Takes decisions in place of scores.
ACCURACY = Measure("accuracy", True, _accuracy)
