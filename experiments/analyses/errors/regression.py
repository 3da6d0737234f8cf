"""Estimates a treatment effect by regression with inverse propensity weights."""

import warnings

import numpy as np
from scipy.special import logit
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import scale

from auditfolio.experiments.data.design import Design
from auditfolio.experiments.stats import intervals

MIN_PROPENSITY = 0.02


def propensity(confounders: np.ndarray, treated: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return each row's probability of treatment, by logistic regression on the confounders.

    With no confounders, every row gets the weighted share that is treated.
    """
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
    """Return a mask of the rows that could have had another treatment (overlap, or positivity).

    It is all False if the confounders explain at least 95% of the treatment's variance. Otherwise a
    continuous treatment keeps every row, and a binary one those whose propensity is at least MIN_PROPENSITY
    from 0 and 1.
    """
    matrix = np.column_stack([np.ones(len(treatment)), confounders])
    weighted = matrix * weights[:, None]
    residuals = (
        treatment - matrix @ np.linalg.lstsq(weighted.T @ matrix, treatment @ weighted, rcond=1e-10)[0]
    )
    if np.cov(residuals, aweights=weights) <= 0.05 * np.cov(treatment, aweights=weights):
        return np.zeros(len(treatment), bool)
    if not binary:
        return np.ones(len(treatment), bool)
    return np.abs(propensity(confounders, treatment, weights) - 0.5) <= 0.5 - MIN_PROPENSITY


def is_binary(treatment: np.ndarray) -> bool:
    """Whether every value is 0 or 1."""
    return bool(((treatment == 0) | (treatment == 1)).all())


class Regression:
    """A weighted least-squares fit of the outcome, whose coefficient on the treatment is `effect`.

    A binary treatment also gets inverse propensity weights, which makes `effect` a doubly robust ATE.
    `confounders` has shape (rows, terms). `weights` are the rows' own, with a mean of 1.
    """

    def __init__(
        self, treatment: np.ndarray, outcome: np.ndarray, confounders: np.ndarray, weights: np.ndarray
    ) -> None:
        """Fit weighted least squares, and set `effect` to the change in outcome per unit of treatment.

        For a binary treatment, the fit also weights each row by the inverse of its propensity for its own
        arm, which is clipped to at least MIN_PROPENSITY from 0 and 1.
        """
        self.treatment = treatment
        self.outcome = outcome.astype(float)
        self.weights = weights
        self._propensity = None
        if is_binary(treatment):
            self._propensity = propensity(confounders, treatment, weights)
            own_arm_probability = np.where(treatment == 1, self._propensity, 1 - self._propensity)
            weights = weights / own_arm_probability.clip(MIN_PROPENSITY, 1 - MIN_PROPENSITY)
        root_weights = np.sqrt(weights)
        self._spread = treatment.std() or 1.0
        self._design = np.column_stack(
            [(treatment - treatment.mean()) / self._spread, np.ones(len(outcome)), confounders]
        )
        self._design *= root_weights[:, None]
        self._inverse = np.linalg.pinv(self._design.T @ self._design, rcond=1e-10, hermitian=True)
        coefficients = self._inverse @ (outcome * root_weights @ self._design)
        self._residuals = outcome * root_weights - self._design @ coefficients
        self.effect = float(coefficients[0] / self._spread)
        self._confounders = confounders
        self._slopes = coefficients[2:]

    def summary(self) -> np.ndarray:
        """Return one or two columns that can stand in for all the confounders.

        They span the prognostic score (Hansen, 2008) and, for a binary treatment, the propensity's log-odds.
        """
        if self._propensity is None:
            return scale(self._confounders @ self._slopes[:, None])
        centred = self._confounders - self._confounders.mean(0)
        propensity_slopes = np.linalg.lstsq(
            centred.T @ centred, logit(self._propensity.clip(1e-6, 1 - 1e-6)) @ centred, rcond=1e-10
        )[0]
        # Orthonormal directions, along which the propensity's penalty is what it was, and so is its fit.
        return np.asarray(centred @ np.linalg.qr(np.column_stack([propensity_slopes, self._slopes]))[0])

    def estimate(self, design: Design) -> intervals.Estimate:
        """Return the effect with a robust interval, clustered by person."""
        return intervals.from_influence(self.effect, self.influence, design)

    @property
    def influence(self) -> np.ndarray:
        """Each row's influence on the effect, with the HC3 correction for leverage.

        It is not multiplied by the row's own weight, which the interval applies.
        """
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
        """The robustness value (Cinelli and Hazlett, 2020).

        It is the share of the residual variance, in both treatment and outcome, that an unobserved confounder
        must explain to bring the effect to zero.
        """
        partial_f_squared = (self.effect * self._spread) ** 2 / max(
            self._inverse[0, 0] * (self._residuals**2).sum(), 1e-12
        )
        return float(2 / (1 + np.sqrt(1 + 4 / partial_f_squared))) if partial_f_squared else 0.0
