"""Calibrate a model's raw scores by a straight line, which adds no steps as isotonic regression would."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax
from sklearn.linear_model import LinearRegression

from auditfolio.experiments.stats.logistic import logistic

# An L2 penalty, which keeps the slope finite where the scores separate the outcomes perfectly.
PENALTY = 0.01


def standardised(scores: np.ndarray) -> tuple[np.ndarray, float, float]:
    """Return the z-scores, the mean, and the standard deviation, which is 1 for constant scores."""
    centre = scores.mean()
    spread = scores.std() or 1.0
    return (scores - centre) / spread, centre, spread


def platt_scaling(scores: np.ndarray, y: np.ndarray, weights: np.ndarray) -> tuple[float, float]:
    """Return the slope and intercept that turn standardised scores into log-odds of `y` (Platt, 1999).

    A slight L2 penalty keeps the slope finite. It is negative if the scores run against `y`.
    """
    line = logistic(scores[:, None], y, penalty=PENALTY, weights=weights)
    return line.coef_.item(), line.intercept_.item()


def least_squares_scaling(scores: np.ndarray, y: np.ndarray, weights: np.ndarray) -> tuple[float, float]:
    """Return the slope and intercept of the weighted least-squares line from the scores to `y`."""
    line = LinearRegression().fit(scores[:, None], y, weights)
    return line.coef_.item(), line.intercept_.item()


def temperature_scaling(
    logits: np.ndarray, y: np.ndarray, weights: np.ndarray
) -> tuple[float, tuple[float, ...]]:
    """Return the positive slope, and an offset for each class, that calibrate a softmax (Guo et al., 2017).

    `logits` has shape (rows, classes), and `y` holds class indices. The fit minimises the log loss, weighted
    by row. A small L2 penalty draws the slope towards 1 and the offsets towards 0.
    """
    truth = np.eye(logits.shape[1])[y.astype(int)]
    weights = weights[:, None]

    def loss_and_gradient(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        slope = np.exp(parameters[0])
        log_probabilities = log_softmax(slope * logits + parameters[1:], axis=1)
        log_loss = -(weights * truth * log_probabilities).sum()
        residuals = weights * (np.exp(log_probabilities) - truth)
        gradient = np.append(slope * (residuals * logits).sum(), residuals.sum(0))
        return log_loss + PENALTY * parameters @ parameters, gradient + 2 * PENALTY * parameters

    parameters = minimize(loss_and_gradient, np.zeros(1 + logits.shape[1]), jac=True, method="L-BFGS-B").x
    return float(np.exp(parameters[0])), tuple(parameters[1:].tolist())
