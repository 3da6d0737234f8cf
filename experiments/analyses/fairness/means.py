"""A group's mean of an amount, with an interval at any level."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from auditfolio.experiments.data.design import Design
from auditfolio.experiments.stats import intervals
from auditfolio.experiments.stats.intervals import Estimate


@dataclass(frozen=True)
class Mean:
    value: float
    n: int
    error: float
    # Their effective number.
    people: float

    @classmethod
    def of(cls, values: np.ndarray, design: Design, least_variance: float = 0) -> "Mean":
        """Of a skewed amount, a group that missed the long tail by chance seems both low and steady. So a
        verdict takes it to vary at least as much as all rows do."""
        if not len(values):
            return cls(np.nan, 0, np.nan, 0)
        error, people = intervals.standard_error(values, design)
        least = (least_variance / design.effective_people) ** 0.5
        return cls(float(design.mean(values)), len(values), max(error, least), people)

    def estimate(self, alpha: float = intervals.ALPHA) -> Estimate:
        margin = float(special.stdtrit(max(self.people - 1, 1), 1 - alpha / 2) * self.error)
        return Estimate(self.value, self.value - margin, self.value + margin, self.n)
