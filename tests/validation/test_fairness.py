"""A small slice of `make validate`. With so few seeds, its marks allow for chance."""

from support import validated


def test_no_false_alarm_and_intervals_that_cover():
    met = validated("fairness", ["500 rows", "1,000 people with 5 rows each"], 10)
    assert met["false alarm: disparity"] == 0 and met["covers: gaps"] >= 0.8


def test_true_gaps_are_found():
    assert validated("fairness", ["power"], 10).filter(like="disparity found").min() >= 0.8
