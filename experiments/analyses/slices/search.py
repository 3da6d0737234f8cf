"""Choose slices on one half of the people, test them on the other, and estimate the search's power."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from auditfolio.experiments.analyses.slices.errors import Errors
from auditfolio.experiments.data.column import Column
from auditfolio.experiments.data.conditions import Condition, ConditionEncoder, conditions, pair_sums
from auditfolio.experiments.stats.power import minimum_detectable
from auditfolio.experiments.stats.verdicts import MIN_ROWS

CANDIDATES = 5
# In standard errors: the smallest z-score of a candidate, and roughly what ranks the true slice first.
SURPRISING = 2
STANDS_OUT = 2.5
# The detectable size is for slices of this share of the rows, or large enough to be sure of MIN_ROWS a half.
SHARE = 0.1
ROWS_PER_HALF = 1.5 * MIN_ROWS
SLICES_TRIED = 30


@dataclass(frozen=True)
class Search:
    """A search for slices of one or two conditions with excess errors.

    `x` and `errors` cover the same rows, and `choosing` and `confirming` are indices into them.
    """

    columns: tuple[Column, ...]
    x: np.ndarray
    errors: Errors
    choosing: np.ndarray
    confirming: np.ndarray
    alpha: float

    @cached_property
    def _conditions(self) -> list[Condition]:
        """The single conditions, with each number cut at its quartiles among the choosing rows."""
        return conditions(self.columns, self.x[self.choosing], 4)

    @cached_property
    def _indicators(self) -> np.ndarray:
        """Choosing rows × conditions: whether each condition holds."""
        return ConditionEncoder(tuple(self._conditions))(self.x[self.choosing])

    @cached_property
    def _counts(self) -> np.ndarray:
        """Conditions × conditions: the number of choosing rows that meet both."""
        return pair_sums(self._indicators, np.ones(len(self.choosing)))

    @cached_property
    def _variance(self) -> np.ndarray:
        """The variance of each row's weighted error, in units of one error."""
        return self.errors.variance * (self.errors.design.relative / self.errors.unit) ** 2

    @property
    def is_possible(self) -> bool:
        """Whether both halves have enough rows, and there is a condition to try."""
        return min(len(self.choosing), len(self.confirming)) >= 2 * MIN_ROWS and bool(self._conditions)

    @cached_property
    def candidates(self) -> list[tuple[Condition, ...]]:
        """The slices with the highest z-scores, each chosen among the rows that earlier ones left.

        There are at most CANDIDATES. Each needs MIN_ROWS choosing rows and a z-score of about SURPRISING, and
        a single condition is preferred to a pair. The list can be empty.
        """
        excess = (self.errors.surplus * self.errors.design.relative / self.errors.unit)[self.choosing]
        indicators = self._indicators
        counts = self._counts
        variance = self._variance[self.choosing]
        found = []
        for _ in range(CANDIDATES if self._conditions else 0):
            z_scores = pair_sums(indicators, excess) / np.sqrt(pair_sums(indicators, variance) + 1)
            # A second condition must raise the z-score by a half.
            z_scores = np.where(counts >= MIN_ROWS, z_scores + 0.5 * np.eye(len(counts)), 0)
            if z_scores.max() < SURPRISING:
                break
            found.append(self._slice(int(z_scores.argmax())))
            pair = np.unravel_index(z_scores.argmax(), z_scores.shape)
            taken = indicators[:, pair[0]] * indicators[:, pair[1]] > 0
            counts = counts - pair_sums(indicators[taken], np.ones(taken.sum()))
            indicators = indicators[~taken]
            excess = excess[~taken]
            variance = variance[~taken]
        return found

    def weak(self) -> Iterator[tuple[tuple[Condition, ...], np.ndarray]]:
        """Yield the conditions and confirming rows of each candidate that is significant (Bonferroni).

        A candidate with fewer than MIN_ROWS confirming rows is skipped.
        """
        for slice_conditions in self.candidates:
            rows = self.confirming[self._holds(slice_conditions)[self.confirming]]
            if len(rows) >= MIN_ROWS and self.errors.is_significant(rows, self.alpha / len(self.candidates)):
                yield slice_conditions, rows

    def detectable(self, peers: np.ndarray, rng: np.random.Generator) -> tuple[float | None, float]:
        """Return the smallest excess of errors found with 80% power, or None, and the slices' assumed share.

        The power is averaged over the table's own slices of about that share of the rows. Rows with the same
        code in `peers` set each other's expected rate, so extra errors among them are partly hidden.
        """
        shares = self._counts.ravel() / len(self.choosing)
        wanted = max(SHARE, ROWS_PER_HALF / min(len(self.choosing), len(self.confirming)))
        # All within a tenth of the wanted share are equally near, and are drawn at random.
        distance = np.maximum(np.abs(np.log(np.maximum(shares, 1e-9) / wanted)), 0.1)
        near = np.flatnonzero(distance <= distance.min() + 1e-9)
        tried = rng.permutation(near)[:SLICES_TRIED]
        powers = [self._power(self._holds(self._slice(index)), peers) for index in tried]
        size = minimum_detectable(self.errors.sizes, np.mean(powers, axis=0))
        return size, round(float(shares[tried].mean()), 2)

    def _power(self, inside: np.ndarray, peers: np.ndarray) -> np.ndarray:
        """Return, for each size of excess, the probability that the slice is chosen and then confirmed.

        It is all zeros if either half has fewer than MIN_ROWS rows `inside` the slice.
        """
        errors = self.errors
        weights = self.errors.design.relative
        first, second = (half[inside[half]] for half in (self.choosing, self.confirming))
        if min(len(first), len(second)) < MIN_ROWS:
            return np.zeros(len(errors.sizes))
        shares = np.bincount(peers, inside * weights) / np.bincount(peers, weights)
        hidden, allowed = errors.design[inside].mean(np.array([shares[peers], errors.allowance])[:, inside])
        effect = errors.sizes * (1 - hidden * errors.absorption) - allowed
        error, margin = errors.sampling(inside, second, self.alpha / CANDIDATES)
        needed = STANDS_OUT * errors.unit * np.sqrt(self._variance[first].sum() + 1) / weights[first].sum()
        chosen = special.ndtr((effect - needed) / (error * np.sqrt(len(second) / len(first))))
        return np.asarray(chosen * special.ndtr((effect - margin) / error))

    def _slice(self, index: int) -> tuple[Condition, ...]:
        """Return the one or two conditions at an index into the flattened table of pairs."""
        pair = divmod(int(index), len(self._conditions))
        return tuple(self._conditions[member] for member in sorted(set(pair)))

    def _holds(self, slice_conditions: tuple[Condition, ...]) -> np.ndarray:
        """Return a mask of the rows of `x` that meet all the conditions."""
        return np.asarray(np.all([condition.holds(self.x) for condition in slice_conditions], axis=0))
