"""The plot data of `fairness`."""

from typing import TypedDict


class FairnessPlot(TypedDict):
    """The tolerances by which the findings were judged."""

    # The largest tolerated difference between two rates.
    difference: float
    # The smallest tolerated ratio of two rates.
    ratio: float
    # The largest tolerated difference between two means, in robust standard deviations of the target.
    standard_deviations: float
    # True only for an audit of format 1, in which a disparity needed its whole interval beyond the tolerance.
    strict: bool
