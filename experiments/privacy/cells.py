"""Partition the held-out rows into cells that no published sum tells apart.

The ledger's work then grows with the number of cells, and not of rows.
"""

from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse

from auditfolio.experiments.models.fast.compiling import compiler
from auditfolio.privacy_limits import MIN_PEOPLE

# The most people that a small group has.
SMALL = MIN_PEOPLE - 1
# Enough cells to hold SMALL people, unless those have many rows each. Then the bound is only looser.
LARGEST_CELLS = 64
# Each person counts for at least this, so that nearly all can be passed over.
NEGLIGIBLE = 0.005

compiled = compiler()


class Cells:
    """A partition of the rows. `of_row` holds each row's cell, and `weights` each cell's size in people.

    A row weighs 1 / (its person's rows), so that each person weighs 1.
    """

    def __init__(self, of_row: np.ndarray, person: np.ndarray, row_weights: np.ndarray) -> None:
        """Build the partition from each row's cell, person and weight, all of shape (rows,).

        Cells must be numbered from 0, with none empty.
        """
        self.of_row = of_row
        self._person = person
        self._row_weights = row_weights
        self.weights = np.bincount(of_row, row_weights)
        # A row of each cell: `values[cells.example]` turns a value for each row into one for each cell.
        self.example = np.empty(len(self.weights), int)
        self.example[of_row] = np.arange(len(of_row))

    @classmethod
    def of(cls, people: np.ndarray) -> "Cells":
        """Return the partition with all rows in one cell. `people` identifies each row's person."""
        person = pd.factorize(people)[0]
        return cls(np.zeros(len(people), int), person, 1 / np.bincount(person)[person])

    def __len__(self) -> int:
        return len(self.weights)

    def split(self, *columns: np.ndarray) -> "Cells":
        """Return finer cells, within each of which every column is constant; or `self` if none splits.

        The columns must have no missing values.
        """
        of_row = self.of_row
        for column in columns:
            codes, distinct = pd.factorize(column)
            of_row = pd.factorize(of_row * len(distinct) + codes)[0]
        return self if of_row.max() < len(self) else Cells(of_row, self._person, self._row_weights)

    def are_small(self, chosen: np.ndarray) -> bool:
        """Whether the cells in the mask `chosen` hold 1 to SMALL people.

        Anyone with a row in those cells counts as a whole person.
        """
        if not 0 < self.weights[chosen].sum() < MIN_PEOPLE:
            return False
        return len(np.unique(self._people[np.flatnonzero(chosen)].indices)) <= SMALL

    def small_group_bound(self, values: np.ndarray) -> float:
        """Return a bound like `small_group_sum`, but faster, and looser if a person has several rows."""
        return float(_greedy_bound(values, self.weights, LARGEST_CELLS if self.has_repeats else SMALL))

    def small_group_sum(self, values: np.ndarray) -> float:
        """Return an upper bound on the weighted sum of `values` over the rows of any SMALL people.

        `values` is non-negative, with shape (cells,).
        """
        by_cell = self._people
        by_person = self._by_person
        return float(
            _sum_of_top_means(
                values, by_cell.indptr, by_cell.indices, by_person.indptr, by_person.indices, by_person.data
            )
        )

    @cached_property
    def has_repeats(self) -> bool:
        """Whether any person has several rows."""
        return bool((self._row_weights < 1).any())

    @cached_property
    def _people(self) -> sparse.csr_array:
        """Each person's weight in each cell, with shape (cells, people)."""
        return sparse.csr_array((self._row_weights, (self.of_row, self._person)))

    @cached_property
    def _by_person(self) -> sparse.csr_array:
        """The transpose of `_people`, with shape (people, cells)."""
        return self._people.T.tocsr()


@compiled
def _insert_sorted(largest: np.ndarray, keys: np.ndarray, value: float, key: int) -> None:
    """Insert `value` into the descending `largest`, and `key` into `keys`, dropping the last entries.

    The last entries are overwritten even if `value` is smaller, so the caller must compare first.
    """
    index = len(largest) - 1
    while index and largest[index - 1] < value:
        largest[index], keys[index] = largest[index - 1], keys[index - 1]
        index -= 1
    largest[index], keys[index] = value, key


@compiled
def _greedy_bound(values: np.ndarray, weights: np.ndarray, max_cells: int) -> float:
    """Return the largest sum of `values` when a weight of SMALL is spread over the cells, greedily.

    Only the top `max_cells` are sorted. Any weight left over gets the least of their values. A cell takes at
    most its entry in `weights`. `values` must be non-negative.
    """
    largest = np.full(min(max_cells, len(values)), -1.0)
    cells = np.zeros(len(largest), np.int64)
    for cell, value in enumerate(values):
        if value > largest[-1]:
            _insert_sorted(largest, cells, value, cell)
    total = 0.0
    remaining = float(SMALL)
    for index in range(len(cells)):
        taken = min(remaining, weights[cells[index]])
        total += taken * largest[index]
        remaining -= taken
    return total + remaining * largest[-1]


@compiled
def _sum_of_top_means(
    values: np.ndarray,
    first_member: np.ndarray,
    members: np.ndarray,
    first_cell: np.ndarray,
    cells: np.ndarray,
    shares: np.ndarray,
) -> float:
    """Return the sum of the SMALL largest per-person means of `values`, each at least NEGLIGIBLE.

    The other arguments are the CSR arrays of people by cell and of cells by person. A mean cannot exceed its
    largest cell, so cells at or below the smallest mean kept are skipped.
    """
    largest, people = np.full(SMALL, NEGLIGIBLE), np.full(SMALL, -1)
    for cell, value in enumerate(values):
        for member in range(first_member[cell], first_member[cell + 1]):
            if value <= largest[-1]:
                break
            person, mean = members[member], 0.0
            for entry in range(first_cell[person], first_cell[person + 1]):
                mean += shares[entry] * values[cells[entry]]
            if mean > largest[-1] and person not in people:
                _insert_sorted(largest, people, mean, person)
    return largest.sum()
