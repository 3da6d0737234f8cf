"""A ledger for outcomes and one for decisions, and the setting aside of people that gets a sum past them."""

from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from auditfolio.experiments.data.design import Design
from auditfolio.experiments.privacy.cells import Cells
from auditfolio.experiments.privacy.ledger import Ledger
from auditfolio.experiments.privacy.weights import entered_weights
from auditfolio.privacy_limits import EXACT, PUBLIC, Privacy

# With a larger share of its people set aside, a figure would no longer speak for its group.
MAX_SET_ASIDE = 0.25
# Fixed, since every analysis must set the same people aside, and each has a seed of its own.
SEED = 0
# For a group of this many rows, the ledgers try hard. Smaller ones would use up the room that this makes.
LARGE = 50

Sums = Sequence[np.ndarray]


@dataclass(frozen=True)
class Release:
    """The rows that a figure may rest on: the `members` of a group, less those of the first `level` tiers."""

    members: np.ndarray
    tiers: np.ndarray = field(repr=False)
    level: int = 0
    # Where `members` are only those with an outcome, all of the group. Having one often tells the decision.
    group: np.ndarray | None = field(default=None, repr=False)
    privacy: Privacy = PUBLIC

    @property
    def rows(self) -> np.ndarray:
        return self.members[self.tiers[self.members] >= self.level] if self.level else self.members

    @property
    def set_aside(self) -> int:
        """Of all the group: to count only those with an outcome would be a sum over the people set aside."""
        return len(self.whole.members) - len(self.whole.rows)

    @property
    def whole(self) -> "Release":
        """With the rows that have no outcome."""
        return self if self.group is None else replace(self, members=self.group, group=None)

    def among(self, marked: np.ndarray) -> "Release":
        return replace(self, members=self.members[marked[self.members]])

    def with_outcome(self, labelled: np.ndarray) -> "Release":
        return replace(self.among(labelled), group=self.members)


class Accounts:
    """Takes offers of sums. Each sum is given by its coefficient for every held-out row, as a mask or as
    numbers, and runs over the rows of a release. `distinguish` must have seen both rows and coefficients."""

    def __init__(self, design: Design, try_hard: bool = True, groups: Sequence[np.ndarray] = ()) -> None:
        self._try_hard = try_hard
        self._tiers, self._last_tier = _tiers(design.people)
        self._cells = Cells.of(design.people).split(self._tiers)
        self._weights = entered_weights(design.weights, [np.arange(len(design)), *groups])
        if self._weights is not None:
            self._cells = self._cells.split(self._weights)
        self._outcomes = self._decisions = Ledger.empty(self._cells)

    def branch(self) -> "Accounts":
        """Accounts that start from these, and leave them as they are."""
        return copy(self)

    def distinguish(self, *columns: np.ndarray) -> None:
        """Prepares for sums that tell rows apart by these columns."""
        self._cells = self._cells.split(*columns)
        shared = self._outcomes is self._decisions
        self._outcomes = self._outcomes.on(self._cells)
        self._decisions = self._outcomes if shared else self._decisions.on(self._cells)

    def whole(self, members: np.ndarray) -> Release:
        """These rows, with nobody set aside."""
        return Release(members, self._tiers)

    def is_small(self, release: Release) -> bool:
        return self._cells.are_small(self._inside(release))

    def offer(self, release: Release, outcomes: Sums = (), decisions: Sums = ()) -> bool:
        """Enters all of the sums, or none."""
        inside, hard = self._inside(release), self._try_hard and len(release.members) >= LARGE
        first = self._outcomes.admit(self._vectors(inside, outcomes), hard)
        if first is None:
            return False
        if outcomes is decisions and self._outcomes is self._decisions and release.group is None:
            second: Ledger | None = first
        else:
            # The number with an outcome is a sum of decisions over all of the group.
            counted = [] if release.group is None else [self._inside(release.whole)]
            second = self._decisions.admit(self._vectors(inside, decisions) + counted, hard)
        if second is None:
            return False
        self._outcomes, self._decisions = first, second
        return True

    def release(self, start: Release, outcomes: Sums = (), decisions: Sums = ()) -> Release | None:
        """Enters the sums with the fewest further people set aside. None if they must be withheld."""
        tries = self.attempts(start, [*outcomes, *decisions])
        return next((attempt for attempt in tries if self.offer(attempt, outcomes, decisions)), None)

    def attempts(self, start: Release, sums: Sums) -> Iterator[Release]:
        """`start`, and then with one more tier set aside each time."""
        present = np.unique(self._tiers[start.rows])
        parts = [vector.any() for vector in self._vectors(self._inside(start), sums)]
        for level in (start.level, *(present[present < self._last_tier] + 1).tolist()):
            attempt = replace(start, level=level)
            vectors = self._vectors(self._inside(attempt), sums)
            # Setting aside all of a small part would pass, but it would bias the figure.
            emptied = [vector.any() for vector in vectors] != parts
            if emptied or any(self._cells.are_small(vector != 0) for vector in vectors):
                return
            yield attempt

    def _inside(self, release: Release) -> np.ndarray:
        inside = np.zeros(len(self._cells), bool)
        inside[self._cells.of_row[release.rows]] = True
        return inside

    def _vectors(self, inside: np.ndarray, sums: Sums) -> list[np.ndarray]:
        plain = [inside * coefficients[self._cells.example] for coefficients in sums]
        if self._weights is None:
            return plain
        return plain + [vector * self._weights[self._cells.example] for vector in plain]


class ExactAccounts(Accounts):
    """Accounts for exact figures. They admit every sum, and so set nobody aside."""

    def __init__(self, design: Design) -> None:
        self._tiers = np.zeros(len(design), np.int8)

    def distinguish(self, *columns: np.ndarray) -> None:
        pass

    def whole(self, members: np.ndarray) -> Release:
        return Release(members, self._tiers, privacy=EXACT)

    def is_small(self, release: Release) -> bool:
        return False

    def offer(self, release: Release, outcomes: Sums = (), decisions: Sums = ()) -> bool:
        return True

    def attempts(self, start: Release, sums: Sums) -> Iterator[Release]:
        yield start


def _tiers(people: np.ndarray) -> tuple[np.ndarray, int]:
    """Each row's tier, drawn by person, and the last tier, which is never set aside. Each tier doubles the
    people in those before it."""
    person, distinct = pd.factorize(people)
    most = max(1, int(len(distinct) * MAX_SET_ASIDE))
    ends = [most >> halvings for halvings in reversed(range(most.bit_length()))]
    places = np.random.default_rng(SEED).permutation(len(distinct))
    return np.searchsorted(ends, places, "right").astype(np.int8)[person], len(ends)
