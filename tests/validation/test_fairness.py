"""A small slice of `make validate`. With so few seeds, its marks allow for chance."""

from support import validated


def test_no_false_alarm_and_intervals_that_cover():
    met = validated("fairness", ["500 rows", "1,000 people with 5 rows each"], 10)
    assert met["false alarm: disparity"] == 0 and met["covers: gaps"] >= 0.8


def test_true_gaps_are_found():
    assert validated("fairness", ["counts"], 20).filter(like="disparity:").min() >= 0.8


def test_equal_groups_pass_and_gaps_on_the_edge_or_that_cancel_do_not():
    met = validated("fairness", ["counts", "bands"], 20)
    assert met["within_tolerance: 30% against 30%, 1,600 a group"] >= 0.75
    assert met.filter(regex="within_tolerance: (50% against 45%|10% against 8%)").mean() <= 0.07
    assert met.filter(like="band gaps +").mean() <= 0.07
