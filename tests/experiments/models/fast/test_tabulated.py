import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from auditfolio.experiments.models.fast.tabulated import Tabulated

VALUES = [-2.5, -0.0, 0, 1, 2, 7, np.nan]


def encode(x):
    first, second, _ = x.T
    return np.column_stack(
        [first * 2, second == 1, second == 7, np.isnan(first), np.signbit(second), 0 * first**0]
    )


@given(st.integers(0, 10_000), st.integers(1, len(VALUES)))
def test_it_gives_what_its_encoder_gives_for_values_that_it_never_saw(seed, seen):
    rng = np.random.default_rng(seed)
    tabulated = Tabulated(encode, rng.choice(VALUES[:seen], (9, 3)))
    for size in (1, 4, 30, 4):
        x = rng.choice(VALUES, (size, 3))
        assert np.array_equal(tabulated(x), encode(x), equal_nan=True)
