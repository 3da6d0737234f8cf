"""A small slice of `make validate`. With so few seeds, its marks allow for chance."""

from support import validated


def test_amounts_and_classes_raise_no_false_alarm_and_the_stated_sizes_are_found():
    shares = validated("tasks_searches", ["amount, 4,000 weighted rows", "four classes, 4,000 rows"], 6)
    assert shares.filter(like="false alarm").tolist() == [0, 0, 0]
    found = shares.filter(like="slice found")
    assert len(found) == 3 and found.min() >= 0.65
