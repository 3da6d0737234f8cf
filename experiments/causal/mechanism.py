"""A nearest-neighbour model of one column given its direct causes, fitted on the held-out rows."""

from itertools import pairwise

import numpy as np
import pandas as pd

from auditfolio.experiments.data.dataset import Dataset

NEIGHBOURS = 50
# Neighbours are sought once for each cell of a grid over the numeric causes, and not for each row.
GRID_CELLS = 1000
MIN_STEPS = 3
MAX_STEPS = 64
MISSING = -1
# Distances between cells that are held at a time.
PAIRS_AT_ONCE = 2**17


class Mechanism:
    """Draws a column from donors: the NEIGHBOURS or more held-out rows with the most similar causes.

    With weights, that is their effective number, and they are drawn in proportion to their weights. The
    distance is a sum over the causes. A number counts by its rank, from 0 to 1. A different category, or a
    missing value against a known one, counts as 1.
    """

    def __init__(self, dataset: Dataset, name: str, causes: list[str]) -> None:
        """Index the held-out rows by their values of `causes`, as donors of the column `name`.

        Numeric causes are cut into steps of rank, which are coarser the more such causes there are. `causes`
        must not be empty.
        """
        self.values = dataset.values(name)
        self.causes = causes
        numbers = [cause for cause in causes if not dataset.column(cause).is_category]
        self._steps = int(np.clip(GRID_CELLS ** (1 / max(len(numbers), 1)), MIN_STEPS, MAX_STEPS))
        self._grids = {cause: _grid(dataset.values(cause), self._steps) for cause in numbers}
        self._held_out_codes = {cause: self._codes(cause, dataset.values(cause)) for cause in causes}
        self._cells, cell_of = _distinct([*self._held_out_codes.values()])
        self._counts = np.bincount(cell_of)
        self._ordered = np.lexsort([cell_of, self.values])
        # Cell after cell, the indices of its rows in `_ordered`.
        self._ranks = np.argsort(cell_of[self._ordered], kind="stable")
        self._weights = dataset.test.weights
        relative = dataset.test.design.relative
        self._sums = [np.bincount(cell_of, relative**power) for power in (1, 2)]
        self._pool_cache: dict[bytes, np.ndarray] = {}

    def donors(
        self, values: dict[str, np.ndarray], donor_rows: dict[str, np.ndarray], quantiles: np.ndarray
    ) -> np.ndarray:
        """Return the index of the donor at each draw's quantile of the column, with shape (worlds, draws).

        `quantiles` has shape (draws,). Each cause, with shape (worlds, draws), comes from the held-out
        indices in `donor_rows` if it is there, or else from `values`.
        """
        codes = [
            self._held_out_codes[cause][donor_rows[cause]]
            if cause in donor_rows
            else self._codes(cause, values[cause])
            for cause in self.causes
        ]
        cells, cell_of = _distinct([cause_codes.ravel() for cause_codes in codes])
        pools = self._pools(cells)
        cell_of = cell_of.reshape(-1, len(quantiles))
        if self._weights is None:
            return _draw(pools, cell_of, quantiles, None)
        # A world at a time, so that rounding in the sums of weights does not depend on the other worlds.
        worlds = map(pd.factorize, cell_of)
        return np.array(
            [
                _draw([pools[index] for index in used], world_cells, quantiles, self._weights)
                for world_cells, used in worlds
            ]
        )

    def _codes(self, cause: str, values: np.ndarray) -> np.ndarray:
        """Return a cause's integer codes: a number's step of rank, a category's code, or MISSING."""
        codes = values
        if cause in self._grids:
            edges, steps = self._grids[cause]
            codes = steps[np.searchsorted(edges, values)]
        return np.where(np.isnan(values), MISSING, codes).astype(np.int32)

    def _pools(self, cells: np.ndarray) -> list[np.ndarray]:
        """Return the donors' indices for each of `cells` (cells, causes), sorted by value and cached."""
        keys = cells.view(f"V{cells[0].nbytes}").ravel().tolist()
        uncached = [index for index, key in enumerate(keys) if key not in self._pool_cache]
        batch_size = max(1, PAIRS_AT_ONCE // len(self._cells))
        for batch in (uncached[start : start + batch_size] for start in range(0, len(uncached), batch_size)):
            self._pool_cache.update(
                zip([keys[index] for index in batch], self._members(self._near(cells[batch])), strict=True)
            )
        return [self._pool_cache[key] for key in keys]

    def _near(self, cells: np.ndarray) -> np.ndarray:
        """Return a mask (cells, held-out cells) of the held-out cells that lie nearest to each of `cells`.

        It reaches to the smallest distance that holds NEIGHBOURS effective rows, ties included, or else to
        all.
        """
        distance = np.zeros((len(cells), len(self._cells)), np.int32)
        for cause, query, held in zip(self.causes, cells.T, self._cells.T, strict=True):
            codes, inverse = np.unique(query, return_inverse=True)
            codes = codes[:, None]
            is_ranked = (cause in self._grids) & (codes != MISSING) & (held != MISSING)
            cause_distance = np.where(is_ranked, np.abs(held - codes), self._steps * (held != codes))
            distance += cause_distance.astype(np.int32)[inverse]
        width = distance.max() + 1
        slots = (distance + width * np.arange(len(cells))[:, None]).ravel()
        total, squares = (
            np.bincount(slots, np.tile(sums, len(cells)), width * len(cells)).reshape(-1, width).cumsum(1)
            for sums in self._sums
        )
        # Kish's effective sample size within each distance is total**2 / squares.
        enough = (total > 0) & (total**2 >= NEIGHBOURS * squares)
        enough[:, -1] = True
        return distance <= enough.argmax(1)[:, None]

    def _members(self, near: np.ndarray) -> list[np.ndarray]:
        """Return, for each row of the mask `near`, the indices of its cells' rows, sorted by value."""
        query, cell = np.divmod(np.flatnonzero(near), near.shape[1])
        counts = self._counts[cell]
        rows = len(self.values)
        ends = np.cumsum(counts)
        ranks = self._ranks[np.arange(ends[-1]) + np.repeat(np.cumsum(self._counts)[cell] - ends, counts)]
        keys = np.sort(np.repeat(query * rows, counts) + ranks)
        members = self._ordered[keys % rows]
        edges = np.searchsorted(keys, np.arange(len(near) + 1) * rows)
        return [members[start:end] for start, end in pairwise(edges.tolist())]


def _distinct(codes: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """Return the distinct combinations of codes, with shape (cells, causes), and each row's cell.

    The cells are in the order of first appearance. `codes` has one array for each cause, and no code under
    -1.
    """
    cell_of = np.zeros(len(codes[0]), int)
    for column in codes:
        cell_of = pd.factorize(cell_of * (column.max() + 2) + column + 1)[0]
    example = np.empty(cell_of.max() + 1, int)
    example[cell_of] = np.arange(len(cell_of))
    return np.column_stack([column[example] for column in codes]), cell_of


def _draw(
    pools: list[np.ndarray], pool_of: np.ndarray, quantiles: np.ndarray, weights: np.ndarray | None
) -> np.ndarray:
    """Return the donor at each quantile of its pool, shaped like `pool_of`. Any `weights` are by row."""
    sizes = np.array([len(pool) for pool in pools])
    donors = np.concatenate(pools)
    ends = np.cumsum(sizes)
    first = (ends - sizes)[pool_of]
    if weights is None:
        return donors[first + (quantiles * sizes[pool_of]).astype(int)]
    below = np.append(0, np.cumsum(weights[donors]))
    last = ends[pool_of] - 1
    wanted = below[first] + quantiles * (below[last + 1] - below[first])
    return donors[(np.searchsorted(below, wanted, "right") - 1).clip(first, last)]


def _grid(values: np.ndarray, steps: int) -> tuple[np.ndarray, np.ndarray]:
    """Divide a numeric column into at most `steps` bins by rank.

    Returns the edges between the bins, and each bin's step of rank, of which there is one more than edges.
    """
    distinct, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    if not len(distinct):
        return distinct, np.zeros(1, int)
    step = ((np.cumsum(counts) - counts / 2) / counts.sum() * steps).astype(int)
    last = np.flatnonzero(np.diff(step))
    return (distinct[last] + distinct[last + 1]) / 2, np.append(step[last], step[-1])
