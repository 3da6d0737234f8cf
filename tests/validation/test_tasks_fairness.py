"""A small slice of `make validate`. With so few seeds, its marks allow for chance."""

from benchmarks.validation.tasks_fairness import TASKS
from support import validated


def test_gaps_between_means_are_found_and_skewed_amounts_raise_no_alarm():
    met = validated("tasks_fairness", ["means"], 120)
    assert met.filter(like="disparity:").min() >= 0.8 and met.filter(like="false alarm").mean() <= 0.02
    assert met["within_tolerance: a gap of 0, 1,800 a group"] >= 0.7
    assert met.filter(like="a gap of 0.1").mean() <= 0.1


def test_groups_that_are_equal_once_weighted_raise_no_alarm():
    met = validated("tasks_fairness", [f"weighted, {task}" for task in TASKS], 2)
    assert met["false alarm: disparity"] == 0 and met["covers: gaps"] >= 0.8
