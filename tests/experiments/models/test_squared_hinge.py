import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.svm import LinearSVC, LinearSVR

from auditfolio.experiments.models.trained.squared_hinge import SquaredHinge


@settings(max_examples=20)
@given(st.integers(0, 10_000), st.booleans(), st.sampled_from([0.01, 1]))
def test_it_finds_what_liblinear_finds(seed, is_amount, noise):
    rng = np.random.default_rng(seed)
    x, weights = rng.normal(size=(200, 5)), rng.uniform(0.2, 3, 200)
    y = x @ rng.normal(size=5) + rng.normal(0.3, noise, 200)
    ranges = (y - 0.1, y + 0.1) if is_amount else (np.where(y > 0, 1, -np.inf), np.where(y > 0, np.inf, -1))
    ours = SquaredHinge(np.column_stack([x, np.ones(200)]), *ranges, weights)
    theirs = LinearSVR(epsilon=0.1, loss="squared_epsilon_insensitive") if is_amount else LinearSVC()
    for penalty in (0.1, 1):
        theirs.set_params(C=penalty, dual=False, tol=1e-10).fit(x, y if is_amount else y > 0, weights)
        assert ours.solve(penalty) == pytest.approx(np.append(theirs.coef_, theirs.intercept_), abs=1e-3)
