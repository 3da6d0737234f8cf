"""The calibration slope and intercept: logistic regressions of the outcome on the predicted log-odds."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, logit

from auditfolio.experiments.data.design import Design
from auditfolio.experiments.stats import intervals
from auditfolio.findings import Finding
from auditfolio.specs.calibration import CALIBRATION_MARGINS, DECILES
from auditfolio.specs.spec import MIN_ROWS, NOT_APPLICABLE
from auditfolio.verdicts import VerdictName

# Probabilities are clipped to this distance from 0 and 1, where the log-odds are infinite.
MIN_PROBABILITY = 1e-6
# Probabilities are far off if their expected calibration error reaches the first, or else the second as a
# share of the rarer outcome's rate.
LARGE_ERROR = 0.05
LARGE_RELATIVE_ERROR = 0.25


def log_odds_of(probabilities: np.ndarray) -> np.ndarray:
    """Return the log-odds, which are finite even for a probability of 0 or 1."""
    return np.asarray(logit(probabilities.clip(MIN_PROBABILITY, 1 - MIN_PROBABILITY)))


def intercept(y: np.ndarray, log_odds: np.ndarray, design: Design) -> Finding:
    """Return the calibration intercept, with the slope fixed at 1. `y` must hold both outcomes."""
    return _coefficient(y, np.ones((len(y), 1)), log_odds, design).finding("calibration_intercept")


def is_beyond_margin(finding: Finding, widening: float = 1) -> bool:
    """Whether the whole interval of a slope or intercept lies beyond its margin, once widened by a factor."""
    if finding.value is None:
        return False
    lowest, highest = CALIBRATION_MARGINS[finding.metric]
    low, high = (finding.value + widening * (end - finding.value) for end in finding.interval)
    return high < lowest or low > highest


def is_far_off(y: np.ndarray, probabilities: np.ndarray, design: Design) -> bool:
    """Whether the expected calibration error over the deciles is large, on enough rows to tell.

    The slope alone would not do, since a few probabilities of nearly 0 or 1 can move it a long way.
    """
    if len(y) < MIN_ROWS:
        return False
    decile = np.searchsorted(np.quantile(probabilities, np.arange(1, DECILES) / DECILES), probabilities)
    error = np.abs(np.bincount(decile, design.relative * (y - probabilities))).sum() / design.relative.sum()
    rate = design.mean(y)
    return bool(error >= min(LARGE_ERROR, LARGE_RELATIVE_ERROR * min(rate, 1 - rate)))


def slope(y: np.ndarray, log_odds: np.ndarray, design: Design) -> Finding:
    """Return the calibration slope, which is not applicable if the scores are constant or separate `y`."""
    if log_odds[y].min() >= log_odds[~y].max() or log_odds[~y].min() >= log_odds[y].max():
        why = "The probabilities are constant or separate the outcomes fully, so they have no slope."
        return Finding(metric="calibration_slope", verdict=NOT_APPLICABLE.name, text=why)
    terms = np.column_stack([np.ones(len(y)), log_odds - design.mean(log_odds)])
    return _coefficient(y, terms, np.zeros(len(y)), design).finding("calibration_slope")


def _coefficient(y: np.ndarray, terms: np.ndarray, offset: np.ndarray, design: Design) -> intervals.Estimate:
    """Fit a logistic regression with an offset, and return its last coefficient with a sandwich interval.

    `terms` has shape (rows, terms). scikit-learn is not used because it takes no offset.
    """
    scales = np.sqrt(design.mean(terms.T**2))
    terms = terms / scales
    weights = design.relative / len(y)

    def loss_and_gradient(coefficients: np.ndarray) -> tuple[float, np.ndarray]:
        margin = offset + terms @ coefficients
        return weights @ (np.logaddexp(0, margin) - y * margin), (weights * (expit(margin) - y)) @ terms

    def hessian(coefficients: np.ndarray) -> np.ndarray:
        probabilities = expit(offset + terms @ coefficients)
        return np.asarray((terms.T * weights * probabilities * (1 - probabilities)) @ terms)

    start = np.zeros(len(scales))
    best = minimize(loss_and_gradient, start, method="trust-exact", jac=True, hess=hessian, tol=1e-9).x
    influence = (y - expit(offset + terms @ best)) * (terms @ np.linalg.pinv(hessian(best))[-1])
    return intervals.from_influence(best[-1] / scales[-1], influence / scales[-1], design)


def verdict(finding: Finding, has_large_error: bool, widening: float = 1) -> VerdictName | None:
    """Return the verdict on a slope or an intercept, which is None if its interval lies within its margins.

    It is `miscalibrated` if the model `has_large_error` (see `is_far_off`), and the interval lies wholly
    beyond a margin even after `widening` by that factor. Anything else is `inconclusive`.
    """
    if has_large_error and is_beyond_margin(finding, widening):
        return "miscalibrated"
    lowest, highest = CALIBRATION_MARGINS[finding.metric]
    low, high = finding.interval
    return None if lowest <= low and high <= highest else "inconclusive"
