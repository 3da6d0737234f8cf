"""The plot data of `feature_visualisation`."""

from typing import TypedDict

from auditfolio.findings import Cell


class OptimisedPicture(TypedDict):
    """The picture of the finding with the same `group` and `at`."""

    # The layer's depth (early, middle or late), or None for a decision.
    group: str | None
    # The unit's channel, or the decision's name.
    at: Cell | None
    png: str


class FeatureVisualisationPlot(TypedDict):
    # One for each finding, in the same order.
    pictures: list[OptimisedPicture]
    # The steps of gradient ascent that made each picture.
    steps: int
    # How many of the network's decisions have no picture.
    not_shown: int
