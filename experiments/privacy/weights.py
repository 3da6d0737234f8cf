"""The weights that a ledger must know of.

A rate is a weighted sum, and its n a plain one. Where many rows share a weight, the two can cancel but for a
few people, so both are entered.
"""

from collections.abc import Iterable

import numpy as np

from auditfolio.privacy_limits import MIN_PEOPLE

# Each weight splits the ledger's cells, so more than this are not entered as they are.
FEW_WEIGHTS = 100
# Of the weights that no group mostly shares, it matters only that they differ. So few stand in for them all.
STAND_INS = 8


def entered_weights(weights: np.ndarray | None, groups: Iterable[np.ndarray]) -> np.ndarray | None:
    """Return the row weights to enter in the ledger, or None if none need be.

    Up to FEW_WEIGHTS distinct weights are returned unchanged. Of more, those that at least half of a group
    and MIN_PEOPLE of its rows share are kept, and the rest are replaced by a few stand-ins. None is for no
    weights, or for many of which none is so shared. `groups` holds each group's row indices.
    """
    if weights is None:
        return None
    distinct, codes = np.unique(weights, return_inverse=True)
    if len(distinct) <= FEW_WEIGHTS:
        return weights
    shared = np.zeros(len(distinct), bool)
    for members in groups:
        present, counts = np.unique(codes[members], return_counts=True)
        shared[present[counts >= max(MIN_PEOPLE, len(members) / 2)]] = True
    if not shared.any():
        return None
    rest = distinct[~shared]
    distinct[~shared] = np.resize(rest[:: 1 + len(rest) // STAND_INS], len(rest))
    return np.asarray(distinct[codes])
