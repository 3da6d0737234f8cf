"""Every fast form gives what the model's own library gives."""

from functools import cache

import catboost
import lightgbm
import numpy as np
import pytest
import shap
import xgboost
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit
from sklearn.compose import make_column_transformer
from sklearn.ensemble import (
    ExtraTreesClassifier,
    GradientBoostingClassifier,
    HistGradientBoostingClassifier,
    RandomForestClassifier,
)
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Normalizer, OneHotEncoder, OrdinalEncoder, StandardScaler

from auditfolio.experiments.models.attribution import by_shap, contributions
from auditfolio.experiments.models.decision import Threshold
from auditfolio.experiments.models.fast import trees
from auditfolio.experiments.models.model import Model
from auditfolio.experiments.models.trained import training
from auditfolio.specs.registry import models_for
from auditfolio.study import ModelSettings
from support import loans, opened

pytestmark = pytest.mark.xdist_group("shap")
TABLE = loans(900).assign(
    branch=[f"b{number % 13}" for number in range(900)], loss=lambda table: 30 - table.age
)
TABLE.loc[::17, "job"] = np.nan
WORDS, NUMBERS = ["job", "sex", "branch"], ["income", "amount", "age", "loss"]


def piped(model, words=None, numbers="passthrough", sparse=0):
    steps = (words or OneHotEncoder(handle_unknown="ignore"), WORDS), (numbers, NUMBERS)
    return make_pipeline(make_column_transformer(*steps, sparse_threshold=sparse), model)


def xgb(**settings):
    return xgboost.XGBClassifier(n_estimators=25, n_jobs=1, **settings)


def lgbm(**settings):
    return lightgbm.LGBMClassifier(n_estimators=25, n_jobs=1, verbosity=-1, min_data_per_group=5, **settings)


def cat(**settings):
    return catboost.CatBoostClassifier(25, thread_count=1, verbose=0, allow_writing_files=False, **settings)


SCALED = make_pipeline(SimpleImputer(), StandardScaler())
SUPPLIED = {
    "xgboost, sparse": piped(xgb(), sparse=1),
    "xgboost, categories": xgb(enable_categorical=True, max_cat_to_onehot=3),
    "lightgbm, sparse": piped(lgbm(), sparse=1),
    "lightgbm, categories": lgbm(),
    "lightgbm, over 64 leaves": lgbm(num_leaves=150, min_child_samples=1),
    "xgboost, no split": piped(xgb(gamma=1000)),
    "catboost": piped(cat()),
    "catboost, sparse, gaps high": piped(cat(nan_mode="Max"), sparse=1),
    "histogram": piped(HistGradientBoostingClassifier(max_iter=25), OrdinalEncoder(), StandardScaler()),
    "forest": piped(RandomForestClassifier(9, random_state=0)),
    "deep forest": piped(ExtraTreesClassifier(9, random_state=0)),
    "logistic": piped(LogisticRegression(), numbers=SCALED, sparse=1),
    "perceptron": piped(MLPClassifier((9, 4), max_iter=20, random_state=0), numbers=SCALED),
    "perceptron, tanh": piped(MLPClassifier((9,), "tanh", max_iter=20, random_state=0), numbers=SCALED),
    "gradient": piped(GradientBoostingClassifier(n_estimators=25), numbers=SimpleImputer(add_indicator=True)),
}


def fitted(model, **domain):
    frame = TABLE.drop(columns="y").astype(
        {} if hasattr(model, "steps") else dict.fromkeys(WORDS, "category")
    )
    return opened(TABLE, model.fit(frame, TABLE.y), **domain)


@cache
def pair(name):
    """The model, its own library's predictions, and rows."""
    if name in SUPPLIED:
        audit = fitted(
            SUPPLIED[name], target={"column": "y", "positive": int(name not in ("histogram", "deep forest"))}
        )
        return audit.models["model"], audit.models["model"].scorer, audit.dataset.test.x
    dataset = opened(TABLE).dataset
    fit = training.fit_kind(name, dataset, 0)
    model = training.calibrate(ModelSettings(name=name), fit, dataset)
    intercept = (
        model.fast.intercept
        + model.fast.slope * (fit.fast(dataset.train.x) - fit.margin(dataset.train.x)).mean()
    )
    return model, lambda x: expit(model.fast.slope * fit.margin(x) + intercept), dataset.test.x


@pytest.mark.parametrize("name", [*models_for("table"), *SUPPLIED])
@settings(max_examples=12)
@given(st.integers(0, 10_000), st.sampled_from([1, 3, 70]), st.booleans())
def test_replacing_a_feature(name, seed, lines, shared):
    model, plain, rows = pair(name)
    rng = np.random.default_rng(seed)
    x, feature = rng.permuted(rows, axis=0)[: rng.integers(1, 90)], rng.integers(rows.shape[1])
    values = rng.choice(rows[:, feature], (lines, 1 if shared else len(x)))
    changed = np.tile(x, (lines, 1))
    changed[:, feature] = np.broadcast_to(values, (lines, len(x))).ravel()
    expected = plain(changed).reshape(lines, len(x))
    assert model.fast.replaced(x, feature, values) == pytest.approx(expected, abs=2e-6)
    assert model.fast(changed) == pytest.approx(expected.ravel(), abs=2e-6)
    closed = Model(model.card, plain, Threshold(0.5), (), model.scores)
    assert closed.predict_with(x, feature, values) == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("name", [*models_for("table"), *SUPPLIED])
@settings(max_examples=6)
@given(st.integers(0, 10_000))
def test_walking_from_one_row_to_another(name, seed):
    model, plain, rows = pair(name)
    rng = np.random.default_rng(seed)
    drawn, features = rng.permuted(rows, axis=0), rows.shape[1]
    end, starts, turns = drawn[:1], drawn[1:30], rng.random((29, features)).argsort(1)
    expected = np.column_stack([plain(np.where(turns < step, end, starts)) for step in range(features + 1)])
    assert model.fast.walks(end, starts)(np.arange(len(starts)))(0, turns) == pytest.approx(
        expected, abs=2e-6
    )


@pytest.mark.parametrize("name", models_for("table"))
def test_sampled_shapley_values_match_shaps_exact_ones(name):
    model, plain, rows = pair(name)
    background, x = np.nan_to_num(rows[:100]), np.nan_to_num(rows[100:103])
    exact = shap.ExactExplainer(plain, shap.maskers.Independent(background))(x, silent=True).values
    assert contributions(model, background, x, 20, 0) == pytest.approx(exact, abs=0.002)
    called = Model(model.card, plain, Threshold(0.5), (), model.scores)
    assert by_shap(called, background, x, 20, 0) == pytest.approx(exact, abs=1e-6)
    # With gaps, which shap takes for unequal.
    assert contributions(model, rows[:100], rows[100:103], 20, 0) == pytest.approx(
        by_shap(called, rows[:100], rows[100:103], 20, 0), abs=0.002
    )


@pytest.mark.parametrize(
    "model",
    [
        piped(lgbm(), numbers=make_pipeline(SimpleImputer(), Normalizer())),
        piped(lgbm(linear_tree=True)),
        piped(lgbm(zero_as_missing=True)),
        piped(xgb(missing=0)),
        piped(cat(grow_policy="Lossguide")),
    ],
)
def test_what_is_not_known_to_be_exact_gets_no_fast_form(model):
    assert fitted(model).models["model"].fast is None


@pytest.mark.parametrize("name", [name for name in SUPPLIED if "deep" in name])
def test_large_trees_are_descended(name):
    assert type(pair(name)[0].fast.form).__name__ == "DeepForest"


def test_merged_or_huge_catboost_models_are_only_called(monkeypatch):
    x = TABLE[NUMBERS].to_numpy()
    parts = [cat().fit(x, TABLE.y) for _ in range(2)]
    assert len(list(trees.catboost_trees(parts[0]))) == 25
    with pytest.raises(trees.Unsupported):
        next(trees.catboost_trees(catboost.sum_models(parts)))
    monkeypatch.setattr(trees, "MAX_NODES", 100)
    with pytest.raises(trees.Unsupported):
        next(trees.catboost_trees(parts[0]))
