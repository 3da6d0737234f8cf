"""One number that a model gives for a row. Explanations work on this, and know no task."""

import math
from dataclasses import dataclass


@dataclass(frozen=True)
class Output:
    label: str
    unit: str
    low: float = -math.inf
    high: float = math.inf

    @property
    def span(self) -> float:
        """The most by which two outputs can differ."""
        return self.high - self.low


CHANCE = Output("the chance of the positive outcome", "probability", 0, 1)
SCORE = Output("a score that rises with that chance", "points")
