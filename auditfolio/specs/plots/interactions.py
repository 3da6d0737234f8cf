"""The plot data of `interactions`."""

from typing import TypedDict

from auditfolio.findings import Cell


class Surface(TypedDict):
    """The two-way partial dependence of one pair of features."""

    # The first and the second feature, under the keys that the pair's finding uses.
    feature: str
    group: str
    # The grid points of the first feature, and of the second.
    x: list[Cell]
    y: list[Cell]
    # The mean prediction, with shape (len(y), len(x)).
    z: list[list[float]]
    # The root mean square of the interaction over the grid, in the output's units.
    strength: float


class InteractionsPlot(TypedDict):
    # The few strongest pairs, strongest first.
    surfaces: list[Surface]
