"""A shallow decision tree, over questions that may be published."""

from functools import partial

import numpy as np
from scipy.special import logit
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from auditfolio.experiments.data.conditions import ConditionEncoder, conditions
from auditfolio.experiments.data.dataset import Dataset
from auditfolio.experiments.models.fast.leaf_sets import LEAF
from auditfolio.experiments.models.fast.trees import flatten, scikit_tree
from auditfolio.experiments.models.trained.training import FastForm, Fit

DEPTH = 4
LEAVES = 8
MAX_ROWS = 30_000


def fit(dataset: Dataset, seed: int) -> Fit:
    """Fit a tree of at most LEAVES leaves and DEPTH levels, whose splits are publishable conditions.

    It uses at most MAX_ROWS rows. A leaf holds at least 30 of them, and at least 1%.
    """
    rows = dataset.train.at_most(MAX_ROWS, seed)
    asked = [condition for condition in conditions(dataset.features, rows.x, 10) if condition.test != "up_to"]
    answers = ConditionEncoder(tuple(asked))
    limits = {"max_depth": DEPTH, "max_leaf_nodes": LEAVES, "min_samples_leaf": max(30, len(rows) // 100)}
    learner = (
        DecisionTreeRegressor if dataset.is_amount else partial(DecisionTreeClassifier, criterion="log_loss")
    )
    model = learner(random_state=seed, **limits).fit(answers(rows.x), rows.y, rows.weights)
    tree = model.tree_
    margins = model.tree_.value[:, 0, -1]
    if not dataset.is_amount:
        margins = logit((margins * tree.n_node_samples + 0.5) / (tree.n_node_samples + 1))
    forest = flatten([scikit_tree(tree, margins)])
    columns = forest.nodes.column
    used, columns[columns != LEAF] = np.unique(columns[columns != LEAF], return_inverse=True)
    description = f"a tree with {model.get_n_leaves()} leaves, fitted on {len(rows):,} rows"
    fast = FastForm(ConditionEncoder(tuple(asked[index] for index in used)), forest)
    return Fit(lambda x: margins[model.apply(answers(x))], description, fast, states_row_count=True)
