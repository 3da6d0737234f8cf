"""A small slice of `make validate`. With so few seeds, its marks allow for chance."""

from support import validated


def test_causal_figures_cover():
    met = validated("causal", ["500 rows", "1,000 people with 5 rows each"], 10)
    assert met["covers: causal effects"] >= 0.8 and met.filter(like="LEWIS").min() >= 0.95
