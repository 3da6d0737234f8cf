"""Scores in bands, and as chances."""

import numpy as np
from scipy.optimize import isotonic_regression

from auditfolio.experiments.data.dataset import Rows
from auditfolio.privacy_limits import MIN_PEOPLE


def score_bands(scores: np.ndarray, most: int) -> np.ndarray:
    """Bands of about equal size, numbered from the lowest scores. None splits a tie or is very small.

    A published sum of outcomes takes its bands from `Disclosure.bands`.
    """
    return np.searchsorted(band_starts(scores, most), scores, "right")


def band_starts(scores: np.ndarray, most: int) -> np.ndarray:
    """The lowest score of each band but the first."""
    distinct, counts = np.unique(scores, return_counts=True)
    below = np.cumsum(counts) - counts
    wanted = np.arange(1, most) * len(scores) / max(most, 1)
    nearest = np.round(np.interp(wanted, below, np.arange(len(distinct)))).astype(int)
    starts = [0]
    for start in nearest:
        if min(below[start] - below[starts[-1]], len(scores) - below[start]) >= MIN_PEOPLE:
            starts.append(start)
    return distinct[starts[1:]]


def expected_outcomes(scores: np.ndarray, are_chances: bool, rows: Rows) -> np.ndarray:
    """The scores as chances: themselves, or else the rising function of them that is closest to the
    outcomes."""
    if are_chances:
        return scores
    known = rows.labelled
    distinct, places = np.unique(scores[known], return_inverse=True)
    sizes, sums = (np.bincount(places, rows.design[known].relative * terms) for terms in (1, rows.y[known]))
    return np.interp(scores, distinct, isotonic_regression(sums / sizes, weights=sizes).x)
