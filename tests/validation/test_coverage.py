"""A small slice of `make validate`. With so few seeds, its marks allow for chance."""

import numpy as np
import pytest

from auditfolio.experiments.data.design import Design
from auditfolio.experiments.stats.pairs import Pairs
from support import validated


def test_intervals_cover():
    met = validated("coverage", ["500 rows", "1,000 people with 5 rows each"], 10)
    assert len(met) == 8 and met.min() >= 0.8


def test_a_validators_intervals_cover():
    met = validated("coverage", ["a validator's figures, 500 rows"], 20)
    assert len(met) == 8 and met.min() >= 0.8


@pytest.mark.parametrize(("own", "lent", "joint"), [(1, 0, 0), (1, -0.5, 1), (0, 0, 1)])
def test_an_interval_over_pairs_is_as_wide_as_its_estimate_varies(own, lent, joint):
    rng, people, estimates = np.random.default_rng(0), np.arange(200), []
    for _ in range(400):
        x, shuffles = rng.normal(size=200), rng.permuted(np.tile(people, (5, 1)), axis=1)
        values = own * x + lent * x[shuffles] + joint * x * x[shuffles]
        estimates.append(Pairs(Design(people), shuffles).mean(values))
    margin = np.mean([item.high - item.value for item in estimates])
    assert margin == pytest.approx(1.97 * np.std([item.value for item in estimates]), rel=0.12)
