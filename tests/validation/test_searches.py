"""A small slice of `make validate`. With so few seeds, its marks allow for chance."""

from support import validated


def test_no_false_alarm():
    assert (
        validated("searches", ["500 rows", "1,000 people with 5 rows each"], 10)[
            "false alarm: leak, proxy or slice"
        ]
        == 0
    )
