"""Held-out rows that no published set tells apart, so that the work grows with the cells and not the rows."""

from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse

from auditfolio.privacy_limits import MIN_PEOPLE

# The most people that a small group has.
SMALL = MIN_PEOPLE - 1
# Enough cells to hold SMALL people, unless those have many rows each. Then the bound is only looser.
LARGEST_CELLS = 64
# Among this many people, it is quicker to pass over those whose values are all negligible.
MANY_PEOPLE = 20_000
NEGLIGIBLE = 0.005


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
        count = min(LARGEST_CELLS, len(values))
        largest = np.argpartition(-values, count - 1)[:count]
        largest = largest[np.argsort(-values[largest])]
        filled = np.minimum(np.cumsum(self.weights[largest]), SMALL)
        rest = (SMALL - filled[-1]) * values[largest[-1]]
        return float(np.diff(filled, prepend=0) @ values[largest] + rest)

    def small_group_sum(self, values: np.ndarray) -> float:
        """At least the largest weighted sum of non-negative `values` over the rows of SMALL people."""
        people = self._by_person
        if people.shape[0] > MANY_PEOPLE:
            people = people[np.unique(self._people[np.flatnonzero(values > NEGLIGIBLE)].indices)]
        by_person = np.append(people @ values, [NEGLIGIBLE] * SMALL)
        return float(np.partition(by_person, -SMALL)[-SMALL:].sum())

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
