import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score

from auditfolio.experiments.engine.execution import jobs
from auditfolio.experiments.models.fast import tabnet_network
from auditfolio.experiments.models.trained import tabnet
from auditfolio.experiments.stats.logistic import logistic
from auditfolio.specs.registry import DEFAULT_MODELS
from auditfolio.study import ModelSettings
from support import loans, opened


def curved(n):
    """A ring and a category: no linear model ranks it. The names and the gaps are awkward on purpose."""
    rng = np.random.default_rng(0)
    one, other = rng.normal(size=(2, n))
    kind = rng.choice(["a[0]", "None", "größe"], n)
    chance = 1 / (1 + np.exp(3 - 1.5 * (one**2 + other**2) - 1.5 * (kind == "None")))
    table = pd.DataFrame({"distance, km": one, "x:y": other, "class": kind, "y": rng.random(n) < chance})
    table.loc[::40, "x:y"] = np.nan
    table.loc[::200, "class"] = [f"seen once {number}" for number in range(len(table.loc[::200]))]
    return table


@pytest.mark.parametrize(("name", "rows"), [*((name, 2000) for name in DEFAULT_MODELS), ("svm", 5000)])
def test_a_model_learns_is_calibrated_and_flags_the_base_rate(name, rows):
    dataset = opened(curved(rows)).dataset
    model = jobs.train(ModelSettings(name=name), dataset, 0)
    assert roc_auc_score(dataset.test.y, model.scores) > 0.82
    validation = dataset.validation
    assert model.predict(validation.x).mean() == pytest.approx(validation.y.mean(), abs=0.002)
    assert model.decide(validation.x).sum() == pytest.approx(validation.y.sum(), abs=2)
    assert model.predict(dataset.test.x[:1]) == pytest.approx(model.scores[:1], abs=1e-9)


def test_held_out_labels_do_not_reach_the_model():
    dataset = opened(loans()).dataset
    before = jobs.train(ModelSettings(name="lightgbm"), dataset, 0)
    dataset.test.y[:] = ~dataset.test.y
    after = jobs.train(ModelSettings(name="lightgbm"), dataset, 0)
    assert before.threshold == after.threshold and (before.scores == after.scores).all()


@pytest.mark.parametrize("penalty", [0.01, 30])
def test_the_ridge_penalty_balances_the_pull_of_the_rows(penalty):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(200, 3))
    y = x[:, 0] + rng.normal(size=200) > 0
    model = logistic(x, y, penalty, "newton-cholesky")
    assert (y - model.predict_proba(x)[:, 1]) @ x == pytest.approx(penalty * model.coef_[0], abs=0.02)


def test_sparsemax_known_answer():
    assert tabnet_network.sparsemax(np.array([[1.0, 0.5, -1.0]]))[0] == pytest.approx([0.75, 0.25, 0])


@given(st.integers(0, 1000), st.floats(0.01, 20))
def test_the_two_sparsemaxes_agree(seed, spread):
    z = np.random.default_rng(seed).normal(0, spread, (4, 7))
    ours = tabnet_network.sparsemax(z)
    assert ours.sum(1) == pytest.approx(1)
    assert np.asarray(tabnet_network.sparsemax(z.astype(np.float32), tabnet.JAX)) == pytest.approx(
        ours, abs=1e-4
    )
