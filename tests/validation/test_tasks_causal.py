"""A small slice of `make validate`. With so few seeds, its marks allow for chance."""

from benchmarks.validation.tasks_causal import TRIALS
from support import validated


def test_causal_figures_cover_in_every_task():
    met = validated("tasks_causal", list(TRIALS), 3)
    assert len(met) == 4 and met.min() >= 0.8
