"""The plot data of `stability`."""

from typing import TypedDict


class PeriodsPlot(TypedDict):
    """The periods of the held-out rows. It is the plot of the table's artifact."""

    # The column that dates the rows.
    column: str
    # The study's `time.every`, or None if it names no unit.
    asked: str | None
    # The unit that was used: week, month, quarter or year. None if the column holds numbers.
    unit: str | None
    # The labels of the periods, in order. Merged periods read "A to B".
    periods: list[str]
    # How many held-out rows have no date.
    undated: int


class StabilityPlot(PeriodsPlot):
    """The plot of a model's artifact."""

    # How many sensitive groups are not compared with their reference group over time.
    groups_left_out: int
