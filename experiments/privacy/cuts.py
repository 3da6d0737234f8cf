"""The one list of score cuts from which every curve and every set of bands is drawn."""

import numpy as np

from auditfolio.experiments.privacy.accounts import Accounts, Release
from auditfolio.experiments.stats.calibration import band_starts, score_bands

# The finest grid, which is that of the ROC curve.
CURVE_POINTS = 60


class Cuts:
    """The scores above which the sum of outcomes over `release` is published. A cut is the lowest score of
    the band that it starts. Two grids of their own would have cuts a few rows apart."""

    def __init__(self, scores: np.ndarray, threshold: float, grids: tuple[int, ...]) -> None:
        self._scores, self._sorted = scores, np.sort(scores)
        # The model's own cut can stand in for one that is refused for lying close to it.
        own = self._sorted[self._sorted >= threshold][:1]
        starts = [band_starts(self._sorted, most) for most in (*grids, CURVE_POINTS)]
        self.candidates = np.setdiff1d(np.concatenate([own, *starts]), self._sorted[:1])
        self._admitted: set[float] = set()
        self._refused: set[float] = set()

    def offer(self, most: int, accounts: Accounts, release: Release) -> None:
        """Offers the cuts for so many bands. For one that is refused, a neighbour may stand in."""
        for wanted in band_starts(self._sorted, most):
            apart = np.abs(self._below(self.candidates) - self._below(wanted))
            near = np.argsort(apart, kind="stable")[: (apart < len(self._scores) / most / 2).sum()]
            for cut in self.candidates[near]:
                if self._admit(cut, accounts, release):
                    break

    def bands(self, most: int) -> np.ndarray:
        """Each row's band, from the lowest scores, by the admitted cuts. Where those are too many, by the
        nearest to the cuts of equal bands."""
        cuts = np.array(sorted(self._admitted))
        if len(cuts) >= max(most, 1):
            apart = np.abs(self._below(cuts) - self._below(band_starts(self._sorted, most))[:, None])
            cuts = cuts[np.unique(apart.argmin(1))]
        return np.searchsorted(cuts, self._scores, "right")

    def _admit(self, cut: float, accounts: Accounts, release: Release) -> bool:
        if cut not in self._admitted | self._refused:
            # Up to the next cut: that tells the same as all above, and keeps the ledger sparse.
            end = min((other for other in self._admitted if other > cut), default=np.inf)
            admitted = accounts.offer(release, [(self._scores >= cut) & (self._scores < end)])
            (self._admitted if admitted else self._refused).add(cut)
        return cut in self._admitted

    def _below(self, cuts: np.ndarray) -> np.ndarray:
        return np.searchsorted(self._sorted, cuts)


class ExactCuts(Cuts):
    """Cuts for exact figures, which may lie at any score."""

    def offer(self, most: int, accounts: Accounts, release: Release) -> None:
        pass

    def bands(self, most: int) -> np.ndarray:
        """Each row's band. If as many bands as rows are asked for, each distinct score is a band."""
        if most >= len(self._scores):
            return np.unique(self._scores, return_inverse=True)[1]
        return score_bands(self._scores, most)
