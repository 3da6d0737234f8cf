"""The plot data of `shortcuts` for images. A decision is a class's index, or 0 for no and 1 for yes."""

from typing import NotRequired, TypedDict


class MeanImage(TypedDict):
    """The mean of some images that got one decision."""

    decision: int
    png: str


class MeanPatch(TypedDict):
    """The aligned mean of the patches that bring about one decision."""

    decision: int
    # None if the patches come from too few people.
    png: str | None


class MeanImages(TypedDict):
    # Those of the two decisions that differ most in the first region, or fewer if people are too few.
    means: list[MeanImage]
    # The picture of the first mean minus the second, with grey for zero. Absent without two means.
    difference: NotRequired[str]


class CuePlot(TypedDict):
    # The mean training images of two classes, each with the class's index as its `decision`.
    by_label: NotRequired[list[MeanImage]]


class ShortcutsImagePlot(MeanImages):
    # The picture of `cells`.
    map: str
    # For each cell of the grid, row by row, the share of decisions that flip when it is swapped.
    cells: list[float]
    # The number of pairs of images behind `cells`.
    mapped: int
    # One for each moving mark that has a verdict.
    patches: list[MeanPatch]
