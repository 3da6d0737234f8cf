"""A small slice of `make validate`. With so few seeds, its marks allow for chance."""

from support import validated


def test_causal_figures_cover():
    met = validated("causal", ["500 rows", "1,000 people with 5 rows each"], 10)
    assert met.filter(like="covers").min() >= 0.8 and met.filter(like="LEWIS").min() >= 0.95


def test_on_a_real_table_they_agree_with_the_model():
    met = validated("causal", ["AER/HMDA"], 3)
    assert met.filter(like="rescored: is zero").tolist() == [1, 1]
    assert met.filter(like="rescored: covers").min() >= 0.8
