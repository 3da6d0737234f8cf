"""The one set of score cut points from which every curve and every set of score bands is drawn."""

import numpy as np

from auditfolio.experiments.privacy.accounts import Accounts, Release
from auditfolio.experiments.stats.calibration import band_starts, score_bands

# The finest grid, which is that of the ROC curve.
CURVE_POINTS = 60


class Cuts:
    """The cut points above which the sum of outcomes may be published.

    A cut is the lowest score of the band that it starts. All grids share these cuts, since separate ones
    would lie a few rows apart and reveal those rows. `grids` lists the numbers of bands that will be offered.
    """

    def __init__(self, scores: np.ndarray, threshold: float, grids: tuple[int, ...]) -> None:
        """List the `candidates`: the cuts of each grid and of CURVE_POINTS bands, and the threshold's own.

        The lowest score is never a candidate. No cut is admitted until it is offered.
        """
        self._scores = scores
        self._sorted = np.sort(scores)
        # The model's own cut can stand in for one that is refused for lying close to it.
        threshold_cut = self._sorted[self._sorted >= threshold][:1]
        starts = [band_starts(self._sorted, max_bands) for max_bands in (*grids, CURVE_POINTS)]
        self.candidates = np.setdiff1d(np.concatenate([threshold_cut, *starts]), self._sorted[:1])
        self._admitted: set[float] = set()
        self._refused: set[float] = set()

    def offer(self, max_bands: int, accounts: Accounts, release: Release) -> None:
        """Offer the ledger the cuts for `max_bands` equal bands, and remember those that it admits.

        Their sums are entered in `accounts`. For a refused cut, the nearest candidates within half a band are
        tried. If all are refused, it is skipped.
        """
        for wanted in band_starts(self._sorted, max_bands):
            rows_apart = np.abs(self._rows_below(self.candidates) - self._rows_below(wanted))
            half_band = len(self._scores) / max_bands / 2
            near = np.argsort(rows_apart, kind="stable")[: (rows_apart < half_band).sum()]
            for cut in self.candidates[near]:
                if self._admit(cut, accounts, release):
                    break

    def bands(self, max_bands: int) -> np.ndarray:
        """Return each row's band, numbered from the lowest scores, for at most `max_bands` bands.

        It uses the admitted cuts or, if there are too many, those nearest to the cuts of equal bands. A score
        that equals a cut is in the band above it. With no admitted cut, every row is in band 0.
        """
        cuts = np.array(sorted(self._admitted))
        if len(cuts) >= max(max_bands, 1):
            rows_apart = np.abs(
                self._rows_below(cuts) - self._rows_below(band_starts(self._sorted, max_bands))[:, None]
            )
            cuts = cuts[np.unique(rows_apart.argmin(1))]
        return np.searchsorted(cuts, self._scores, "right")

    def _admit(self, cut: float, accounts: Accounts, release: Release) -> bool:
        """Whether a cut is admitted. Only the first call offers it to the ledger, and a refusal is final."""
        if cut not in self._admitted | self._refused:
            # The sum up to the next cut reveals as much as that of all above, and keeps the ledger sparse.
            end = min((other for other in self._admitted if other > cut), default=np.inf)
            admitted = accounts.offer(release, [(self._scores >= cut) & (self._scores < end)])
            if admitted:
                self._admitted.add(cut)
            else:
                self._refused.add(cut)
        return cut in self._admitted

    def _rows_below(self, cuts: np.ndarray) -> np.ndarray:
        """Return the number of rows that score below each cut."""
        return np.searchsorted(self._sorted, cuts)


class ExactCuts(Cuts):
    """Cuts for exact figures, which may lie at any score."""

    def offer(self, max_bands: int, accounts: Accounts, release: Release) -> None:
        pass

    def bands(self, max_bands: int) -> np.ndarray:
        """Return each row's band, of at most `max_bands` about equal ones.

        If `max_bands` is at least the number of rows, each distinct score is a band.
        """
        if max_bands >= len(self._scores):
            return np.unique(self._scores, return_inverse=True)[1]
        return score_bands(self._scores, max_bands)
