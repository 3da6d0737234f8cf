"""Whether a changed row describes someone who could exist."""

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
# A column is judged beside at most this many others, each as tied to it as by a correlation of TIED.
MOST_TIES, TIED = 3, 0.3
# Peers are at least this many people, and this share of all, so that their range is more than chance.
MIN_PEERS, PEER_SHARE = 50, 0.005
# A number may not lie in this tail of its peers', nor a category be rarer among them.
TAIL = 0.01
# A category that is rare everywhere need only keep this part of its usual share.
USUAL_SHARE = 0.2
# The bands of a number by which ties are measured, and the levels of a category by which peers are found.
BANDS, LEVELS = 10, 20


@dataclass(frozen=True)
class Ties:
    """The columns most tied to one, as the inputs of a tree."""

    columns: dict[int, Column]

    def __call__(self, x: np.ndarray) -> np.ndarray:
        parts = [_spread(column, x[:, index]) for index, column in self.columns.items()]
        return np.ascontiguousarray(np.column_stack(parts), np.float32)

    @cached_property
    def owners(self) -> np.ndarray:
        """The place of the column behind each input."""
        widths = [_spread(column, np.zeros(1)).size for column in self.columns.values()]
        return np.repeat([*self.columns], widths)


class Peers:
    """What one column holds among real people who are alike in its ties: the leaves of a regression tree."""

    def __init__(self, index: int, column: Column, ties: Ties, x: np.ndarray) -> None:
        self.index, self.column, self.ties = index, column, ties
        values, inputs = x[:, index], ties(x)
        target = _spread(column, values) if column.is_category else np.searchsorted(np.sort(values), values)
        size = max(MIN_PEERS, round(PEER_SHARE * len(x)))
        learner = DecisionTreeRegressor(min_samples_leaf=size, max_leaf_nodes=BITS, random_state=0)
        self.tree = learner.fit(inputs, target).tree_
        leaves = self.tree.apply(inputs)
        self.leaves = np.unique(leaves)
        self.low, self.high = np.full((2, self.tree.node_count), np.nan)
        self.held = np.zeros((self.tree.node_count, len(column.levels)), bool)
        least = np.minimum(TAIL, USUAL_SHARE * self._shares(values)) if column.is_category else 0
        for leaf in self.leaves:
            own = values[leaves == leaf]
            if column.is_category:
                self.held[leaf] = self._shares(own) >= least
            # Where nearly all peers lack the number, having one is what is unusual.
            elif len(known := np.sort(own[~np.isnan(own)])) > 2 * TAIL * len(own) + 1:
                tail = int(np.ceil(TAIL * len(known)))
                self.low[leaf], self.high[leaf] = known[tail], known[-1 - tail]

    def _shares(self, codes: np.ndarray) -> np.ndarray:
        known = codes[~np.isnan(codes)].astype(int)
        return np.bincount(known, minlength=len(self.column.levels)) / len(codes)

    def allow(self, starts: np.ndarray, person: np.ndarray, x: np.ndarray) -> np.ndarray:
        """Marks the rows that keep the value in `starts[person]`, or take one that their peers have."""
        own, leaves = np.split(self.tree.apply(self.ties(np.vstack([starts, x]))), [len(starts)])
        return self._hold(starts[person, self.index], own[person], x[:, self.index], leaves)

    def possible(
        self, starts: np.ndarray, person: np.ndarray, x: np.ndarray, places: list[int]
    ) -> np.ndarray:
        """For each row, as bits: the leaves in which it could pass, going only by the columns at `places`."""
        read = np.flatnonzero([owner in places for owner in self.ties.owners])
        if not (len(read) or self.index in places):
            return np.full(len(x), np.uint64(EVERY))
        inputs, (above, up_to) = self.ties(x), self._boxes
        inside = np.ones((len(x), len(self.leaves)), bool)
        for at in read:
            inside &= (inputs[:, [at]] > above[:, at]) & (inputs[:, [at]] <= up_to[:, at])
        if self.index in places:
            now, own = starts[person, self.index], self.tree.apply(self.ties(starts))[person]
            inside &= self._hold(now[:, None], own[:, None], x[:, [self.index]], self.leaves)
        return inside @ (np.uint64(1) << np.arange(len(self.leaves), dtype=np.uint64))

    @cached_property
    def _boxes(self) -> np.ndarray:
        """What each input is above, and at most, in each leaf."""
        tree = self.tree
        boxes = np.empty((2, tree.node_count, tree.n_features))
        boxes[0, 0], boxes[1, 0] = -np.inf, np.inf
        for node in np.flatnonzero(tree.children_left >= 0):
            left, right = tree.children_left[node], tree.children_right[node]
            boxes[:, left] = boxes[:, right] = boxes[:, node]
            boxes[1, left, tree.feature[node]] = boxes[0, right, tree.feature[node]] = tree.threshold[node]
        return boxes[:, self.leaves]

    def _hold(self, now: np.ndarray, own: np.ndarray, values: np.ndarray, leaf: np.ndarray) -> np.ndarray:
        """Whether each value may stand in its leaf, for someone who has `now` in the leaf `own`."""
        kept = (values == now) | np.isnan(values)
        if self.column.is_category:
            return kept | self.held[leaf, np.nan_to_num(values).astype(int)]
        # Someone who is unusual already may move towards their peers.
        reach = np.where(leaf == own, now, np.nan)
        return kept | (values >= np.fmin(self.low[leaf], reach)) & (values <= np.fmax(self.high[leaf], reach))


def allow(tests: list[Peers], starts: np.ndarray, person: np.ndarray, x: np.ndarray) -> np.ndarray:
    """Marks the rows that pass every test. Each is a change of `starts[person]`."""
    allowed = np.ones(len(x), bool)
    for test in tests:
        allowed &= test.allow(starts, person, x)
    return allowed


def peers(dataset: Dataset, levers: list[Lever], rng: np.random.Generator) -> list[list[Peers]]:
    """For each lever, a test of each column that it changes and that has ties."""
    rows = dataset.sample_of_all(ROWS, rng)
    x = rows.x[np.unique(rows.people, return_index=True)[1]]
    if len(x) < 2 * MIN_PEERS:
        return [[] for _ in levers]
    bands = [
        Bins.of(column, values, BANDS).codes(values)
        for column, values in zip(dataset.features, x.T, strict=True)
    ]

    # No plan is closed to a person because few in their group have taken it.
    sensitive = {name for grouping in dataset.groupings for name in grouping.columns}
    candidates = [place for place, name in enumerate(dataset.feature_names) if name not in sensitive]

    def ties(index: int, lever: Lever) -> Ties:
        # Columns that scale together keep the proportions of a real person, so they need no test.
        others = [other for other in candidates if other not in lever.places]
        strength = {other: _strength(bands[index], bands[other]) for other in others}
        strongest = sorted(others, key=lambda other: -strength[other])[:MOST_TIES]
        return Ties({other: dataset.features[other] for other in strongest if strength[other] >= TIED})

    return [
        [
            Peers(index, dataset.features[index], tied, x)
            for index in lever.places
            if (tied := ties(index, lever)).columns
        ]
        for lever in levers
    ]


def _spread(column: Column, values: np.ndarray) -> np.ndarray:
    """A category as a flag for each common level; a number from 0 to 1, with a gap below them all."""
    if column.is_category:
        return np.column_stack([values[:, None] == column.common[:LEVELS], np.isnan(values)])
    scaled = ((values - column.low) / (column.high - column.low or 1)).clip(0, 1)
    return np.where(np.isnan(scaled), -1, scaled)


def _strength(first: np.ndarray, second: np.ndarray) -> float:
    """Linfoot's correlation, from the mutual information less twice what chance alone gives."""
    width = second.max() + 1
    counts = np.bincount(first * width + second, minlength=(first.max() + 1) * width).reshape(-1, width)
    counts = counts[counts.any(1)][:, counts.any(0)]
    chance = (counts.shape[0] - 1) * (counts.shape[1] - 1) / (2 * len(first))
    information = mutual_info_score(None, None, contingency=counts)
    return float(np.sqrt(1 - np.exp(-2 * max(0, information - 2 * chance))))
