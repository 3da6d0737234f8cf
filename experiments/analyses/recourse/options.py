"""The options of several people in one table, so that numpy is called once for all of them."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from auditfolio.experiments.analyses.recourse.actions import Lever
from auditfolio.experiments.analyses.recourse.plausibility import Peers, allow


@dataclass(frozen=True)
class Options:
    """A table of options, each a person's row with one lever set, sorted by lever, person and cost."""

    levers: list[Lever]
    # People × features: the unchanged rows.
    starts: np.ndarray
    rows: np.ndarray
    costs: np.ndarray
    person: np.ndarray
    # Levers × (people + 1): the index of each person's first option, which changes nothing.
    first: np.ndarray

    @classmethod
    def of(cls, starts: np.ndarray, levers: list[Lever], tests: list[list[Peers]], limit: float) -> "Options":
        """Build the table of the options that cost at most `limit` and pass their lever's `tests`.

        They are ordered by lever, then by row of `starts`, then by cost. For each lever, a person's first
        option is to change nothing.
        """
        parts = []
        first = []
        count = 0
        for lever, lever_tests in zip(levers, tests, strict=True):
            rows, costs, person = lever.rows(starts)
            kept = (costs <= limit + 1e-9) & allow(lever_tests, starts, person, rows)
            parts.append((rows[kept], costs[kept], person[kept]))
            first.append(count + np.searchsorted(person[kept], np.arange(len(starts) + 1)))
            count = first[-1][-1]
        rows, costs, person = map(np.concatenate, zip(*parts, strict=True))
        return cls(levers, starts, rows, costs, person, np.array(first))

    @cached_property
    def by_person(self) -> list[list[slice]]:
        """For each person, the slice of the table that holds their options of each lever."""
        edges = self.first.T.tolist()
        return [list(map(slice, *pair)) for pair in pairwise(edges)]

    @cached_property
    def by_lever(self) -> list[slice]:
        """For each lever, the slice of the table that holds its options."""
        return [slice(edges[0], edges[-1]) for edges in self.first]

    def apply(self, chosen: np.ndarray) -> np.ndarray:
        """Return the changed rows. `chosen` is combinations × levers: indices of one person's options."""
        x = self.rows[chosen[:, 0]]
        for lever, indices in zip(self.levers[1:], chosen.T[1:], strict=True):
            x[:, lever.indices] = self.rows[indices[:, None], lever.indices]
        return x
