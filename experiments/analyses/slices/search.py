"""Choose slices on one half of the people and test them on the other; and what that could have found."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from auditfolio.experiments.analyses.slices.errors import Errors
from auditfolio.experiments.data.column import Column
from auditfolio.experiments.data.conditions import Answers, Condition, conditions, pair_sums
from auditfolio.experiments.stats.power import least_found
from auditfolio.experiments.stats.verdicts import MIN_ROWS

CANDIDATES = 5
# In standard errors: the least surprise that makes a candidate, and about what puts the right one first.
SURPRISING, STANDS_OUT = 2, 2.5
# The detectable size is for slices of this share of the rows, or large enough to be sure of MIN_ROWS a half.
SHARE, ROWS_A_HALF = 0.1, 1.5 * MIN_ROWS
SLICES_TRIED = 30


@dataclass(frozen=True)
class Search:
    """`x` and `errors` cover the same rows; the two halves are places among them."""

    columns: tuple[Column, ...]
    x: np.ndarray
    errors: Errors
    choosing: np.ndarray
    confirming: np.ndarray
    alpha: float

    @cached_property
    def _asked(self) -> list[Condition]:
        return conditions(self.columns, self.x[self.choosing], 4)

    @cached_property
    def _answers(self) -> np.ndarray:
        return Answers(tuple(self._asked))(self.x[self.choosing])

    @cached_property
    def _counts(self) -> np.ndarray:
        return pair_sums(self._answers, np.ones(len(self.choosing)))

    @cached_property
    def _variance(self) -> np.ndarray:
        """Of each row's weighted error, in units of one error."""
        return self.errors.variance * (self.errors.design.relative / self.errors.unit) ** 2

    @property
    def is_possible(self) -> bool:
        return min(len(self.choosing), len(self.confirming)) >= 2 * MIN_ROWS and bool(self._asked)

    @cached_property
    def candidates(self) -> list[tuple[Condition, ...]]:
        """The most surprising slice, then the most surprising among the rows left, and so on."""
        excess = (self.errors.surplus * self.errors.design.relative / self.errors.unit)[self.choosing]
        answers, counts, variance = self._answers, self._counts, self._variance[self.choosing]
        found = []
        for _ in range(CANDIDATES if self._asked else 0):
            surprise = pair_sums(answers, excess) / np.sqrt(pair_sums(answers, variance) + 1)
            # A second condition must earn its place.
            surprise = np.where(counts >= MIN_ROWS, surprise + 0.5 * np.eye(len(counts)), 0)
            if surprise.max() < SURPRISING:
                break
            found.append(self._slice(int(surprise.argmax())))
            pair = np.unravel_index(surprise.argmax(), surprise.shape)
            taken = answers[:, pair[0]] * answers[:, pair[1]] > 0
            counts = counts - pair_sums(answers[taken], np.ones(taken.sum()))
            answers, excess, variance = answers[~taken], excess[~taken], variance[~taken]
        return found

    def weak(self) -> Iterator[tuple[tuple[Condition, ...], np.ndarray]]:
        """Each candidate that the other half confirms, with its rows there."""
        for asked in self.candidates:
            rows = self.confirming[self._holds(asked)[self.confirming]]
            if len(rows) >= MIN_ROWS and self.errors.surely_exceed(rows, self.alpha / len(self.candidates)):
                yield asked, rows

    def detectable(self, peers: np.ndarray, rng: np.random.Generator) -> tuple[float | None, float]:
        """The least excess of errors that is found four times in five, and the share of the rows that it is
        in.

        The chance is averaged over the table's own slices of about that share. Rows with one code in `peers`
        set each other's expected rate, so extra errors among them partly hide themselves.
        """
        shares = self._counts.ravel() / len(self.choosing)
        wanted = max(SHARE, ROWS_A_HALF / min(len(self.choosing), len(self.confirming)))
        # All within a tenth of the wanted share are equally near, and are drawn at random.
        distance = np.maximum(np.abs(np.log(np.maximum(shares, 1e-9) / wanted)), 0.1)
        near = np.flatnonzero(distance <= distance.min() + 1e-9)
        tried = rng.permutation(near)[:SLICES_TRIED]
        chances = [self._chances(self._holds(self._slice(place)), peers) for place in tried]
        return least_found(self.errors.sizes, np.mean(chances, axis=0)), round(float(shares[tried].mean()), 2)

    def _chances(self, inside: np.ndarray, peers: np.ndarray) -> np.ndarray:
        """For each size of excess in one slice: the chance that the slice is chosen, and then confirmed."""
        errors, weights = self.errors, self.errors.design.relative
        first, second = (half[inside[half]] for half in (self.choosing, self.confirming))
        if min(len(first), len(second)) < MIN_ROWS:
            return np.zeros(len(errors.sizes))
        shares = np.bincount(peers, inside * weights) / np.bincount(peers, weights)
        hidden, allowed = errors.design[inside].mean(np.array([shares[peers], errors.allowance])[:, inside])
        lead = errors.sizes * (1 - hidden * errors.absorption) - allowed
        error, margin = errors.sampling(inside, second, self.alpha / CANDIDATES)
        bar = STANDS_OUT * errors.unit * np.sqrt(self._variance[first].sum() + 1) / weights[first].sum()
        chosen = special.ndtr((lead - bar) / (error * np.sqrt(len(second) / len(first))))
        return np.asarray(chosen * special.ndtr((lead - margin) / error))

    def _slice(self, place: int) -> tuple[Condition, ...]:
        """The conditions at a place in the flattened table of pairs."""
        return tuple(self._asked[index] for index in sorted(set(divmod(int(place), len(self._asked)))))

    def _holds(self, asked: tuple[Condition, ...]) -> np.ndarray:
        return np.asarray(np.all([condition.holds(self.x) for condition in asked], axis=0))
