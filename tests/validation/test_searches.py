"""A small slice of `make validate`. With so few seeds, its marks allow for chance."""

from support import validated


def test_no_false_alarm_and_the_stated_sizes_are_found():
    shares = validated("searches", ["500 rows", "1,000 people with 5 rows each"], 10)
    assert shares["false alarm: leak, proxy or slice"] == shares["false alarm: drift"] == 0
    for search in ("slice", "leak", "proxy", "drift", "score_drift"):
        assert shares[f"{search} found: stated size"] >= 0.65, search
        assert shares[f"{search} found: smaller"] < 0.8, search
