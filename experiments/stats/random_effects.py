"""Random-effects meta-analysis of one estimate from several strata, with a prediction interval."""

from typing import NamedTuple

import numpy as np
from scipy import special
from scipy.optimize import brentq

from auditfolio.experiments.stats.intervals import ALPHA

# The between-strata variance is averaged over this many quantiles of its confidence distribution.
QUANTILES = 200
BISECTIONS = 50


class RandomEffects(NamedTuple):
    """The pooled mean, the between-strata standard deviation, and two 95% intervals."""

    mean: float
    tau: float
    # Of the mean.
    confidence: tuple[float, float]
    # Of the true value in a stratum that was not seen.
    prediction: tuple[float, float]


def pool(estimates: np.ndarray, variances: np.ndarray) -> RandomEffects:
    """Pool at least three independent estimates with these sampling variances, both of shape (strata,).

    The mean and tau are Paule and Mandel's. The usual prediction interval takes tau as known, and is too
    narrow where it is estimated at 0. So both intervals average over the confidence distribution of tau that
    the Q statistic gives, as in Nagashima, Noma and Furukawa (2019).
    """
    freedom = len(estimates) - 1
    quantiles = special.chdtri(freedom, (np.arange(QUANTILES) + 0.5) / QUANTILES)
    between = _variances_with_q(np.append(freedom, quantiles), estimates, variances)
    weights = 1 / (variances + between[:, None])
    means = weights @ estimates / weights.sum(1)
    of_mean = 1 / weights.sum(1)
    return RandomEffects(
        float(means[0]),
        float(between[0] ** 0.5),
        _mixture_interval(means[1:], of_mean[1:]),
        _mixture_interval(means[1:], of_mean[1:] + between[1:]),
    )


def _variances_with_q(targets: np.ndarray, estimates: np.ndarray, variances: np.ndarray) -> np.ndarray:
    """Return the between-strata variance at which Cochran's Q equals each target, or 0 if Q is below it."""
    low = np.zeros(len(targets))
    # Q is at most the sum of squares divided by the variance.
    high = ((estimates - estimates.mean()) ** 2).sum() / targets
    for _ in range(BISECTIONS):
        middle = (low + high) / 2
        weights = 1 / (variances + middle[:, None])
        means = weights @ estimates / weights.sum(1)
        is_too_small = (weights * (estimates - means[:, None]) ** 2).sum(1) > targets
        low = np.where(is_too_small, middle, low)
        high = np.where(is_too_small, high, middle)
    return low


def _mixture_interval(means: np.ndarray, variances: np.ndarray) -> tuple[float, float]:
    """Return the central 95% interval of an equal mixture of normal distributions."""
    deviations = np.sqrt(variances)
    bracket = (means - 3 * deviations).min(), (means + 3 * deviations).max()

    def quantile(level: float) -> float:
        return float(brentq(lambda x: special.ndtr((x - means) / deviations).mean() - level, *bracket))

    return quantile(ALPHA / 2), quantile(1 - ALPHA / 2)
