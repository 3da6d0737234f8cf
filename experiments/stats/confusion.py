"""The rates of a confusion matrix: which rows each counts, and among which."""

from typing import NamedTuple

import numpy as np

from auditfolio.experiments.data.design import Design
from auditfolio.experiments.stats import intervals
from auditfolio.experiments.stats.intervals import Estimate


class Fraction(NamedTuple):
    """A rate as two masks over the same rows: its `hits`, and the rows `among` which they are counted."""

    hits: np.ndarray
    among: np.ndarray

    def estimate(self, design: Design) -> Estimate:
        """Return the rate with its interval. Its value is NaN if no row is `among`."""
        return intervals.rate(self.hits[self.among], design[self.among])


def confusion_rates(y: np.ndarray, flagged: np.ndarray) -> dict[str, Fraction]:
    """Return PPV, sensitivity, the false positive rate, specificity and NPV, by their metrics' names.

    `y` and `flagged` are masks of the positive outcomes and the positive decisions.
    """
    return {
        "precision": Fraction(y, flagged),
        "true_positive_rate": Fraction(flagged, y),
        "false_positive_rate": Fraction(flagged, ~y),
        "specificity": Fraction(~flagged, ~y),
        "npv": Fraction(~y, ~flagged),
    }
