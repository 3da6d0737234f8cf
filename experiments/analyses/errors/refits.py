"""The effect of a Regression, many times over, with other treatments and rows but the same confounders."""

from collections.abc import Callable

import numpy as np
from scipy import sparse
from scipy.optimize import minimize
from scipy.special import expit

from auditfolio.experiments.analyses.errors.regression import inverse_weights, is_binary

# From fitted values to the loss, and to its slope in each of them.
Loss = Callable[[np.ndarray], tuple[float, np.ndarray]]
# On the scale of a standard error.
TOLERANCE = 0.01


class Refits:
    """The confounders are decorrelated once. Each fit then takes a few dozen products with a vector, where
    solving it afresh would multiply the whole matrix by itself several times."""

    def __init__(self, confounders: np.ndarray) -> None:
        design = np.column_stack([np.ones(len(confounders)), confounders])
        root = np.linalg.cholesky(design.T @ design + np.eye(design.shape[1]))
        self._to_coefficients = np.linalg.inv(root).T
        # Most columns mark a rare level. Held sparse, they spare the memory reads that bound a product.
        self._is_full = np.count_nonzero(design, axis=0) > len(design) / 4
        self._full = np.asfortranarray(design[:, self._is_full])
        self._marks = sparse.csc_array(design[:, ~self._is_full])
        # Each kind of fit starts where the last of its kind ended.
        self._starts: dict[float, np.ndarray] = {}

    def effect(self, rows: np.ndarray, treatment: np.ndarray, outcome: np.ndarray, more: np.ndarray) -> float:
        """The arrays have an entry for each of `rows`. `more` holds any further confounders."""
        weights = np.ones(len(rows))
        if is_binary(treatment):

            def deviance(log_odds: np.ndarray) -> tuple[float, np.ndarray]:
                chance = expit(log_odds)
                return -np.log(
                    np.where(treatment == 1, chance, 1 - chance) + 1e-300
                ).sum(), chance - treatment

            weights = inverse_weights(treatment, expit(self._fit(rows, more, deviance, penalty=1)[0]))
        weights /= weights.mean()
        # Less what the confounders explain of it, which leaves its coefficient as it is.
        left_over = treatment - treatment.mean()
        left_over -= self._at(rows, self._sums(rows, left_over))
        spread = left_over.std() or 1.0
        unit = outcome.std() or 1.0
        scaled, outcome = np.column_stack([left_over / spread, more]), (outcome - outcome.mean()) / unit

        def squares(fitted: np.ndarray) -> tuple[float, np.ndarray]:
            slopes = weights * (fitted - outcome)
            return slopes @ (fitted - outcome) / 2, slopes

        return float(self._fit(rows, scaled, squares, penalty=0)[1][0] * unit / spread)

    def _fit(self, rows: np.ndarray, more: np.ndarray, loss: Loss, penalty: float) -> tuple[np.ndarray, ...]:
        """The fitted values, and the coefficients of `more`. The ridge penalty spares the intercept."""
        size, scale = len(self._to_coefficients), len(rows) ** -0.5

        def fitted(point: np.ndarray) -> np.ndarray:
            return self._at(rows, point[:size]) + more @ (point[size:] * scale)

        def objective(point: np.ndarray) -> tuple[float, np.ndarray]:
            total, slopes = loss(fitted(point))
            shrunk = self._to_coefficients[1:] @ point[:size]
            gradient = self._sums(rows, slopes) + penalty * shrunk @ self._to_coefficients[1:]
            return total + penalty * shrunk @ shrunk / 2, np.append(gradient, slopes @ more * scale)

        start = np.append(self._starts.get(penalty, np.zeros(size)), np.zeros(more.shape[1]))
        best = minimize(
            objective, start, jac=True, method="L-BFGS-B", options={"gtol": TOLERANCE, "ftol": 0}
        ).x
        self._starts[penalty] = best[:size]
        return fitted(best), best[size:] * scale

    def _at(self, rows: np.ndarray, point: np.ndarray) -> np.ndarray:
        coefficients = self._to_coefficients @ point
        return (self._full @ coefficients[self._is_full] + self._marks @ coefficients[~self._is_full])[rows]

    def _sums(self, rows: np.ndarray, values: np.ndarray) -> np.ndarray:
        by_row, sums = np.bincount(rows, values, len(self._full)), np.empty(len(self._is_full))
        sums[self._is_full], sums[~self._is_full] = by_row @ self._full, by_row @ self._marks
        return sums @ self._to_coefficients
