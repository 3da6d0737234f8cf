"""Held-out rows that no published set tells apart, so that the work grows with the cells and not the rows."""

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
    """A partition of the rows. A row weighs 1 / (its person's rows), so that each person weighs 1."""

    def __init__(self, of_row: np.ndarray, person: np.ndarray, row_weights: np.ndarray) -> None:
        self.of_row, self._person, self._row_weights = of_row, person, row_weights
        self.weights = np.bincount(of_row, row_weights)
        # A row of each cell: `values[cells.example]` turns a value for each row into one for each cell.
        self.example = np.empty(len(self.weights), int)
        self.example[of_row] = np.arange(len(of_row))

    @classmethod
    def of(cls, people: np.ndarray) -> "Cells":
        """All rows in one cell."""
        person = pd.factorize(people)[0]
        return cls(np.zeros(len(people), int), person, 1 / np.bincount(person)[person])

    def __len__(self) -> int:
        return len(self.weights)

    def split(self, *columns: np.ndarray) -> "Cells":
        """Finer cells, within each of which every column has one value."""
        of_row = self.of_row
        for column in columns:
            codes, distinct = pd.factorize(column)
            of_row = pd.factorize(of_row * len(distinct) + codes)[0]
        return self if of_row.max() < len(self) else Cells(of_row, self._person, self._row_weights)

    def are_small(self, chosen: np.ndarray) -> bool:
        """Whether the chosen cells hold 1 to SMALL people."""
        if not 0 < self.weights[chosen].sum() < MIN_PEOPLE:
            return False
        return len(np.unique(self._people[np.flatnonzero(chosen)].indices)) <= SMALL

    def small_group_bound(self, values: np.ndarray) -> float:
        """Like `small_group_sum`, but quicker, and looser where a person has several rows."""
        return float(_bound(values, self.weights, LARGEST_CELLS if self.has_repeats else SMALL))

    def small_group_sum(self, values: np.ndarray) -> float:
        """At least the largest weighted sum of non-negative `values` over the rows of SMALL people."""
        in_cell, own = self._people, self._by_person
        return float(_of_largest(values, in_cell.indptr, in_cell.indices, own.indptr, own.indices, own.data))

    @cached_property
    def has_repeats(self) -> bool:
        return bool((self._row_weights < 1).any())

    @cached_property
    def _people(self) -> sparse.csr_array:
        """Each person's weight in each cell."""
        return sparse.csr_array((self._row_weights, (self.of_row, self._person)))

    @cached_property
    def _by_person(self) -> sparse.csr_array:
        return self._people.T.tocsr()


@compiled
def _keep(largest: np.ndarray, whose: np.ndarray, value: float, owner: int) -> None:
    """Puts a value that exceeds the last of a falling list in its place, and drops that one."""
    place = len(largest) - 1
    while place and largest[place - 1] < value:
        largest[place], whose[place] = largest[place - 1], whose[place - 1]
        place -= 1
    largest[place], whose[place] = value, owner


@compiled
def _bound(values: np.ndarray, weights: np.ndarray, most: int) -> float:
    largest = np.full(min(most, len(values)), -1.0)
    cells = np.zeros(len(largest), np.int64)
    for cell, value in enumerate(values):
        if value > largest[-1]:
            _keep(largest, cells, value, cell)
    total, room = 0.0, float(SMALL)
    for place in range(len(cells)):
        taken = min(room, weights[cells[place]])
        total, room = total + taken * largest[place], room - taken
    return total + room * largest[-1]


@compiled
def _of_largest(
    values: np.ndarray,
    first_member: np.ndarray,
    members: np.ndarray,
    first_cell: np.ndarray,
    cells: np.ndarray,
    shares: np.ndarray,
) -> float:
    """A person's value is a mean over their cells, so only a cell above the least so far can add anyone."""
    largest, people = np.full(SMALL, NEGLIGIBLE), np.full(SMALL, -1)
    for cell, value in enumerate(values):
        for member in range(first_member[cell], first_member[cell + 1]):
            if value <= largest[-1]:
                break
            person, mean = members[member], 0.0
            for entry in range(first_cell[person], first_cell[person + 1]):
                mean += shares[entry] * values[cells[entry]]
            if mean > largest[-1] and person not in people:
                _keep(largest, people, mean, person)
    return largest.sum()
