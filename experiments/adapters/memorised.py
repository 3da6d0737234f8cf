"""What a model of trees or of nearest neighbours stores about its training rows, beside some other rows."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from .base import Adapter

# A search for neighbours is slow, and this many rows are enough for it.
MAX_QUERIES = 2000
NEIGHBOURS = 3


class Memorised(NamedTuple):
    """Traces of the training rows. A tree gives the first two, by leaf; nearest neighbours give the last."""

    # The number of training rows in the leaf, or a quantity in proportion to it.
    leaf_sizes: np.ndarray | None = None
    # The number of the given rows in the leaf.
    leaf_counts: np.ndarray | None = None
    # From evenly spaced rows to their nearest training rows, of shape (rows, NEIGHBOURS).
    distances: np.ndarray | None = None


def memorised(adapter: Adapter, inputs: Any) -> Memorised:
    """Return a model's traces of its training rows. Every field is None for other kinds of model.

    `inputs` are the rows to compare with, in the form that the model takes. Only the first tree of an
    ensemble is read. Distances are measured for at most MAX_QUERIES evenly spaced rows. A model of trees
    gives only each leaf's training size and its count of `inputs`. A nearest-neighbour model gives only the
    distances to each row's NEIGHBOURS nearest training rows. A pipeline's transformers are applied first.
    """
    *transformers, estimator = steps_of(adapter.native)
    tree = _first_tree(estimator)
    if tree is None and not hasattr(estimator, "kneighbors"):
        return Memorised()
    for transformer in transformers:
        inputs = transformer.transform(inputs)
    if tree is not None:
        return Memorised(np.array(list(tree.sizes.values())), tree.count_rows(inputs))
    step = -(-inputs.shape[0] // MAX_QUERIES)
    distances, _ = estimator.kneighbors(inputs[::step], n_neighbors=NEIGHBOURS)
    return Memorised(distances=distances)


def steps_of(estimator: Any) -> Iterator[Any]:
    """The fitted steps of a pipeline in order, looking inside searches and nested pipelines.

    Resamplers and empty or "passthrough" steps are skipped. An estimator that is no pipeline is yielded as
    the only step.
    """
    estimator = getattr(estimator, "best_estimator_", estimator)
    if not isinstance(getattr(estimator, "steps", None), list):
        yield estimator
        return
    for _, step in estimator.steps:
        # A resampler acts only during fitting.
        if step is not None and step != "passthrough" and not hasattr(step, "fit_resample"):
            yield from steps_of(step)


class FirstTree(NamedTuple):
    """The first tree of an ensemble, or the only tree of a model."""

    # For each leaf's number, how many training rows it holds, or a quantity in proportion to that.
    sizes: dict[int, float]
    # From rows to their leaves' numbers. A multiclass booster gives a column for each class.
    apply: Callable[[Any], Any]

    def count_rows(self, inputs: Any) -> np.ndarray:
        """How many of these rows fall into each leaf, in the order of `sizes`."""
        leaves = np.asarray(self.apply(inputs))
        leaves = leaves.reshape(len(leaves), -1)[:, 0].astype(int)
        return np.bincount(leaves, minlength=max(self.sizes) + 1)[list(self.sizes)]


def _first_tree(estimator: Any) -> FirstTree | None:
    """Return the first tree of a scikit-learn, LightGBM or XGBoost estimator; None for other models.

    The native Boosters of LightGBM and XGBoost give None, as does scikit-learn's histogram gradient boosting.
    For XGBoost, a leaf's size is its cover, which is only proportional to its number of training rows.
    """
    if hasattr(estimator, "booster_"):
        root = estimator.booster_.dump_model(num_iteration=1)["tree_info"][0]["tree_structure"]
        return FirstTree(
            dict(_lightgbm_leaves(root)), partial(estimator.predict, pred_leaf=True, num_iteration=1)
        )
    if hasattr(estimator, "get_booster"):
        nodes = estimator.get_booster()[:1].trees_to_dataframe()
        leaves = nodes[(nodes["Tree"] == 0) & (nodes["Feature"] == "Leaf")]
        # Cover is a sum of Hessians, which are equal for all rows in the first round.
        sizes = dict(zip(leaves["Node"], leaves["Cover"]))
        return FirstTree(sizes, partial(estimator.apply, iteration_range=(0, 1)))
    if not hasattr(estimator, "apply"):
        return None
    members = getattr(estimator, "estimators_", [estimator])
    first = members.flat[0] if isinstance(members, np.ndarray) else members[0]
    tree = first.tree_
    sizes = {int(leaf): tree.n_node_samples[leaf] for leaf in np.flatnonzero(tree.children_left < 0)}
    return FirstTree(sizes, first.apply)


def _lightgbm_leaves(node: dict[str, Any]) -> Iterator[tuple[int, float]]:
    """Yield the number and the count of training rows of each leaf below a node of a dumped tree."""
    if "left_child" in node:
        yield from _lightgbm_leaves(node["left_child"])
        yield from _lightgbm_leaves(node["right_child"])
    else:
        yield node.get("leaf_index", 0), node.get("leaf_count", 0)
