"""The threshold that a model's own decisions imply."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np


class Cut(NamedTuple):
    value: float
    # A score equal to the value is not enough.
    is_strict: bool = False

    @property
    def lowest(self) -> float:
        """The lowest score that is flagged."""
        return math.nextafter(self.value, math.inf) if self.is_strict else self.value


def implied_cut(scores: np.ndarray, decisions: np.ndarray, likely: Iterable[float]) -> Cut | None:
    """The first of the `likely` thresholds that gives these decisions, else the roundest; None if none
    does."""
    below, above = scores[~decisions].max(initial=-math.inf), scores[decisions].min(initial=math.inf)
    if below >= above:
        return None
    low, high = min(scores.min(), 0), max(scores.max(), 1)
    middle = (max(below, low) + min(above, high)) / 2
    for value in (*likely, *(round(middle, places) for places in range(1, 18))):
        for cut in (Cut(float(value)), Cut(float(value), True)):
            if below < cut.lowest <= above:
                return cut
    return Cut(float(above))
