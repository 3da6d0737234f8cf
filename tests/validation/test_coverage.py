"""A small slice of `make validate`. With so few seeds, its marks allow for chance."""

from support import validated


def test_intervals_cover():
    met = validated("coverage", ["500 rows", "1,000 people with 5 rows each"], 10)
    assert len(met) == 4 and met.min() >= 0.8
