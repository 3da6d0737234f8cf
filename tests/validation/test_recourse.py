"""A small slice of `make validate`. With so few seeds, its marks allow for chance."""

from support import validated


def test_plans_are_right():
    met = validated("recourse", ["recourse"], 10)
    assert met["plan flips the model"] == met["first plan is cheapest: when claimed"] == 1


def test_the_search_of_trees_is_exhaustive():
    assert (validated("recourse", ["trees"], 3) == 1).all()


def test_plans_describe_people_who_could_exist():
    met = validated("recourse", ["plausibility"], 4)
    assert met["plan lies among 99.9% of people"] >= 0.9 > met["unchecked plan lies among 99.9% of people"]
    assert met["plan that lies among 90% of people is kept"] >= 0.8
