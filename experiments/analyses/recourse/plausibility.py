"""Plausibility tests: whether a changed value is usual among real people who resemble the changed row."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from sklearn.metrics import mutual_info_score
from sklearn.tree import DecisionTreeRegressor

from auditfolio.experiments.analyses.recourse.actions import Lever
from auditfolio.experiments.data.bins import Bins
from auditfolio.experiments.data.column import Column
from auditfolio.experiments.data.dataset import Dataset
from auditfolio.experiments.models.fast.leaf_sets import BITS, EVERY

ROWS = 20_000
# A column is conditioned on at most this many others, each with at least this Linfoot correlation with it.
MAX_COVARIATES = 3
MIN_CORRELATION = 0.3
# Peers are at least this many people, and this share of all, so that their range is more than chance.
MIN_PEERS = 50
PEER_SHARE = 0.005
# A number may not lie in this tail of its peers', nor a category be rarer among them.
TAIL = 0.01
# A category that is rare everywhere need only keep this part of its usual share.
USUAL_SHARE = 0.2
# A number's bins for mutual information, and the most levels of a category that are one-hot encoded.
BINS = 10
LEVELS = 20


@dataclass(frozen=True)
class Covariates:
    """The columns most associated with a tested column, by feature index.

    Calling it encodes them as the inputs of a tree.
    """

    columns: dict[int, Column]

    def __call__(self, x: np.ndarray) -> np.ndarray:
        parts = [_encode(column, x[:, index]) for index, column in self.columns.items()]
        return np.ascontiguousarray(np.column_stack(parts), np.float32)

    @cached_property
    def feature_indices(self) -> np.ndarray:
        """The feature index behind each encoded input."""
        widths = [_encode(column, np.zeros(1)).size for column in self.columns.values()]
        return np.repeat([*self.columns], widths)


class Peers:
    """A plausibility test for one column.

    A regression tree on its covariates groups real people into leaves, and each leaf records the range or the
    levels that are usual there.
    """

    def __init__(self, index: int, column: Column, covariates: Covariates, x: np.ndarray) -> None:
        """Fit the test for the feature at `index`. `x` has one row for each real person.

        Peers share a leaf of a tree that predicts the feature from its covariates. A number is usual in a
        leaf if it lies between the peers' TAIL quantiles, and never if nearly all of them lack it. A level is
        usual if enough of the peers have it.
        """
        self.index = index
        self.column = column
        self.covariates = covariates
        values = x[:, index]
        inputs = covariates(x)
        # A number is replaced by its rank.
        target = _encode(column, values) if column.is_category else np.searchsorted(np.sort(values), values)
        min_leaf_size = max(MIN_PEERS, round(PEER_SHARE * len(x)))
        learner = DecisionTreeRegressor(min_samples_leaf=min_leaf_size, max_leaf_nodes=BITS, random_state=0)
        self.tree = learner.fit(inputs, target).tree_
        leaves = self.tree.apply(inputs)
        self.leaves = np.unique(leaves)
        self.low, self.high = np.full((2, self.tree.node_count), np.nan)
        self.usual_levels = np.zeros((self.tree.node_count, len(column.levels)), bool)
        min_shares = np.minimum(TAIL, USUAL_SHARE * self._shares(values)) if column.is_category else 0
        for leaf in self.leaves:
            leaf_values = values[leaves == leaf]
            if column.is_category:
                self.usual_levels[leaf] = self._shares(leaf_values) >= min_shares
            # Where nearly all peers lack the number, having one is what is unusual.
            elif len(known := np.sort(leaf_values[~np.isnan(leaf_values)])) > 2 * TAIL * len(leaf_values) + 1:
                tail = int(np.ceil(TAIL * len(known)))
                self.low[leaf] = known[tail]
                self.high[leaf] = known[-1 - tail]

    def _shares(self, codes: np.ndarray) -> np.ndarray:
        """Return each level's share of `codes`. Missing values count in the total, but get no share."""
        known = codes[~np.isnan(codes)].astype(int)
        return np.bincount(known, minlength=len(self.column.levels)) / len(codes)

    def allow(self, starts: np.ndarray, person: np.ndarray, x: np.ndarray) -> np.ndarray:
        """Return a mask of the rows of `x` whose value is unchanged, missing, or usual among their peers.

        Each row is a change of `starts[person]`. An unusual number may also move towards its peers' range, if
        the row keeps the same peers.
        """
        start_leaves, leaves = np.split(
            self.tree.apply(self.covariates(np.vstack([starts, x]))), [len(starts)]
        )
        return self._is_plausible(starts[person, self.index], start_leaves[person], x[:, self.index], leaves)

    def possible(
        self, starts: np.ndarray, person: np.ndarray, x: np.ndarray, indices: list[int]
    ) -> np.ndarray:
        """Return, for each row of `x`, a 64-bit set of the leaves in which it could pass.

        Only the features at `indices` are looked at. Each row is a change of `starts[person]`.
        """
        used_inputs = np.flatnonzero([feature in indices for feature in self.covariates.feature_indices])
        if not (len(used_inputs) or self.index in indices):
            return np.full(len(x), np.uint64(EVERY))
        inputs = self.covariates(x)
        above, up_to = self._boxes
        inside = np.ones((len(x), len(self.leaves)), bool)
        for i in used_inputs:
            inside &= (inputs[:, [i]] > above[:, i]) & (inputs[:, [i]] <= up_to[:, i])
        if self.index in indices:
            current = starts[person, self.index]
            start_leaves = self.tree.apply(self.covariates(starts))[person]
            inside &= self._is_plausible(
                current[:, None], start_leaves[:, None], x[:, [self.index]], self.leaves
            )
        return inside @ (np.uint64(1) << np.arange(len(self.leaves), dtype=np.uint64))

    @cached_property
    def _boxes(self) -> np.ndarray:
        """The exclusive lower and inclusive upper bounds of each leaf: 2 × leaves × inputs."""
        tree = self.tree
        boxes = np.empty((2, tree.node_count, tree.n_features))
        boxes[0, 0] = -np.inf
        boxes[1, 0] = np.inf
        for node in np.flatnonzero(tree.children_left >= 0):
            left = tree.children_left[node]
            right = tree.children_right[node]
            boxes[:, left] = boxes[:, right] = boxes[:, node]
            boxes[1, left, tree.feature[node]] = boxes[0, right, tree.feature[node]] = tree.threshold[node]
        return boxes[:, self.leaves]

    def _is_plausible(
        self, current: np.ndarray, start_leaf: np.ndarray, values: np.ndarray, leaf: np.ndarray
    ) -> np.ndarray:
        """Return whether each value is allowed in `leaf`. An unchanged or missing value always is.

        The person starts at the value `current` in `start_leaf`. In that leaf, the usual range of a number is
        extended to include `current`. The arguments broadcast together.
        """
        unchanged = (values == current) | np.isnan(values)
        if self.column.is_category:
            return unchanged | self.usual_levels[leaf, np.nan_to_num(values).astype(int)]
        # Someone who is unusual already may move towards their peers.
        own_bound = np.where(leaf == start_leaf, current, np.nan)
        return unchanged | (values >= np.fmin(self.low[leaf], own_bound)) & (
            values <= np.fmax(self.high[leaf], own_bound)
        )


def allow(tests: list[Peers], starts: np.ndarray, person: np.ndarray, x: np.ndarray) -> np.ndarray:
    """Return a mask of the rows of `x` that pass every test. Each row is a change of `starts[person]`."""
    allowed = np.ones(len(x), bool)
    for test in tests:
        allowed &= test.allow(starts, person, x)
    return allowed


def peers(dataset: Dataset, levers: list[Lever], rng: np.random.Generator) -> list[list[Peers]]:
    """Return, for each lever, a test of each column that it changes and that has covariates.

    A column's covariates are up to MAX_COVARIATES features whose Linfoot correlation with it is highest and
    at least MIN_CORRELATION. Sensitive columns, and those that the same lever changes, are never covariates.
    Every list is empty if there are under twice MIN_PEERS people.
    """
    rows = dataset.sample_of_all(ROWS, rng)
    x = rows.x[np.unique(rows.people, return_index=True)[1]]
    if len(x) < 2 * MIN_PEERS:
        return [[] for _ in levers]
    binned = [
        Bins.of(column, values, BINS).codes(values)
        for column, values in zip(dataset.features, x.T, strict=True)
    ]

    # No plan is closed to a person because few in their group have taken it.
    sensitive = {name for grouping in dataset.groupings for name in grouping.columns}
    candidates = [feature for feature, name in enumerate(dataset.feature_names) if name not in sensitive]

    def covariates(index: int, lever: Lever) -> Covariates:
        # Columns that scale together keep the proportions of a real person, so they need no test.
        others = [other for other in candidates if other not in lever.indices]
        strength = {other: _linfoot_correlation(binned[index], binned[other]) for other in others}
        strongest = sorted(others, key=lambda other: -strength[other])[:MAX_COVARIATES]
        return Covariates(
            {other: dataset.features[other] for other in strongest if strength[other] >= MIN_CORRELATION}
        )

    return [
        [
            Peers(index, dataset.features[index], found, x)
            for index in lever.indices
            if (found := covariates(index, lever)).columns
        ]
        for lever in levers
    ]


def _encode(column: Column, values: np.ndarray) -> np.ndarray:
    """Return a column's values as a tree's inputs, of shape (rows, inputs) or, for a number, (rows,).

    A category gets a flag for each of its LEVELS commonest levels, and one for missing. A number is scaled by
    the column's range and clipped to [0, 1], with -1 for missing.
    """
    if column.is_category:
        return np.column_stack([values[:, None] == column.common[:LEVELS], np.isnan(values)])
    scaled = ((values - column.low) / (column.high - column.low or 1)).clip(0, 1)
    return np.where(np.isnan(scaled), -1, scaled)


def _linfoot_correlation(first: np.ndarray, second: np.ndarray) -> float:
    """Return Linfoot's informational correlation of two arrays of codes, from 0 to 1.

    Twice the small-sample bias is first subtracted from their mutual information.
    """
    width = second.max() + 1
    counts = np.bincount(first * width + second, minlength=(first.max() + 1) * width).reshape(-1, width)
    counts = counts[counts.any(1)][:, counts.any(0)]
    bias = (counts.shape[0] - 1) * (counts.shape[1] - 1) / (2 * len(first))
    information = mutual_info_score(None, None, contingency=counts)
    return float(np.sqrt(1 - np.exp(-2 * max(0, information - 2 * bias))))
