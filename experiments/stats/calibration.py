"""Bin scores into quantile bands, and calibrate them into probabilities."""

import numpy as np
from scipy.optimize import isotonic_regression

from auditfolio.experiments.data.dataset import Rows
from auditfolio.privacy_limits import MIN_PEOPLE


def score_bands(scores: np.ndarray, most: int) -> np.ndarray:
    """Return each score's band, of at most `most` bands of about equal size, numbered from the lowest.

    No band splits a tie, and no cut leaves fewer than MIN_PEOPLE rows in one. A published sum of outcomes
    must take its bands from `Disclosure.bands` instead.
    """
    return np.searchsorted(band_starts(scores, most), scores, "right")


def band_starts(scores: np.ndarray, most: int) -> np.ndarray:
    """Return the lowest score of each of the `score_bands` but the first; empty if there is only one band.

    They are in ascending order. There are at most `most` bands, and no cut leaves fewer than MIN_PEOPLE rows
    in one.
    """
    distinct, counts = np.unique(scores, return_counts=True)
    below = np.cumsum(counts) - counts
    wanted = np.arange(1, most) * len(scores) / max(most, 1)
    nearest = np.round(np.interp(wanted, below, np.arange(len(distinct)))).astype(int)
    starts = [0]
    for start in nearest:
        if min(below[start] - below[starts[-1]], len(scores) - below[start]) >= MIN_PEOPLE:
            starts.append(start)
    return distinct[starts[1:]]


def expected_outcomes(scores: np.ndarray, are_probabilities: bool, rows: Rows) -> np.ndarray:
    """Return the scores as probabilities: unchanged if `are_probabilities`, or else by isotonic regression.

    `scores` has an entry for each of `rows`. The regression is weighted, and fitted on the labelled rows.
    """
    if are_probabilities:
        return scores
    labelled = rows.labelled
    distinct, codes = np.unique(scores[labelled], return_inverse=True)
    weights = rows.outcome_design[labelled].relative
    sizes = np.bincount(codes, weights)
    sums = np.bincount(codes, weights * rows.y[labelled])
    return np.interp(scores, distinct, isotonic_regression(sums / sizes, weights=sizes).x)
