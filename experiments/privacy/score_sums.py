"""Offer the ledger the AUC, Brier score and calibration slope: sums of outcomes weighted by the scores."""

import numpy as np
import scipy

from auditfolio.experiments.privacy.accounts import Accounts, Release

# They can complete the equations of the curves only where the scores take few values, each shared by several
# rows. Otherwise their weights differ all over the table, and they need no entry in a ledger.
FEW_SCORES = 100
MIN_ROWS_PER_SCORE = 4
# With the total they make three equations, which give the count of positives at each of three scores.
SOLVABLE_SCORES = 3
# Where groups' scores hardly overlap, the AUC of a whole less those of its parts leaves only the people in
# the overlap. So the AUCs of groups are always offered, up to this many rows: each row becomes a cell.
MAX_RANKED = 2000


def offer_auc(accounts: Accounts, release: Release, scores: np.ndarray, y: np.ndarray) -> bool:
    """Offer the AUC over all rows, a sum of the positives' ranks, and return whether it may be published.

    It is entered only if the scores take few values. Otherwise it is allowed unless the release is small.
    """
    if _has_few_values(scores[release.rows]):
        return _offer(accounts, release, _relative_ranks(scores[release.rows]), y)
    return not accounts.is_small(release)


def offer_group_auc(accounts: Accounts, release: Release, scores: np.ndarray, y: np.ndarray) -> bool:
    """Offer one group's AUC, and return whether it may be published beside those of other groups.

    With over MAX_RANKED rows and many distinct scores, it is allowed without being entered. Otherwise the
    accounts' cells are refined, even after a refusal.
    """
    rows = release.rows
    if len(rows) <= MAX_RANKED or _has_few_values(scores[rows]):
        return _offer(accounts, release, _relative_ranks(scores[rows]), y)
    return True


def offer_score_sum(accounts: Accounts, release: Release, scores: np.ndarray, y: np.ndarray) -> bool:
    """Offer the sum of the positives' scores, as in the Brier score; return whether it may be published.

    Unless the scores take few values, it is allowed without being entered.
    """
    return not _has_few_values(scores[release.rows]) or _offer(accounts, release, scores[release.rows], y)


def _relative_ranks(scores: np.ndarray) -> np.ndarray:
    """Return each score's rank divided by their number. Ties get their mean rank."""
    return np.asarray(scipy.stats.rankdata(scores) / len(scores))


def _has_few_values(scores: np.ndarray) -> bool:
    """Whether the scores take so few distinct values that a sum weighted by them could reveal counts."""
    return len(np.unique(scores)) <= max(SOLVABLE_SCORES, min(FEW_SCORES, len(scores) // MIN_ROWS_PER_SCORE))


def _offer(accounts: Accounts, release: Release, weights: np.ndarray, y: np.ndarray) -> bool:
    """Offer the sum of outcomes times `weights`, and return whether it was admitted.

    `weights` has an entry for each row of the release. With at most SOLVABLE_SCORES distinct weights, the
    sums of decisions by outcome are offered too. The accounts' cells are refined even after a refusal. `y` is
    a boolean mask over all held-out rows.
    """
    coefficients = np.zeros(len(y))
    coefficients[release.rows] = weights
    accounts.distinguish(y, coefficients)
    decisions = [y, ~y] if len(np.unique(weights)) <= SOLVABLE_SCORES else []
    return accounts.offer(release, [coefficients], decisions)
