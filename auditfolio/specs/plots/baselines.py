"""The plot data of `baselines`."""

from typing import TypedDict

from auditfolio.findings import Cell


class Leaf(TypedDict):
    # Its number, from 1. It is the `at` of the leaf's finding.
    leaf: int


class Split(TypedDict):
    """An inner node of the tree, which asks whether `feature` is in `state`."""

    # A stored `State`: one of the keys `is`, `above` and `up_to`, with its value.
    state: dict[str, Cell]
    feature: str
    # The subtrees for the rows that fail the condition, and for those that meet it.
    no: "Split | Leaf"
    yes: "Split | Leaf"


class BaselinesPlot(TypedDict):
    """The plot of the table's artifact. In a multiclass task, only the run for each class has one."""

    # The root of the baseline decision tree.
    tree: Split | Leaf
