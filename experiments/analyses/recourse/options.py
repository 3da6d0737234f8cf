"""What each of several people can change, in one table, so that numpy is called once for all of them."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from auditfolio.experiments.analyses.recourse.actions import Lever
from auditfolio.experiments.analyses.recourse.plausibility import Peers, allow


@dataclass(frozen=True)
class Options:
    """Each option is a person's row with one lever set. They lie by lever, then person, then cost."""

    levers: list[Lever]
    # The people as they are.
    starts: np.ndarray
    rows: np.ndarray
    costs: np.ndarray
    person: np.ndarray
    # Levers by people + 1: the number of each one's first option, which changes nothing.
    first: np.ndarray

    @classmethod
    def of(cls, starts: np.ndarray, levers: list[Lever], tests: list[list[Peers]], limit: float) -> "Options":
        """Those that cost at most `limit`, and pass their lever's `tests`."""
        parts, first, count = [], [], 0
        for lever, own in zip(levers, tests, strict=True):
            rows, costs, person = lever.rows(starts)
            kept = (costs <= limit + 1e-9) & allow(own, starts, person, rows)
            parts.append((rows[kept], costs[kept], person[kept]))
            first.append(count + np.searchsorted(person[kept], np.arange(len(starts) + 1)))
            count = first[-1][-1]
        rows, costs, person = map(np.concatenate, zip(*parts, strict=True))
        return cls(levers, starts, rows, costs, person, np.array(first))

    @cached_property
    def by_person(self) -> list[list[slice]]:
        """For each person, where their options of each lever lie."""
        edges = self.first.T.tolist()
        return [list(map(slice, *pair)) for pair in pairwise(edges)]

    @cached_property
    def by_lever(self) -> list[slice]:
        return [slice(edges[0], edges[-1]) for edges in self.first]

    def apply(self, chosen: np.ndarray) -> np.ndarray:
        """The changed rows. Each line of `chosen` numbers one person's option of each lever."""
        x = self.rows[chosen[:, 0]]
        for lever, numbers in zip(self.levers[1:], chosen.T[1:], strict=True):
            x[:, lever.places] = self.rows[numbers[:, None], lever.places]
        return x
