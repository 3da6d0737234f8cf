"""Post-processes a fixed score by each row's probability of being in each group, given its other columns."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import least_squares
from scipy.special import expit

from auditfolio.experiments.analyses.alternatives.aims import Aim
from auditfolio.experiments.data.dataset import Rows
from auditfolio.experiments.models.fast.scorer import Scorer
from auditfolio.specs.analyses.alternatives import Rate

# The width over which a decision is smoothed, in standard deviations of the score, so that it has a slope.
SMOOTHING = 0.05
# A ridge penalty on the multipliers. A group that the other columns hardly predict could be moved only at
# great cost.
RIDGE = 0.02


@dataclass(frozen=True)
class Corrected:
    """The scorer p − Σ λ q(x) / π, which is optimal under a fairness limit (Menon and Williamson, 2018).

    `base` gives p, `guesses` give each group's probability q, and π is the group's share.
    """

    base: Scorer
    guesses: tuple[Scorer, ...]
    rate: Rate
    # λ / π for each group, and last for all rows, so that the rate over all rows can stay as it is.
    multipliers: np.ndarray

    def __call__(self, x: np.ndarray) -> np.ndarray:
        return self.of(self.base(x), np.array([guess(x) for guess in self.guesses]))

    def of(self, probabilities: np.ndarray, memberships: np.ndarray) -> np.ndarray:
        """Return the corrected scores. `memberships` has shape (groups, rows)."""
        return np.asarray(probabilities - self.multipliers @ terms(self.rate, probabilities, memberships))


def terms(rate: Rate, probabilities: np.ndarray, memberships: np.ndarray) -> np.ndarray:
    """Return each row's probability of being in the rate's denominator, for each group and then overall.

    The shape is (groups + 1, rows).
    """
    at_risk = {
        "selection_rate": 1,
        "true_positive_rate": probabilities,
        "false_positive_rate": 1 - probabilities,
    }[rate]
    return np.vstack([memberships, np.ones(len(probabilities))]) * at_risk


def multipliers(
    aim: Aim,
    rows: Rows,
    probabilities: np.ndarray,
    memberships: np.ndarray,
    selection_rate: float,
    deviations: np.ndarray,
) -> np.ndarray:
    """Return the multipliers that put the groups' rates at `deviations` from their mean.

    They are found by least squares on smoothed decisions, keeping the overall `selection_rate`. `memberships`
    has shape (groups, rows), and the result (groups + 1,).
    """
    spread = probabilities.std() or 1.0
    weights = rows.design.relative / len(rows)
    parts = terms(aim.rate, probabilities, memberships)
    means = parts @ weights
    # Each group's term against that of all rows, on the scale of the score.
    contrasts = np.column_stack([np.diag(1 / means[:-1]), np.full(len(aim.groups), -1 / means[-1])])
    contrasts *= spread / np.maximum((contrasts @ parts).std(1), 1e-9)[:, None]
    moves = np.vstack([contrasts @ parts, np.full(len(rows), spread)])
    within = aim.members(rows) * weights
    sizes = within.sum(1)
    # A linear map from decisions to each group's deviation from the mean rate, weighted by the root of its
    # size. The last row gives the overall selection rate.
    to_rates = (within / sizes[:, None] - within.sum(0) / sizes.sum()) * np.sqrt(sizes)[:, None]
    to_rates = np.vstack([to_rates, 10 * weights])
    targets = np.append(deviations * np.sqrt(sizes), 10 * selection_rate)
    ridge = RIDGE * np.sqrt(sizes.min()) * np.eye(len(moves))[:-1]

    def decisions(point: np.ndarray) -> np.ndarray:
        return expit((probabilities - point @ moves) / (SMOOTHING * spread))

    def residuals(point: np.ndarray) -> np.ndarray:
        return np.append(to_rates @ decisions(point) - targets, ridge @ point)

    def jacobian(point: np.ndarray) -> np.ndarray:
        soft = decisions(point)
        return np.vstack([to_rates * (soft * (soft - 1) / (SMOOTHING * spread)) @ moves.T, ridge])

    start = np.append(np.zeros(len(sizes)), rows.design.quantile(probabilities, 1 - selection_rate) / spread)
    return np.asarray(least_squares(residuals, start, jacobian, ftol=1e-4, max_nfev=25).x[:-1] @ contrasts)
