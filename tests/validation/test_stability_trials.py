"""A small slice of `make validate`. With so few seeds, its marks allow for chance."""

from support import validated


def test_no_false_alarm_and_a_step_is_dated():
    shares = validated("stability", ["8 periods of 500"], 4)
    assert shares["false alarm"] == 0
    for metric in ("psi", "selection_rate"):
        assert shares[f"{metric}: found"] == shares[f"{metric}: named once, at its start"] == 1
