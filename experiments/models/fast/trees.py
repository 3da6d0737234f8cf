"""Read the trees of XGBoost, LightGBM, CatBoost and scikit-learn into a Forest."""

import json
import tempfile
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from auditfolio.experiments.models.fast.deep_forest import DeepForest
from auditfolio.experiments.models.fast.forest import Forest
from auditfolio.experiments.models.fast.leaf_sets import LEAF, Nodes

# A Forest tries every split, so larger trees than this on average make a DeepForest.
MAX_LEAVES = 256
# More would take longer to read than is saved.
MAX_NODES = 3_000_000
# The losses whose output is the sum of the leaves, or the logistic of it.
XGBOOST_LOSSES = (
    "binary:logistic", "reg:squarederror", "reg:absoluteerror", "reg:pseudohubererror", "reg:quantileerror",
)  # fmt: skip
LIGHTGBM_LOSSES = ("binary sigmoid:1", "regression", "regression_l1", "huber", "fair", "quantile", "mape")
CATBOOST_LOSSES = ("Logloss", "CrossEntropy", "RMSE", "MAE", "Quantile", "Huber")
SCIKIT_LOSSES = ("log_loss", "squared_error", "absolute_error", "huber", "quantile")


class Unsupported(Exception):
    """The model has a part whose fast form is not known to be exact, or would not be fast."""


class Branch(NamedTuple):
    """A split. `left` and `right` are the children, in whatever form the library identifies a node.

    A number goes left at or below `threshold`. A categorical split has `codes`, which go to the side that
    `codes_go_right` gives.
    """

    column: int
    left: Any
    right: Any
    missing_right: bool
    threshold: float = 0.0
    codes: tuple[int, ...] | None = None
    codes_go_right: bool = False


# A root, and a function from any node to its Branch or its leaf value.
Tree = tuple[Any, Callable[[Any], Branch | float]]


def flatten(trees: Iterable[Tree], unit: float = 1) -> Forest | DeepForest:
    """Return the Form of the sum of `trees`, which must not be empty, with leaf values divided by `unit`.

    Trees of more than MAX_LEAVES leaves on average give a DeepForest. Raises Unsupported if those have
    categorical splits or too many columns. Leaf values are rounded to multiples of 2**-36, so that their sums
    are exact.
    """
    rows: list[tuple[int, float, int, bool, int]] = []
    roots: list[int] = []
    categorical_splits: list[Branch] = []
    for root, read in trees:
        roots.append(len(rows))
        waiting = [root]
        for handle in waiting:
            node = read(handle)
            if not isinstance(node, Branch):
                rows.append((LEAF, node / unit, len(rows), False, -1))
                continue
            rows.append(
                (
                    node.column,
                    node.threshold,
                    roots[-1] + len(waiting),
                    node.missing_right,
                    -1 if node.codes is None else len(categorical_splits),
                )
            )
            waiting += [node.left, node.right]
            if node.codes is not None:
                categorical_splits.append(node)
    # The last entry of a set stands for every code that no split names.
    sets = np.zeros(
        (
            len(categorical_splits),
            max((max(split.codes or [0]) for split in categorical_splits), default=0) + 2,
        ),
        bool,
    )
    for goes_right, split in zip(sets, categorical_splits, strict=True):
        goes_right[list(split.codes or ())] = True
        goes_right ^= not split.codes_go_right
    column, number, left, missing_right, set_number = (
        np.array(values, kind)
        for values, kind in zip(
            zip(*rows, strict=True), (np.int32, float, np.int32, bool, np.int32), strict=True
        )
    )
    # On this grid sums are exact in any order, so rows that reach the same leaves always tie.
    number[column == LEAF] = np.round(number[column == LEAF] * 2**36) / 2**36
    nodes = Nodes(column, number, left, missing_right, set_number, sets, np.array(roots, np.int32))
    if len(rows) <= 2 * MAX_LEAVES * len(roots):
        return Forest(nodes)
    if categorical_splits or column.max() > np.iinfo(np.uint16).max:
        raise Unsupported
    return DeepForest(nodes)


def xgboost_trees(booster: Any) -> Iterator[Tree]:
    """Yield all of an XGBoost Booster's trees, which expect 32-bit inputs. The base score is left out.

    Raises Unsupported unless the booster is "gbtree" and its objective is in XGBOOST_LOSSES.
    """
    learner = json.loads(booster.save_raw("json"))["learner"]
    kind = learner["gradient_booster"]["name"]
    objective = learner["objective"]["name"]
    if kind != "gbtree" or objective not in XGBOOST_LOSSES:
        raise Unsupported
    for tree in learner["gradient_booster"]["model"]["trees"]:
        spans = zip(
            tree["categories_nodes"], tree["categories_segments"], tree["categories_sizes"], strict=True
        )
        codes = {node: tuple(tree["categories"][start : start + size]) for node, start, size in spans}

        def read(node: int, tree: Any = tree, codes: Any = codes) -> Branch | float:
            number = np.float32(tree["split_conditions"][node])
            if tree["left_children"][node] < 0:
                return float(number)
            children = tree["left_children"][node], tree["right_children"][node]
            # XGBoost goes left below the threshold, not at it.
            below = float(np.nextafter(number, np.float32(-np.inf)))
            return Branch(
                tree["split_indices"][node],
                *children,
                not tree["default_left"][node],
                below,
                codes.get(node),
                True,
            )

        yield 0, read


def lightgbm_trees(booster: Any) -> Iterator[Tree]:
    """Yield a LightGBM Booster's trees.

    Raises Unsupported for a random forest, or an objective outside LIGHTGBM_LOSSES. Reading a node raises it
    for a linear leaf, or a split that takes zero as missing.
    """
    model = booster.dump_model()
    if model.get("objective") not in LIGHTGBM_LOSSES or model["average_output"]:
        raise Unsupported

    def read(node: Any) -> Branch | float:
        if "leaf_coeff" in node or node.get("missing_type") == "Zero":
            raise Unsupported
        if "leaf_value" in node:
            return float(node["leaf_value"])
        links = node["split_feature"], node["left_child"], node["right_child"]
        if node["decision_type"] == "==":
            return Branch(*links, True, codes=tuple(map(int, str(node["threshold"]).split("||"))))
        # Where training had no missing values, LightGBM reads one as zero.
        missing_right = not node["default_left"] if node["missing_type"] == "NaN" else node["threshold"] < 0
        return Branch(*links, missing_right, node["threshold"])

    for tree in model["tree_info"]:
        yield tree["tree_structure"], read


def catboost_trees(model: Any) -> Iterator[Tree]:
    """Yield a CatBoost model's trees, which expect 32-bit inputs. The bias is left out.

    Raises Unsupported unless all its features are numeric, its loss is in CATBOOST_LOSSES, and it has at most
    MAX_NODES nodes.
    """
    import catboost

    try:
        loss = model.get_all_params()["loss_function"].partition(":")[0]
    # A sum of models has no settings.
    except catboost.CatBoostError:
        raise Unsupported from None
    if loss not in CATBOOST_LOSSES or 2 * model.get_tree_leaf_counts().sum() > MAX_NODES:
        raise Unsupported
    if (
        model.get_cat_feature_indices()
        or model.get_text_feature_indices()
        or model.get_embedding_feature_indices()
    ):
        raise Unsupported
    with tempfile.TemporaryDirectory() as folder:
        model.save_model(path := Path(folder, "trees.json"), "json")
        saved = json.loads(path.read_bytes())
    features = saved["features_info"]["float_features"]
    scale = saved["scale_and_bias"][0]
    for tree in saved["oblivious_trees"]:
        # A level has one split, which sets one bit of the leaf's number.
        def read(node: tuple[int, int], tree: Any = tree) -> Branch | float:
            level, leaf = node
            if level == len(tree["splits"] or ()):
                return float(scale * tree["leaf_values"][leaf])
            feature = features[(split := tree["splits"][level])["float_feature_index"]]
            children = (level + 1, leaf), (level + 1, leaf | 1 << level)
            missing_right = feature["nan_value_treatment"] == "AsTrue"
            return Branch(
                feature["flat_feature_index"], *children, missing_right, float(np.float32(split["border"]))
            )

        yield (0, 0), read


def histogram_trees(model: Any) -> Iterator[Tree]:
    """Yield the trees of scikit-learn's histogram gradient boosting, without its baseline.

    Raises Unsupported for categorical features, more than two classes, or a loss outside SCIKIT_LOSSES.
    """
    if (
        model.is_categorical_ is not None
        or model.n_trees_per_iteration_ != 1
        or model.loss not in SCIKIT_LOSSES
    ):
        raise Unsupported
    for (predictor,) in model._predictors:

        def read(index: int, nodes: Any = predictor.nodes) -> Branch | float:
            node = nodes[index]
            if node["is_leaf"]:
                return float(node["value"])
            return Branch(
                node["feature_idx"],
                node["left"],
                node["right"],
                not node["missing_go_to_left"],
                node["num_threshold"],
            )

        yield 0, read


def scikit_tree(tree: Any, values: np.ndarray) -> Tree:
    """Return the Tree of a fitted `tree_`, given a value for each node. It expects 32-bit inputs."""
    parts = (
        tree.feature,
        tree.children_left,
        tree.children_right,
        tree.missing_go_to_left == 0,
        tree.threshold,
    )
    splits = list(zip(*(part.tolist() for part in parts), strict=True))

    def read(node: int) -> Branch | float:
        return float(values[node]) if splits[node][1] < 0 else Branch(*splits[node])

    return 0, read


def gradient_boosting_trees(model: Any) -> Iterator[Tree]:
    """Yield the trees of scikit-learn's gradient boosting, times its learning rate.

    Raises Unsupported for a custom `init`, more than two classes, or a loss outside SCIKIT_LOSSES.
    """
    if model.loss not in SCIKIT_LOSSES or model.init is not None or model.estimators_.shape[1] != 1:
        raise Unsupported
    for (estimator,) in model.estimators_:
        yield scikit_tree(estimator.tree_, model.learning_rate * estimator.tree_.value.ravel())


def averaged_trees(estimators: list[Any]) -> Iterator[Tree]:
    """Yield a random forest's trees, scaled to sum to its prediction or its second class's probability.

    Raises Unsupported for more outputs or classes, or for more than MAX_NODES nodes.
    """
    shape = estimators[0].tree_.value.shape[1:]
    if shape not in ((1, 1), (1, 2)) or sum(each.tree_.node_count for each in estimators) > MAX_NODES:
        raise Unsupported
    for estimator in estimators:
        yield scikit_tree(estimator.tree_, estimator.tree_.value[:, 0, -1] / len(estimators))
