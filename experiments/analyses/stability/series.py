"""One measure by period, and the test of whether two segments of periods differ in it.

A segment is a mask over the periods that were measured. Masks can be stacked, to make many tests at once.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator

import numpy as np
from scipy import sparse, special

from auditfolio.experiments.data.design import Design
from auditfolio.experiments.stats.power import POWER

# The count given to an empty bin, since the PSI takes its logarithm.
EMPTY_BIN = 0.5
TINY = 1e-300


class Series(ABC):
    """Weighted sums of one measure by period. `periods` gives each row's period; empty ones are skipped."""

    def __init__(self, values: np.ndarray, periods: np.ndarray, design: Design) -> None:
        """Summarise `values` by period, weighted by `design`. The rows themselves are not kept.

        `periods` has each row's code. The series covers only the codes that occur, in ascending order.
        """
        self.periods, self._period_index = np.unique(periods, return_inverse=True)
        self._weights = design.relative
        # The index at which the step begins in the power calculation.
        self.halfway = len(self) // 2
        self.sizes = self._summed(1)
        self._squares = self._summed(self._weights)
        self._summarise(values)
        person = np.unique(design.people, return_inverse=True)[1]
        self._has_repeated_people = person.max() + 1 < len(person)
        self._head_counts = np.bincount(np.unique(person * len(self) + self._period_index) % len(self))
        # The variance of each period's sum if rows were independent, and the sums' covariance by person.
        self._by_row = np.zeros(len(self))
        self._by_person = np.zeros((len(self), len(self)))
        for residuals in self._residuals(values):
            self._by_row += self._summed(self._weights * residuals**2)
            if self._has_repeated_people:
                sums = sparse.csr_array((self._weights * residuals, (person, self._period_index)))
                self._by_person += (sums.T @ sums).toarray()
        # A table has many series, and each would hold all its rows.
        del self._period_index, self._weights

    def __len__(self) -> int:
        return len(self.periods)

    @abstractmethod
    def _summarise(self, values: np.ndarray) -> None:
        """Store the sums by period that the subclass needs."""

    @abstractmethod
    def _residuals(self, values: np.ndarray) -> Iterator[np.ndarray]:
        """Yield, for each component of the measure, each row's value minus its period's mean."""

    @abstractmethod
    def test_difference(self, before: np.ndarray, after: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return a statistic on the chi-squared scale, and the p-value of a difference between two segments.

        `before` and `after` are masks of shape (..., periods), and both results have shape (...).
        """

    @abstractmethod
    def change(self, before: np.ndarray, after: np.ndarray) -> float:
        """Return the size of the change from the segment `before` to the segment `after`."""

    @abstractmethod
    def detectable(self, level: float) -> float:
        """Return the size of a step at `halfway` that a test at this level finds with probability POWER."""

    def _summed(self, values: np.ndarray | int) -> np.ndarray:
        """Return the weighted sum of `values` in each period. It works only during construction."""
        return np.bincount(self._period_index, self._weights * values)

    def _contrast(self, before: np.ndarray, after: np.ndarray) -> np.ndarray:
        """Return the weights on the periods' sums that give the later mean minus the earlier."""
        return np.asarray(after / (after @ self.sizes)[..., None] - before / (before @ self.sizes)[..., None])

    def _clustering(self, contrast: np.ndarray) -> np.ndarray:
        """Return the design effect (at least 1) on the contrast's variance of people with several rows."""
        by_person = ((contrast @ self._by_person) * contrast).sum(-1)
        return np.asarray(np.maximum(1, by_person / (contrast**2 @ self._by_row + TINY)))

    def noise(self, before: np.ndarray, after: np.ndarray) -> np.ndarray:
        """Return 1/n + 1/m, for the effective sample sizes of the two segments."""
        contrast = self._contrast(before, after)
        return np.asarray(contrast**2 @ self._squares * self._clustering(contrast))

    def _noise_of_halves(self) -> float:
        """Return the `noise` of comparing the periods before `halfway` with the rest."""
        later = np.arange(len(self)) >= self.halfway
        return float(self.noise(~later, later))


class Means(Series):
    """A series of means, compared by a t-test.

    For another estimate, give each row its period's estimate plus the row's influence on it.
    """

    def _summarise(self, values: np.ndarray) -> None:
        self._sums = self._summed(values)

    def _residuals(self, values: np.ndarray) -> Iterator[np.ndarray]:
        yield values - (self._sums / self.sizes)[self._period_index]

    def test_difference(self, before: np.ndarray, after: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return a t-test of the two means, with the larger of the pooled and the unpooled variance.

        The statistic is the squared difference over its pooled variance. The degrees of freedom come from the
        segment with fewer people. The result is the statistic and the two-sided p-value. `before` and `after`
        are masks of periods.
        """
        contrast = self._contrast(before, after)
        both = before | after
        change = contrast @ self._sums
        share = (after @ self.sizes) / (both @ self.sizes)
        spread = (both @ self._by_row) / (both @ self._squares) + share * (1 - share) * change**2
        pooled = spread * self.noise(before, after) + TINY
        # With skewed values, either variance alone is too small in one tail.
        own = contrast**2 @ self._by_row * self._clustering(contrast)
        freedom = np.minimum(before @ self._head_counts, after @ self._head_counts) - 1
        return change**2 / pooled, 2 * special.stdtr(freedom, -abs(change) / np.maximum(pooled, own) ** 0.5)

    def change(self, before: np.ndarray, after: np.ndarray) -> float:
        """Return the later mean minus the earlier."""
        return float(self._contrast(before, after) @ self._sums)

    def detectable(self, level: float) -> float:
        variance = self._by_row.sum() / self._squares.sum() * self._noise_of_halves()
        return float(_standard_errors_needed(level) * variance**0.5)


class Shares(Series):
    """A series of distributions over a few codes. A change is the PSI minus that expected by chance."""

    def _summarise(self, values: np.ndarray) -> None:
        """Store the codes that occur, their weighted `counts` (periods × codes), and the `freedom`."""
        self._states = np.flatnonzero(np.bincount(values))
        self.counts = np.column_stack([self._summed(values == state) for state in self._states])
        self.freedom = max(1, len(self._states) - 1)

    def _residuals(self, values: np.ndarray) -> Iterator[np.ndarray]:
        """Yield each state's scaled residuals, or nothing if every person has only one row."""
        if not self._has_repeated_people:
            return
        for state, counts in zip(self._states, self.counts.T, strict=True):
            yield ((values == state) - (counts / self.sizes)[self._period_index]) / counts.sum() ** 0.5

    def test_difference(self, before: np.ndarray, after: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the G-test, with the Rao-Scott correction for the design and Williams's for small counts.

        The result is the statistic and the p-value, and Williams's correction affects only the latter.
        `before` and `after` are masks of periods.
        """
        seen = np.stack([before @ self.counts, after @ self.counts])
        sizes = seen.sum(-1)
        states = seen.sum(0)
        total = sizes.sum(0)
        plain = (1 / sizes).sum(0)
        statistic = 2 * special.rel_entr(seen, (sizes / total)[..., None] * states).sum((0, -1))
        design_effect = self.noise(before, after) / plain
        freedom = np.maximum(1, (states > 0).sum(-1) - 1)
        rarity = total * ((states > 0) / np.maximum(states, 1)).sum(-1) - 1
        williams = 1 + (total * plain - 1) * rarity * design_effect / (6 * total * freedom)
        statistic = np.maximum(statistic, 0) / design_effect
        return statistic, special.chdtrc(freedom, statistic / williams)

    def change(self, before: np.ndarray, after: np.ndarray) -> float:
        """Return the PSI between the segments minus its mean under no change, and at least 0."""
        seen = psi(before @ self.counts, after @ self.counts)
        return max(0, seen - self.freedom * float(self.noise(before, after)))

    def by_chance(self, one: int, other: int) -> float:
        """Return the 95th percentile of the PSI between two periods if nothing changed.

        See Yurdakul and Naranjo (2020).
        """
        return float(
            special.chdtri(self.freedom, 0.05) * self.noise(self.periods == one, self.periods == other)
        )

    def detectable(self, level: float) -> float:
        needed = special.chndtrinc(special.chdtri(self.freedom, level), self.freedom, 1 - POWER)
        return float(needed * self._noise_of_halves())


class Rates(Shares):
    """A series of rates of a boolean. A change is the difference between two rates."""

    def _summarise(self, values: np.ndarray) -> None:
        """Store the counts by period as `Shares` does, and also the weighted number of hits."""
        super()._summarise(values)
        self._hits = self._summed(values)

    def change(self, before: np.ndarray, after: np.ndarray) -> float:
        """Return the later rate minus the earlier."""
        return float(self._contrast(before, after) @ self._hits)

    def detectable(self, level: float) -> float:
        """Return the detectable change in the rate by Cohen's h, towards one half (the harder way)."""
        rarer = max(0, 0.5 - abs(self._hits.sum() / self.sizes.sum() - 0.5))
        angle = np.arcsin(rarer**0.5) + _standard_errors_needed(level) * self._noise_of_halves() ** 0.5 / 2
        return float(np.sin(min(angle, np.pi / 2)) ** 2 - rarer)


def psi(expected: np.ndarray, actual: np.ndarray) -> float:
    """Return the population stability index of two arrays of counts, ignoring bins empty in both.

    A bin that is empty in only one gets the count EMPTY_BIN there, so the result is finite.
    """
    used = (expected > 0) | (actual > 0)
    one, other = (
        np.where(counts > 0, counts, EMPTY_BIN)[used] / counts.sum() for counts in (expected, actual)
    )
    return float(((other - one) * np.log(other / one)).sum())


def _standard_errors_needed(level: float) -> float:
    """Return how many standard errors an effect must be for a two-sided test at `level` to have POWER."""
    return float(special.ndtri(1 - level / 2) + special.ndtri(POWER))
