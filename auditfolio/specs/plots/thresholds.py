"""The plot data of `thresholds`."""

from typing import Literal, NotRequired, TypedDict

# A row's actual outcome. Where errors cannot be measured, every row counts as unknown.
Side = Literal["positives", "negatives", "unknown"]


class SideCounts(TypedDict):
    """Weighted counts of a group's rows with one outcome. A public audit rounds them."""

    rows: float
    # How many of them are flagged at each of the `cuts`.
    flagged: list[float]


# A side is absent if the task, or the table, has no such rows.
Counts = dict[Side, SideCounts]


class AttributeCounts(TypedDict):
    """The counts for a sensitive column that has at least two large groups."""

    feature: str
    # By the group's label.
    groups: dict[str, Counts]
    # The label of the group that the others are compared with. It is a key of `groups`.
    reference: str


class ThresholdCounts(TypedDict):
    """The counts at each of a range of thresholds."""

    # The thresholds on the scale of the supplied scores, from the one that flags most to the one that flags
    # fewest.
    cuts: list[float]
    # The index in `cuts` of the model's own threshold.
    current: int
    # The counts for all the held-out rows.
    all: Counts
    attributes: list[AttributeCounts]


class ThresholdsPlot(ThresholdCounts):
    """The counts at the thresholds that have findings."""

    # The same with further thresholds, if those above leave the slider few steps on one side.
    slider: NotRequired[ThresholdCounts]
