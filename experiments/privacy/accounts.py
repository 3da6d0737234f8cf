"""Check sums of outcomes and decisions against two ledgers, one for each, before they are published.

A sum that a ledger refuses is tried again with a few randomly chosen people set aside.
"""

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
    """The rows from which a figure may be computed: a group's `members`, less those set aside.

    `members` holds indices of held-out rows, and `tiers` every held-out row's tier. Rows in the first `level`
    tiers are set aside.
    """

    members: np.ndarray
    tiers: np.ndarray = field(repr=False)
    level: int = 0
    # Where `members` are only those with an outcome, all of the group. Having one often tells the decision.
    group: np.ndarray | None = field(default=None, repr=False)
    privacy: Privacy = PUBLIC

    @property
    def rows(self) -> np.ndarray:
        """The indices of the members that are not set aside."""
        return self.members[self.tiers[self.members] >= self.level] if self.level else self.members

    @property
    def set_aside(self) -> int:
        """The number of the group's rows that are set aside, with an outcome or not.

        To count only those with an outcome would publish a sum over the people set aside.
        """
        return len(self.whole.members) - len(self.whole.rows)

    @property
    def whole(self) -> "Release":
        """The same release with the group's unlabelled rows put back."""
        return self if self.group is None else replace(self, members=self.group, group=None)

    def among(self, mask: np.ndarray) -> "Release":
        """Return the release restricted to a mask over all held-out rows."""
        return replace(self, members=self.members[mask[self.members]])

    def with_outcome(self, labelled: np.ndarray) -> "Release":
        """Return the release restricted to the `labelled` rows. It remembers the whole group."""
        return replace(self.among(labelled), group=self.members)


class Accounts:
    """The ledgers of published sums of outcomes and of decisions.

    A sum runs over the rows of a release, and is given as a mask or as coefficients of shape (held-out
    rows,). Call `distinguish` first with the columns that define both the rows and the coefficients.
    `try_hard` trades time for fewer refusals. `groups` holds each group's row indices.
    """

    def __init__(self, design: Design, try_hard: bool = True, groups: Sequence[np.ndarray] = ()) -> None:
        """Start both ledgers empty, and draw the tiers in which people are set aside, with a fixed seed."""
        self._try_hard = try_hard
        self._tiers, self._last_tier = _tiers(design.people)
        self._cells = Cells.of(design.people).split(self._tiers)
        self._weights = entered_weights(design.weights, [np.arange(len(design)), *groups])
        if self._weights is not None:
            self._cells = self._cells.split(self._weights)
        self._outcomes = self._decisions = Ledger.empty(self._cells)

    def branch(self) -> "Accounts":
        """Return a copy whose further entries leave these accounts unchanged."""
        return copy(self)

    def distinguish(self, *columns: np.ndarray) -> None:
        """Refine the cells, so that later sums may depend on these columns of the held-out rows."""
        self._cells = self._cells.split(*columns)
        shared = self._outcomes is self._decisions
        self._outcomes = self._outcomes.on(self._cells)
        self._decisions = self._outcomes if shared else self._decisions.on(self._cells)

    def take_outcomes(self, other: "Accounts") -> None:
        """Replace the ledger of outcomes by another model's, which must hold all of its sums.

        The other's cells must refine these. The ledger of decisions stays, since each model has its own.
        """
        self._cells = other._cells
        self._outcomes = other._outcomes
        self._decisions = self._decisions.on(self._cells)

    def inherit_outcomes(self, other: "Accounts") -> None:
        """Add the sums of outcomes that were published for another model, without checking them.

        Its sums of decisions are of another secret, and are not added.
        """
        self.distinguish(other._cells.of_row)
        self._outcomes = self._outcomes.including(other._outcomes.on(self._cells))

    def whole(self, members: np.ndarray) -> Release:
        """Return the release of these row indices, with nobody set aside."""
        return Release(members, self._tiers)

    def is_small(self, release: Release) -> bool:
        """Whether the release covers at least one person, but fewer than MIN_PEOPLE."""
        return self._cells.are_small(self._cell_mask(release))

    def offer(self, release: Release, outcomes: Sums = (), decisions: Sums = ()) -> bool:
        """Enter the sums and return True if they are safe together. Otherwise enter none and return False.

        A release that remembers its whole `group` also enters that group's total as a sum of decisions.
        """
        inside = self._cell_mask(release)
        try_hard = self._try_hard and len(release.members) >= LARGE
        outcome_ledger = self._outcomes.admit(self._vectors(inside, outcomes), try_hard)
        if outcome_ledger is None:
            return False
        if outcomes is decisions and self._outcomes is self._decisions and release.group is None:
            decision_ledger: Ledger | None = outcome_ledger
        else:
            # The number with an outcome is a sum of decisions over all of the group.
            counted = [] if release.group is None else [self._cell_mask(release.whole)]
            decision_ledger = self._decisions.admit(self._vectors(inside, decisions) + counted, try_hard)
        if decision_ledger is None:
            return False
        self._outcomes = outcome_ledger
        self._decisions = decision_ledger
        return True

    def release(self, start: Release, outcomes: Sums = (), decisions: Sums = ()) -> Release | None:
        """Enter the sums with as few further people set aside as possible, and return that release.

        None means that they must be withheld, and that nothing was entered.
        """
        tries = self.attempts(start, [*outcomes, *decisions])
        return next((attempt for attempt in tries if self.offer(attempt, outcomes, decisions)), None)

    def attempts(self, start: Release, sums: Sums) -> Iterator[Release]:
        """Yield `start`, and then releases with one more tier set aside each time, up to MAX_SET_ASIDE.

        It stops once a sum would cover a small group or lose all of its rows, so even `start` may not be
        yielded. Nothing is entered in the ledgers.
        """
        present = np.unique(self._tiers[start.rows])
        nonempty = [vector.any() for vector in self._vectors(self._cell_mask(start), sums)]
        for level in (start.level, *(present[present < self._last_tier] + 1).tolist()):
            attempt = replace(start, level=level)
            vectors = self._vectors(self._cell_mask(attempt), sums)
            # Setting aside all of a small part would pass, but it would bias the figure.
            emptied = [vector.any() for vector in vectors] != nonempty
            if emptied or any(self._cells.are_small(vector != 0) for vector in vectors):
                return
            yield attempt

    def _cell_mask(self, release: Release) -> np.ndarray:
        """Return a mask of the cells that hold the release's rows."""
        inside = np.zeros(len(self._cells), bool)
        inside[self._cells.of_row[release.rows]] = True
        return inside

    def _vectors(self, inside: np.ndarray, sums: Sums) -> list[np.ndarray]:
        """Return each sum's coefficients by cell, then their weighted versions if weights are entered.

        Cells outside the mask `inside` get 0. A sum's coefficients must be constant within each cell.
        """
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

    def take_outcomes(self, other: Accounts) -> None:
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
    """Return each row's tier, drawn by person with a fixed seed, and the last tier, which is never set aside.

    Each earlier tier doubles the number of people who are set aside, from one up to MAX_SET_ASIDE of them.
    """
    person, distinct = pd.factorize(people)
    max_set_aside = max(1, int(len(distinct) * MAX_SET_ASIDE))
    ends = [max_set_aside >> halvings for halvings in reversed(range(max_set_aside.bit_length()))]
    ranks = np.random.default_rng(SEED).permutation(len(distinct))
    return np.searchsorted(ends, ranks, "right").astype(np.int8)[person], len(ends)
