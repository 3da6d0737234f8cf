"""A group's mean in a regression, with a t interval at any level."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from auditfolio.experiments.data.design import Design
from auditfolio.experiments.stats import intervals
from auditfolio.experiments.stats.intervals import Estimate


@dataclass(frozen=True)
class Mean:
    """A weighted mean over `n` rows. It is the counterpart of `intervals.Rate`."""

    value: float
    n: int
    # The standard error.
    error: float
    # The effective number of people, which sets the degrees of freedom.
    people: float

    @classmethod
    def of(cls, values: np.ndarray, design: Design, min_variance: float = 0) -> "Mean":
        """Return the mean of `values` (NaN if empty), taking their variance to be at least `min_variance`.

        Without that floor, a small group that happened to miss a long tail would seem both low and precise.
        """
        if not len(values):
            return cls(np.nan, 0, np.nan, 0)
        error, people = intervals.standard_error(values, design)
        min_error = (min_variance / design.effective_people) ** 0.5
        return cls(float(design.mean(values)), len(values), max(error, min_error), people)

    def estimate(self, alpha: float = intervals.ALPHA) -> Estimate:
        """Return the mean with its t interval at confidence 1 - `alpha`."""
        margin = float(special.stdtrit(max(self.people - 1, 1), 1 - alpha / 2) * self.error)
        return Estimate(self.value, self.value - margin, self.value + margin, self.n)
