import numpy as np
import pytest
from scipy.special import ndtri

from auditfolio.experiments.data.design import Design
from auditfolio.experiments.stats import intervals
from auditfolio.experiments.stats.power import detectable_auc


@pytest.mark.parametrize(("members", "others", "copies"), [(40, 400, 1), (150, 150, 1), (60, 100, 3)])
def test_the_detectable_auc_is_found_about_four_times_in_five(members, others, copies):
    rng, people = np.random.default_rng(0), np.repeat(np.arange(members + others), copies)
    y = people < members
    shift = 2**0.5 * ndtri(detectable_auc(y, Design(people), 0.7))
    found = [
        intervals.auc(y, rng.normal(size=members + others)[people] + shift * y, Design(people)).low > 0.7
        for _ in range(300)
    ]
    assert 0.75 <= np.mean(found) <= 0.93
