"""Means over pairs of rows, in which one row is changed with values from a donor row."""

import numpy as np
from scipy import special

from auditfolio.experiments.data.design import Design
from auditfolio.experiments.stats.intervals import ALPHA, Estimate


class Pairs:
    """The pairing of changed rows with donors, for intervals that allow for a person in both roles.

    `design` covers the changed rows. `donors` gives each donor's person, with shape (draws, rows). Any two
    pairs that share a person are dependent, so the variance is the dyadic one of Aronow, Samii and Assenova
    (2015). With weights, donors must be drawn in proportion to them.
    """

    def __init__(self, design: Design, donors: np.ndarray) -> None:
        """Pair the changed rows in `design` with `donors`, which holds people and has shape (draws, rows)."""
        self._design = design
        changed = design.people
        people, codes = np.unique(np.vstack([changed, donors]), return_inverse=True)
        codes = codes.reshape(-1, len(changed))
        self._count = len(people)
        self._changed = codes[0]
        self._donors = codes[1:]
        pair_codes = np.minimum(codes[0], codes[1:]) * len(people) + np.maximum(codes[0], codes[1:])
        self._pair_ids = np.unique(pair_codes, return_inverse=True)[1].reshape(pair_codes.shape)

    def mean(self, values: np.ndarray, among: np.ndarray | slice = slice(None)) -> Estimate:
        """Return the mean of `values` (draws, rows) over the changed rows `among`, with a t interval.

        The mean is weighted, and its `n` counts those rows, not the pairs.
        """
        values = values[:, among]
        changed = self._changed[among]
        donors = self._donors[:, among]
        design = self._design[among]
        value = float(design.mean(values.mean(0)))
        residuals = (values - value) * design.relative
        donor_residuals = (residuals * (donors != changed)).ravel()
        as_changed = np.bincount(changed, residuals.sum(0), self._count)
        by_person = ((as_changed + np.bincount(donors.ravel(), donor_residuals, self._count)) ** 2).sum()
        # Each pair was counted under both its people. Apart from noise, that is at most half of the sum.
        double_counted = min(
            (np.bincount(self._pair_ids[:, among].ravel(), donor_residuals) ** 2).sum(), by_person / 2
        )
        degrees_of_freedom = max(design.effective_people - 1, 1)
        error = (
            np.sqrt((by_person - double_counted) * (degrees_of_freedom + 1) / degrees_of_freedom)
            / values.size
        )
        margin = float(special.stdtrit(degrees_of_freedom, 1 - ALPHA / 2) * error)
        return Estimate(value, value - margin, value + margin, len(changed))
