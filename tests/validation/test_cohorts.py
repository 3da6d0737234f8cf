"""A small slice of `make validate`. With so few seeds, its marks allow for chance."""

from support import validated


def test_intervals_cover_the_uncensored_truth_when_censoring_differs_by_site():
    met = validated("cohorts", ["3,000 rows, censored 5% and 50% by site"], 8)
    assert met["a site's figure covers"] >= 0.85 and met.filter(like="covers").mean() >= 0.85
    assert met.filter(like="equal models").mean() <= 0.15


def test_the_prediction_interval_covers_a_new_site():
    assert validated("cohorts", ["16 sites that differ"], 10)["new_stratum_auc covers"] >= 0.8
