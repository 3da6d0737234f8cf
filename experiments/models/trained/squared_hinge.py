"""The linear SVMs of liblinear, solved by Keerthi and DeCoste's finite Newton method.

liblinear works on sparse rows, which on 60,000 dense ones is ten times slower than a few Gram matrices.
"""

import numpy as np
from scipy import linalg, optimize

MAX_STEPS = 50


class SquaredHinge:
    """Minimises |w|² / 2 + penalty × Σ weight × d², where d is how far a row's margin lies outside its range.

    Successive penalties start from the last solution. An intercept is a column of ones in `x`.
    """

    def __init__(self, x: np.ndarray, low: np.ndarray, high: np.ndarray, weights: np.ndarray) -> None:
        """Start from coefficients of 0. `low` and `high` give each row's range, and may be infinite."""
        self._x = x
        self._low = low
        self._high = high
        self._weights = weights
        self._coefficients = np.zeros(x.shape[1])
        self._margins = np.zeros(len(x))
        # A mask of the rows whose margins lie outside their range, and those rows' weighted Gram matrix.
        self._outside = np.zeros(len(x), bool)
        self._gram = np.zeros((x.shape[1],) * 2)

    def solve(self, penalty: float) -> np.ndarray:
        """Return the coefficients that minimise the objective for this penalty.

        It starts from the last solution, and stops after MAX_STEPS steps even if it has not converged.
        """
        for _ in range(MAX_STEPS):
            excess = self._excess(self._margins)
            self._update_gram(excess != 0)
            gradient = self._coefficients + 2 * penalty * (self._weights * excess) @ self._x
            step = -linalg.solve(np.eye(len(gradient)) + 2 * penalty * self._gram, gradient, assume_a="pos")
            shift = self._x @ step
            length = self._step_length(step, shift, penalty)
            self._coefficients = self._coefficients + length * step
            self._margins = self._margins + length * shift
            if np.abs(length * shift).max() < 1e-4:
                break
        return self._coefficients

    def _excess(self, margins: np.ndarray) -> np.ndarray:
        """Return how far each margin lies above its range, or (negative) below it; 0 within it."""
        return np.asarray(margins - margins.clip(self._low, self._high))

    def _update_gram(self, outside: np.ndarray) -> None:
        """Add to the Gram matrix the rows that left their range, and subtract those that are back in it.

        `outside` marks the rows that are now out of range, and is kept for the next call.
        """
        for sign, rows in ((1, outside & ~self._outside), (-1, self._outside & ~outside)):
            scaled = self._x[rows] * np.sqrt(self._weights[rows])[:, None]
            self._gram += sign * (scaled.T @ scaled)
        self._outside = outside

    def _step_length(self, step: np.ndarray, shift: np.ndarray, penalty: float) -> float:
        """Return the fraction of the Newton step to take, by a line search.

        The fraction is 1 unless the minimum lies strictly within the step. `shift` is the step's change of
        margins.
        """

        def slope(length: float) -> float:
            excess = self._excess(self._margins + length * shift)
            return float(
                (self._coefficients + length * step) @ step + 2 * penalty * (self._weights * excess) @ shift
            )

        return float(optimize.brentq(slope, 0, 1, xtol=1e-3)) if slope(0) < 0 < slope(1) else 1.0
