"""A small slice of `make validate`. With so few seeds, its marks allow for chance."""

from support import validated


def test_intervals_cover_under_weights():
    met = validated("tasks_explanations", ["an amount, weighted", "three classes, weighted"], 10)
    assert len(met) == 4 and met.min() >= 0.8
