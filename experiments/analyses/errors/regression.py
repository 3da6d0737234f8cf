"""The effect of a treatment, by regression weighted with its propensity."""

import warnings

import numpy as np
from scipy.special import logit
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import scale

from auditfolio.experiments.data.design import Design
from auditfolio.experiments.stats import intervals

MIN_PROPENSITY = 0.02


def propensity(confounders: np.ndarray, treated: np.ndarray, weights: np.ndarray) -> np.ndarray:
    if not confounders.shape[1]:
        return np.full(len(treated), np.average(treated, weights=weights))
    # Weights need little precision, as the regression corrects them.
    single = confounders.astype(np.float32)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        fitted = LogisticRegression(solver="newton-cholesky", tol=1e-3).fit(single, treated, weights)
    return fitted.predict_proba(single)[:, 1].astype(float)


def overlapping(
    confounders: np.ndarray, treatment: np.ndarray, binary: bool, weights: np.ndarray
) -> np.ndarray:
    """The rows that could have had another treatment. None do when the confounders all but fix it."""
    design = np.column_stack([np.ones(len(treatment)), confounders])
    weighted = design * weights[:, None]
    left_over = (
        treatment - design @ np.linalg.lstsq(weighted.T @ design, treatment @ weighted, rcond=1e-10)[0]
    )
    if np.cov(left_over, aweights=weights) <= 0.05 * np.cov(treatment, aweights=weights):
        return np.zeros(len(treatment), bool)
    if not binary:
        return np.ones(len(treatment), bool)
    return np.abs(propensity(confounders, treatment, weights) - 0.5) <= 0.5 - MIN_PROPENSITY


def is_binary(treatment: np.ndarray) -> bool:
    return bool(((treatment == 0) | (treatment == 1)).all())


class Regression:
    """Least squares. A yes-or-no treatment is also weighted by its propensity, which gives the average
    effect, and is right if either the weights or the regression are. `weights` are the rows' own, with a mean
    of 1."""

    def __init__(
        self, treatment: np.ndarray, outcome: np.ndarray, confounders: np.ndarray, weights: np.ndarray
    ) -> None:
        self.treatment, self.outcome = treatment, outcome.astype(float)
        self.weights, self._chance = weights, None
        if is_binary(treatment):
            self._chance = propensity(confounders, treatment, weights)
            own = np.where(treatment == 1, self._chance, 1 - self._chance)
            weights = weights / own.clip(MIN_PROPENSITY, 1 - MIN_PROPENSITY)
        root, self._spread = np.sqrt(weights), treatment.std() or 1.0
        self._design = np.column_stack(
            [(treatment - treatment.mean()) / self._spread, np.ones(len(outcome)), confounders]
        )
        self._design *= root[:, None]
        self._inverse = np.linalg.pinv(self._design.T @ self._design, rcond=1e-10, hermitian=True)
        coefficients = self._inverse @ (outcome * root @ self._design)
        self._residuals = outcome * root - self._design @ coefficients
        self.effect = float(coefficients[0] / self._spread)
        self._confounders, self._slopes = confounders, coefficients[2:]

    def summary(self) -> np.ndarray:
        """Columns that can stand for all the confounders: what they predict of the outcome (Hansen's
        prognostic score) and, for a yes-or-no treatment, its log-odds."""
        if self._chance is None:
            return scale(self._confounders @ self._slopes[:, None])
        centred = self._confounders - self._confounders.mean(0)
        tilt = np.linalg.lstsq(
            centred.T @ centred, logit(self._chance.clip(1e-6, 1 - 1e-6)) @ centred, rcond=1e-10
        )[0]
        # Orthonormal directions, along which the propensity's penalty is what it was, and so is its fit.
        return np.asarray(centred @ np.linalg.qr(np.column_stack([tilt, self._slopes]))[0])

    def estimate(self, design: Design) -> intervals.Estimate:
        return intervals.from_influence(self.effect, self.influence, design)

    @property
    def influence(self) -> np.ndarray:
        influences = self._design @ self._inverse
        leverage = (influences * self._design).sum(1).clip(0, 0.99)
        # Without the rows' own weights, which the interval applies.
        return (
            len(influences)
            * influences[:, 0]
            * self._residuals
            / (1 - leverage)
            / self._spread
            / self.weights
        )

    @property
    def robustness(self) -> float:
        """Cinelli and Hazlett's robustness value: the share of the remaining variation, in both treatment and
        outcome, that a hidden cause must explain to bring the effect to zero."""
        partial = (self.effect * self._spread) ** 2 / max(
            self._inverse[0, 0] * (self._residuals**2).sum(), 1e-12
        )
        return float(2 / (1 + np.sqrt(1 + 4 / partial))) if partial else 0.0
