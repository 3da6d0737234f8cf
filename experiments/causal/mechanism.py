"""How one column follows from its direct causes, as the held-out rows show it."""

import numpy as np
import pandas as pd

from auditfolio.experiments.data.dataset import Dataset

NEIGHBOURS = 50
# Neighbours are sought once for each cell of a grid over the numeric causes, and not for each row.
GRID_CELLS = 1000
MIN_STEPS, MAX_STEPS = 3, 64
MISSING = -1


class Mechanism:
    """Draws a column from donors: the NEIGHBOURS or more held-out rows whose causes are most alike.

    Under weights that is their effective number, and each is drawn as often as it weighs.
    A number counts by its rank, from 0 to 1. Another category, or a gap against a value, counts as 1.
    """

    def __init__(self, dataset: Dataset, name: str, causes: list[str]) -> None:
        self.values, self._causes = dataset.values(name), causes
        numbers = [cause for cause in causes if not dataset.column(cause).is_category]
        self._steps = int(np.clip(GRID_CELLS ** (1 / max(len(numbers), 1)), MIN_STEPS, MAX_STEPS))
        self._grids = {cause: _grid(dataset.values(cause), self._steps) for cause in numbers}
        self._is_number = np.array([cause in numbers for cause in causes], bool)
        self._cells, cell_of = self._cells_of({cause: dataset.values(cause) for cause in causes})
        self._members = np.split(np.argsort(cell_of, kind="stable"), np.cumsum(np.bincount(cell_of))[:-1])
        self._weights, relative = dataset.test.weights, dataset.test.design.relative
        self._sums = [np.bincount(cell_of, relative**power) for power in (1, 2)]
        self._known: dict[bytes, np.ndarray] = {}

    def donors(self, values: dict[str, np.ndarray], quantiles: np.ndarray) -> np.ndarray:
        """For each row of `values`, the held-out row at that quantile of the column among its donors."""
        cells, cell_of = self._cells_of(values)
        pools = [self._pool(cell) for cell in cells]
        sizes = np.array([len(pool) for pool in pools])
        donors, ends = np.concatenate(pools), np.cumsum(sizes)
        first, last = (ends - sizes)[cell_of], ends[cell_of] - 1
        if self._weights is None:
            return donors[first + (quantiles * sizes[cell_of]).astype(int)]
        below = np.append(0, np.cumsum(self._weights[donors]))
        wanted = below[first] + quantiles * (below[last + 1] - below[first])
        return donors[(np.searchsorted(below, wanted, "right") - 1).clip(first, last)]

    def _cells_of(self, values: dict[str, np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
        """The distinct cells, as a code for each cause, and each row's cell."""
        codes = np.column_stack([self._codes(cause, values[cause]) for cause in self._causes])
        cell_of = np.zeros(len(codes), int)
        for column in codes.T:
            cell_of = pd.factorize(cell_of * (column.max() + 2) + column + 1)[0]
        example = np.empty(cell_of.max() + 1, int)
        example[cell_of] = np.arange(len(codes))
        return codes[example], cell_of

    def _codes(self, cause: str, values: np.ndarray) -> np.ndarray:
        codes = values
        if cause in self._grids:
            edges, steps = self._grids[cause]
            codes = steps[np.searchsorted(edges, values)]
        return np.where(np.isnan(values), MISSING, codes).astype(int)

    def _pool(self, cell: np.ndarray) -> np.ndarray:
        """The cell's donors, in the order of their values."""
        if (key := cell.tobytes()) not in self._known:
            ranked = self._is_number & (cell != MISSING) & (self._cells != MISSING)
            distance = np.where(ranked, np.abs(self._cells - cell), self._steps * (self._cells != cell)).sum(
                1
            )
            total, squares = (np.cumsum(np.bincount(distance, sums)) for sums in self._sums)
            enough = (total > 0) & (total**2 >= NEIGHBOURS * squares)
            near = np.flatnonzero(distance <= np.append(enough, True).argmax())
            pool = np.concatenate([self._members[index] for index in near])
            self._known[key] = pool[np.argsort(self.values[pool], kind="stable")]
        return self._known[key]


def _grid(values: np.ndarray, steps: int) -> tuple[np.ndarray, np.ndarray]:
    """The edges between steps of rank, and the step below each edge and above the last."""
    distinct, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    if not len(distinct):
        return distinct, np.zeros(1, int)
    step = ((np.cumsum(counts) - counts / 2) / counts.sum() * steps).astype(int)
    last = np.flatnonzero(np.diff(step))
    return (distinct[last] + distinct[last + 1]) / 2, np.append(step[last], step[-1])
