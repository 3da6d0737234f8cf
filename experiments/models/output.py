"""One number that a model gives for a row. Explanations work on this, and know no task."""

import math
from dataclasses import dataclass

from auditfolio.experiments.data.dataset import Dataset


@dataclass(frozen=True)
class Output:
    low: float = -math.inf
    high: float = math.inf
    # What a change from 0 to 1 is to a chance. Limits on what is notable, or only rounding, are shares of it.
    scale: float = 1

    @property
    def span(self) -> float:
        """The most by which two outputs can differ."""
        return self.high - self.low


CHANCE = Output(0, 1)
# It rises with the chance, on a scale of its own.
SCORE = Output()


def amount(dataset: Dataset) -> Output:
    """Two standard deviations, as for a yes-or-no outcome that is as often yes as no."""
    assert dataset.spread
    return Output(scale=2 * dataset.spread)
