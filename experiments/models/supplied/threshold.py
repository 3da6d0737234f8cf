"""Infer the threshold that a model's own decisions imply, or check one that is assumed."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from auditfolio.errors import UserError
from auditfolio.experiments.data.dataset import Dataset

# A threshold is not assumed if it makes a decision this many times rarer or commoner than its outcome.
MAX_RATE_RATIO = 3
ASSUMED_THRESHOLD = "It gives only scores, and the study sets no threshold, so 0.5 is assumed."


class Cut(NamedTuple):
    """A decision threshold, which is either inclusive or strict."""

    value: float
    # A score equal to the value is not enough.
    is_strict: bool = False

    @property
    def lowest(self) -> float:
        """The lowest score that is flagged."""
        return math.nextafter(self.value, math.inf) if self.is_strict else self.value


def implied_cut(scores: np.ndarray, decisions: np.ndarray, likely: Iterable[float]) -> Cut | None:
    """Return a threshold on `scores` that reproduces the boolean `decisions`, or None if there is none.

    It is the first of `likely` that fits. Otherwise it is the middle of the gap between the two sides,
    rounded to the fewest decimals that fit, and at least one. It is strict only if the inclusive cut at that
    value does not fit. Higher scores must be the positive ones.
    """
    highest_negative = scores[~decisions].max(initial=-math.inf)
    lowest_positive = scores[decisions].min(initial=math.inf)
    if highest_negative >= lowest_positive:
        return None
    low = min(scores.min(), 0)
    high = max(scores.max(), 1)
    middle = (max(highest_negative, low) + min(lowest_positive, high)) / 2
    for value in (*likely, *(round(middle, decimals) for decimals in range(1, 18))):
        for cut in (Cut(float(value)), Cut(float(value), True)):
            if highest_negative < cut.lowest <= lowest_positive:
                return cut
    return Cut(float(lowest_positive))


def check_assumed_threshold(probabilities: np.ndarray, dataset: Dataset) -> None:
    """Raise UserError if a cut at 0.5 flags far fewer or more of the held-out rows than are positive.

    Perhaps nobody makes such decisions, and a test of them could pass where the real ones would fail.
    Nothing is checked without a binary outcome, or if the scores are constant or all 0 or 1, which leaves no
    choice.
    """
    test = dataset.test
    has_no_choice = np.ptp(probabilities) == 0 or np.isin(probabilities, (0, 1)).all()
    if has_no_choice or not (dataset.has_binary_outcome and test.labelled.any()):
        return
    flagged = test.design.mean(probabilities >= 0.5)
    positive = test.outcome_design[test.labelled].mean(test.y[test.labelled])
    for rates in ((flagged, positive), (1 - flagged, 1 - positive)):
        if max(rates) > MAX_RATE_RATIO * min(rates):
            raise UserError(
                f"it has no threshold, and 0.5 would flag {flagged:.1%} of the held-out rows, though "
                f"{positive:.1%} are positive. Fairness and error rates would describe decisions that "
                "perhaps nobody makes. Set threshold (init: --threshold) to the score at which you act, even "
                "if that is 0.5."
            )
