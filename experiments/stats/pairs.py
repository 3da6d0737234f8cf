"""Means over pairs of rows, where one row is changed and the other lends it values."""

import numpy as np
from scipy import special

from auditfolio.experiments.data.design import Design
from auditfolio.experiments.stats.intervals import ALPHA, Estimate


class Pairs:
    """`design` is of the changed rows, and each line of `lenders` gives a lender's person for every row.

    A person sways a mean in both roles, so any two pairs that share a person are dependent. The variance is
    the dyadic one of Aronow, Samii and Assenova (2015). Under weights, lenders are to be drawn as often as
    they weigh.
    """

    def __init__(self, design: Design, lenders: np.ndarray) -> None:
        self._design, changed = design, design.people
        people, codes = np.unique(np.vstack([changed, lenders]), return_inverse=True)
        codes = codes.reshape(-1, len(changed))
        self._count, self._changed, self._lenders = len(people), codes[0], codes[1:]
        ends = np.minimum(codes[0], codes[1:]) * len(people) + np.maximum(codes[0], codes[1:])
        self._couples = np.unique(ends, return_inverse=True)[1].reshape(ends.shape)

    def mean(self, values: np.ndarray, among: np.ndarray | slice = slice(None)) -> Estimate:
        """Of `values`, which is shaped like the lenders, over the changed rows `among`."""
        values, changed, lenders = values[:, among], self._changed[among], self._lenders[:, among]
        design = self._design[among]
        value = float(design.mean(values.mean(0)))
        residuals = (values - value) * design.relative
        lent = (residuals * (lenders != changed)).ravel()
        as_changed = np.bincount(changed, residuals.sum(0), self._count)
        by_person = ((as_changed + np.bincount(lenders.ravel(), lent, self._count)) ** 2).sum()
        # Each couple was counted under both its people. At most half of the sum can be that, but for chance.
        twice = min((np.bincount(self._couples[:, among].ravel(), lent) ** 2).sum(), by_person / 2)
        freedom = max(design.effective_people - 1, 1)
        error = np.sqrt((by_person - twice) * (freedom + 1) / freedom) / values.size
        margin = float(special.stdtrit(freedom, 1 - ALPHA / 2) * error)
        return Estimate(value, value - margin, value + margin, len(changed))
