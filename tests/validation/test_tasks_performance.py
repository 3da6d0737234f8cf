"""A small slice of `make validate`. With so few seeds, its marks allow for chance."""

from support import validated


def test_errors_of_amounts_and_classes_are_covered():
    met = validated("tasks_performance", ["regression, weighted", "multiclass, weighted"], 8)
    assert len(met) == 8 and met.min() >= 0.75
