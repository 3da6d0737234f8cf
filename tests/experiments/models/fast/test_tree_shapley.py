"""Exact Shapley values of trees, against every coalition put to the library's own model, and against shap."""

import itertools
import math

import lightgbm
import numpy as np
import pytest
import xgboost
from hypothesis import given
from hypothesis import strategies as st

from auditfolio.experiments.models.fast import tree_shapley as module
from auditfolio.experiments.models.fast.tree_shapley import tree_shapley
from auditfolio.experiments.models.fast.trees import (
    Branch,
    Unsupported,
    flatten,
    lightgbm_trees,
    xgboost_trees,
)


def enumerated(margin, owners, background, row):
    players = owners.max() + 1
    worth = {
        chosen: margin(np.where(np.array(chosen)[owners], row, background)).mean()
        for chosen in itertools.product((False, True), repeat=players)
    }
    values = np.zeros(players)
    for chosen, player in itertools.product(worth, range(players)):
        if not chosen[player]:
            joined = (*chosen[:player], True, *chosen[player + 1 :])
            values[player] += (worth[joined] - worth[chosen]) / (
                players * math.comb(players - 1, sum(chosen))
            )
    return values


def table(gaps):
    rng = np.random.default_rng(0)
    x = (
        np.column_stack([rng.normal(size=(1500, 5)), rng.integers(7, size=1500)])
        .astype(np.float32)
        .astype(float)
    )
    y = x[:, 0] * x[:, 1] + x[:, 2] - x[:, 3] ** 2 + 2 * (x[:, 5] % 3 == 1) + rng.normal(size=1500) > 0
    return np.where(rng.random(x.shape) < gaps, np.nan, x), y


@pytest.mark.parametrize("library", ["lightgbm", "xgboost"])
def test_categories_gaps_and_shared_players_agree_with_enumeration(library):
    x, y = table(gaps=0.1)
    if library == "lightgbm":
        model = lightgbm.LGBMClassifier(n_estimators=15, verbose=-1).fit(x, y, categorical_feature=[5])
        forest, options = flatten(lightgbm_trees(model.booster_)), {"raw_score": True}
    else:
        kinds = {"feature_types": [*"qqqqqc"], "enable_categorical": True}
        model = xgboost.XGBClassifier(n_estimators=15, **kinds).fit(x, y)
        forest, options = flatten(xgboost_trees(model.get_booster())), {"output_margin": True}
    assert (forest.nodes.set_number >= 0).any()
    owners = np.array([0, 1, 0, 2, 2, 3])
    due = [enumerated(lambda rows: model.predict(rows, **options), owners, x[:30], row) for row in x[30:40]]
    assert tree_shapley(forest, owners, x[:30], x[30:40]) == pytest.approx(np.array(due), abs=1e-5)


def test_it_agrees_with_shap_across_blocks(monkeypatch):
    import shap

    monkeypatch.setattr(module, "BLOCK", 64)
    x, y = table(gaps=0)
    model = lightgbm.LGBMClassifier(n_estimators=20, verbose=-1).fit(x, y)
    due = shap.TreeExplainer(model, x[:50], feature_perturbation="interventional").shap_values(x[50:200])
    found = tree_shapley(flatten(lightgbm_trees(model.booster_)), np.arange(6), x[:50], x[50:200])
    assert found == pytest.approx(due, abs=1e-6)


@given(st.integers(0, 10**6))
def test_random_trees_agree_with_enumeration(seed):
    rng = np.random.default_rng(seed)

    def grow(depth):
        if not depth or rng.random() < 0.2:
            return float(rng.normal())
        return Branch(
            rng.integers(4), grow(depth - 1), grow(depth - 1), rng.random() < 0.5, float(rng.integers(3))
        )

    def leaf(node, row):
        while isinstance(node, Branch):
            value = row[node.column]
            node = (
                node.right
                if (node.missing_right if np.isnan(value) else value > node.threshold)
                else node.left
            )
        return node

    def margin(rows):
        return np.array([sum(leaf(tree, row) for tree in trees) for row in rows])

    trees, x = [grow(6) for _ in range(3)], rng.choice([0, 1, 2, 3, np.nan], (8, 4))
    owners, forest = rng.integers(3, size=4), flatten((tree, lambda node: node) for tree in trees)
    due = [enumerated(margin, owners, x[:5], row) for row in x[5:]]
    assert tree_shapley(forest, owners, x[:5], x[5:]) == pytest.approx(np.array(due), abs=1e-8)


def all_of(count):
    """A tree that gives 1 where every column is above a half."""
    node = 1.0
    for column in range(count):
        node = Branch(column, 0.0, node, False, 0.5)
    return flatten([(node, lambda node: node)])


@pytest.mark.parametrize("count", [18, 19, 63])
def test_a_very_deep_leaf_is_shared_by_those_who_win_it(count):
    background = np.vstack([np.zeros(count), np.arange(count) >= 2])
    due = (1 / count + (np.arange(count) < 2) / 2) / 2
    assert tree_shapley(all_of(count), np.arange(count), background, np.ones((2, count)))[1] == pytest.approx(
        due
    )


def test_a_path_too_long_for_a_word_is_left_to_sampling():
    with pytest.raises(Unsupported):
        tree_shapley(all_of(64), np.arange(64), np.zeros((1, 64)), np.ones((1, 64)))
