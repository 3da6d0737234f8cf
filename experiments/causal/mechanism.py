"""How one column follows from its direct causes, as the held-out rows show it."""

from itertools import pairwise

import numpy as np
import pandas as pd

from auditfolio.experiments.data.dataset import Dataset

NEIGHBOURS = 50
# Neighbours are sought once for each cell of a grid over the numeric causes, and not for each row.
GRID_CELLS = 1000
MIN_STEPS, MAX_STEPS = 3, 64
MISSING = -1
# Distances between cells that are held at a time.
PAIRS_AT_ONCE = 2**17


class Mechanism:
    """Draws a column from donors: the NEIGHBOURS or more held-out rows whose causes are most alike.

    Under weights that is their effective number, and each is drawn as often as it weighs.
    A number counts by its rank, from 0 to 1. Another category, or a gap against a value, counts as 1.
    """

    def __init__(self, dataset: Dataset, name: str, causes: list[str]) -> None:
        self.values, self.causes = dataset.values(name), causes
        numbers = [cause for cause in causes if not dataset.column(cause).is_category]
        self._steps = int(np.clip(GRID_CELLS ** (1 / max(len(numbers), 1)), MIN_STEPS, MAX_STEPS))
        self._grids = {cause: _grid(dataset.values(cause), self._steps) for cause in numbers}
        self._held = {cause: self._codes(cause, dataset.values(cause)) for cause in causes}
        self._cells, cell_of = _distinct([*self._held.values()])
        self._counts, self._ordered = np.bincount(cell_of), np.lexsort([cell_of, self.values])
        # Cell after cell, the places of its rows in `_ordered`.
        self._ranks = np.argsort(cell_of[self._ordered], kind="stable")
        self._weights, relative = dataset.test.weights, dataset.test.design.relative
        self._sums = [np.bincount(cell_of, relative**power) for power in (1, 2)]
        self._known: dict[bytes, np.ndarray] = {}

    def donors(
        self, values: dict[str, np.ndarray], lent: dict[str, np.ndarray], quantiles: np.ndarray
    ) -> np.ndarray:
        """Worlds by draws: the held-out row at each draw's quantile of the column among its donors.

        Each cause, in that shape too, is taken from the held-out rows in `lent`, or else from `values`.
        """
        codes = [
            self._held[cause][lent[cause]] if cause in lent else self._codes(cause, values[cause])
            for cause in self.causes
        ]
        cells, cell_of = _distinct([own.ravel() for own in codes])
        pools, cell_of = self._pools(cells), cell_of.reshape(-1, len(quantiles))
        if self._weights is None:
            return _draw(pools, cell_of, quantiles, None)
        # A world at a time, so that rounding in the sums of weights does not depend on the other worlds.
        worlds = map(pd.factorize, cell_of)
        return np.array(
            [_draw([pools[at] for at in used], own, quantiles, self._weights) for own, used in worlds]
        )

    def _codes(self, cause: str, values: np.ndarray) -> np.ndarray:
        codes = values
        if cause in self._grids:
            edges, steps = self._grids[cause]
            codes = steps[np.searchsorted(edges, values)]
        return np.where(np.isnan(values), MISSING, codes).astype(np.int32)

    def _pools(self, cells: np.ndarray) -> list[np.ndarray]:
        """Each cell's donors, in the order of their values."""
        keys = cells.view(f"V{cells[0].nbytes}").ravel().tolist()
        new = [at for at, key in enumerate(keys) if key not in self._known]
        count = max(1, PAIRS_AT_ONCE // len(self._cells))
        for part in (new[start : start + count] for start in range(0, len(new), count)):
            self._known.update(
                zip([keys[at] for at in part], self._members(self._near(cells[part])), strict=True)
            )
        return [self._known[key] for key in keys]

    def _near(self, cells: np.ndarray) -> np.ndarray:
        """For each cell, marks the nearest held-out cells that have NEIGHBOURS between them, or else all."""
        distance = np.zeros((len(cells), len(self._cells)), np.int32)
        for cause, own, held in zip(self.causes, cells.T, self._cells.T, strict=True):
            codes, line = np.unique(own, return_inverse=True)
            codes = codes[:, None]
            ranked = (cause in self._grids) & (codes != MISSING) & (held != MISSING)
            apart = np.where(ranked, np.abs(held - codes), self._steps * (held != codes))
            distance += apart.astype(np.int32)[line]
        width = distance.max() + 1
        slots = (distance + width * np.arange(len(cells))[:, None]).ravel()
        total, squares = (
            np.bincount(slots, np.tile(sums, len(cells)), width * len(cells)).reshape(-1, width).cumsum(1)
            for sums in self._sums
        )
        enough = (total > 0) & (total**2 >= NEIGHBOURS * squares)
        enough[:, -1] = True
        return distance <= enough.argmax(1)[:, None]

    def _members(self, near: np.ndarray) -> list[np.ndarray]:
        """For each line, the rows of the marked cells, in the order of their values."""
        line, cell = np.divmod(np.flatnonzero(near), near.shape[1])
        counts, rows = self._counts[cell], len(self.values)
        ends = np.cumsum(counts)
        ranks = self._ranks[np.arange(ends[-1]) + np.repeat(np.cumsum(self._counts)[cell] - ends, counts)]
        keys = np.sort(np.repeat(line * rows, counts) + ranks)
        members, edges = self._ordered[keys % rows], np.searchsorted(keys, np.arange(len(near) + 1) * rows)
        return [members[start:end] for start, end in pairwise(edges.tolist())]


def _distinct(codes: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """The distinct cells, as a code for each cause, and each row's cell."""
    cell_of = np.zeros(len(codes[0]), int)
    for column in codes:
        cell_of = pd.factorize(cell_of * (column.max() + 2) + column + 1)[0]
    example = np.empty(cell_of.max() + 1, int)
    example[cell_of] = np.arange(len(cell_of))
    return np.column_stack([column[example] for column in codes]), cell_of


def _draw(
    pools: list[np.ndarray], pool_of: np.ndarray, quantiles: np.ndarray, weights: np.ndarray | None
) -> np.ndarray:
    sizes = np.array([len(pool) for pool in pools])
    donors, ends = np.concatenate(pools), np.cumsum(sizes)
    first = (ends - sizes)[pool_of]
    if weights is None:
        return donors[first + (quantiles * sizes[pool_of]).astype(int)]
    below, last = np.append(0, np.cumsum(weights[donors])), ends[pool_of] - 1
    wanted = below[first] + quantiles * (below[last + 1] - below[first])
    return donors[(np.searchsorted(below, wanted, "right") - 1).clip(first, last)]


def _grid(values: np.ndarray, steps: int) -> tuple[np.ndarray, np.ndarray]:
    """The edges between steps of rank, and the step below each edge and above the last."""
    distinct, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    if not len(distinct):
        return distinct, np.zeros(1, int)
    step = ((np.cumsum(counts) - counts / 2) / counts.sum() * steps).astype(int)
    last = np.flatnonzero(np.diff(step))
    return (distinct[last] + distinct[last + 1]) / 2, np.append(step[last], step[-1])
