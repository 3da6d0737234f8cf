"""The range and scale of a model's output, which let explanations treat every task alike."""

import math
from dataclasses import dataclass

from auditfolio.experiments.data.dataset import Dataset


@dataclass(frozen=True)
class Output:
    """The bounds and the scale of the one number that a model gives for a row."""

    low: float = -math.inf
    high: float = math.inf
    # The size of a large change: 1 for a probability. Tolerances and effect sizes are fractions of it.
    scale: float = 1

    @property
    def span(self) -> float:
        """The most by which two outputs can differ."""
        return self.high - self.low


PROBABILITY = Output(0, 1)
# An unbounded score, which rises with the probability.
SCORE = Output()


def regression_output(dataset: Dataset) -> Output:
    """Return the Output of a regression, whose scale is two standard deviations of the target.

    For a balanced binary outcome, two standard deviations are 1, so the scales are comparable.
    """
    assert dataset.spread
    return Output(scale=2 * dataset.spread)
