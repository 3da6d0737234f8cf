"""The plot data of `partial_dependence`."""

from typing import TypedDict


class PartialDependencePlot(TypedDict):
    # By numeric feature, means of similar ICE curves that start at 0, with shape (bundles, grid points). The
    # point for a missing value is left out. A feature's list is empty if there are too few people.
    bundles: dict[str, list[list[float]]]
