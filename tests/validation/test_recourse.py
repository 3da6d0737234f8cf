"""A small slice of `make validate`. With so few seeds, its marks allow for chance."""

from support import validated


def test_plans_are_right():
    met = validated("recourse", ["recourse"], 10)
    assert met["plan flips the model"] == met["first plan is cheapest: when claimed"] == 1
