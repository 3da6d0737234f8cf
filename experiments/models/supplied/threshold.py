"""Infer the threshold that a model's own decisions imply."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np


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
