"""Correct a frozen score by how likely a row is to be in each group, as its other columns tell."""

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
# A group that the other columns hardly tell could be moved only at great cost. This holds its multiplier
# back.
RIDGE = 0.02


@dataclass(frozen=True)
class Corrected:
    """p − Σ λ q(x) / π, the best rule under a limit on the gaps (Menon and Williamson 2018)."""

    base: Scorer
    guesses: tuple[Scorer, ...]
    rate: Rate
    # λ / π for each group, and last for all rows, so that the rate over all rows can stay as it is.
    multipliers: np.ndarray

    def __call__(self, x: np.ndarray) -> np.ndarray:
        return self.of(self.base(x), np.array([guess(x) for guess in self.guesses]))

    def of(self, chances: np.ndarray, guessed: np.ndarray) -> np.ndarray:
        return np.asarray(chances - self.multipliers @ terms(self.rate, chances, guessed))


def terms(rate: Rate, chances: np.ndarray, guessed: np.ndarray) -> np.ndarray:
    """For each group and then for all rows, a row's chance of being one that the rate is among."""
    at_risk = {"selection_rate": 1, "true_positive_rate": chances, "false_positive_rate": 1 - chances}[rate]
    return np.vstack([guessed, np.ones(len(chances))]) * at_risk


def multipliers(
    aim: Aim, rows: Rows, chances: np.ndarray, guessed: np.ndarray, flagged: float, left: np.ndarray
) -> np.ndarray:
    """Those with which the groups' rates lie `left` from their mean, and the share `flagged` is flagged."""
    spread, weights = chances.std() or 1.0, rows.design.relative / len(rows)
    parts = terms(aim.rate, chances, guessed)
    means = parts @ weights
    # Each group's term against that of all rows, on the scale of the score.
    contrasts = np.column_stack([np.diag(1 / means[:-1]), np.full(len(aim.groups), -1 / means[-1])])
    contrasts *= spread / np.maximum((contrasts @ parts).std(1), 1e-9)[:, None]
    moves = np.vstack([contrasts @ parts, np.full(len(rows), spread)])
    within = aim.members(rows) * weights
    sizes = within.sum(1)
    # From decisions to each group's rate less their mean, by the root of its size; and to the share flagged.
    errors = (within / sizes[:, None] - within.sum(0) / sizes.sum()) * np.sqrt(sizes)[:, None]
    errors, wanted = np.vstack([errors, 10 * weights]), np.append(left * np.sqrt(sizes), 10 * flagged)
    ridge = RIDGE * np.sqrt(sizes.min()) * np.eye(len(moves))[:-1]

    def decisions(point: np.ndarray) -> np.ndarray:
        return expit((chances - point @ moves) / (SMOOTHING * spread))

    def residuals(point: np.ndarray) -> np.ndarray:
        return np.append(errors @ decisions(point) - wanted, ridge @ point)

    def slopes(point: np.ndarray) -> np.ndarray:
        soft = decisions(point)
        return np.vstack([errors * (soft * (soft - 1) / (SMOOTHING * spread)) @ moves.T, ridge])

    start = np.append(np.zeros(len(sizes)), rows.design.quantile(chances, 1 - flagged) / spread)
    return np.asarray(least_squares(residuals, start, slopes, ftol=1e-4, max_nfev=25).x[:-1] @ contrasts)
