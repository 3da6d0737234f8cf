"""The plot data of `recourse`."""

from typing import Literal, TypedDict

from auditfolio.findings import Cell


class DescribedAction(TypedDict):
    """One of the study's actions, with its defaults filled in."""

    feature: str
    direction: Literal["up", "down", "any"]
    # The size of one step, in the column's units. It is 1 for a category.
    step: float
    # The values that it may take. Empty for a number that moves in steps.
    to: list[Cell]
    # The cost of one step.
    cost: float
    # The largest change: in the column's units or levels, or a share such as "30%". None for no limit.
    at_most: float | str | None
    # The columns that scale with it.
    moves: list[str]
    # The levels from which it may change. Empty for any.
    only_from: list[Cell]
    # The columns on which the plausibility of a new value depends.
    ties: list[str]


class RecoursePlot(TypedDict):
    """The study's settings under which the plans were sought."""

    actions: list[DescribedAction]
    # The highest cost of a plan, or None for no limit.
    max_cost: float | None
    # Whether a new value must be usual among similar people.
    plausible_plans: bool
    # The study's own sentence on what a plan means, if it has one.
    plan_means: str | None
    # The lowest accepted probability that a plan works under the causal graph. 0 for no such test.
    min_sufficiency: float
