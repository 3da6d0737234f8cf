"""One measure by period, and the test of whether two stretches of periods differ in it.

A stretch is a mask over the periods that were measured. Masks can be stacked, to make many tests at once.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator

import numpy as np
from scipy import sparse, special

from auditfolio.experiments.data.design import Design
from auditfolio.experiments.stats.power import POWER

# In rows: what an empty bin is taken to hold, since a PSI has its logarithm.
EMPTY_BIN = 0.5
TINY = 1e-300


class Series(ABC):
    """`periods` gives each row's period. Those that have no row are passed over."""

    def __init__(self, values: np.ndarray, periods: np.ndarray, design: Design) -> None:
        self.periods, self._place = np.unique(periods, return_inverse=True)
        self._weights = design.relative
        # The place at which a step halfway begins.
        self.halfway = len(self) // 2
        self.sizes, self._squares = self._summed(1), self._summed(self._weights)
        self._fill(values)
        person = np.unique(design.people, return_inverse=True)[1]
        self._repeats = person.max() + 1 < len(person)
        self._heads = np.bincount(np.unique(person * len(self) + self._place) % len(self))
        # The variance of each period's sum if rows were independent, and the sums' covariance by person.
        self._by_row, self._by_person = np.zeros(len(self)), np.zeros((len(self), len(self)))
        for residuals in self._residuals(values):
            self._by_row += self._summed(self._weights * residuals**2)
            if self._repeats:
                sums = sparse.csr_array((self._weights * residuals, (person, self._place)))
                self._by_person += (sums.T @ sums).toarray()
        # A table has many series, and each would hold all its rows.
        del self._place, self._weights

    def __len__(self) -> int:
        return len(self.periods)

    @abstractmethod
    def _fill(self, values: np.ndarray) -> None: ...

    @abstractmethod
    def _residuals(self, values: np.ndarray) -> Iterator[np.ndarray]:
        """Each row less its period's mean."""

    @abstractmethod
    def test(self, before: np.ndarray, after: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """A statistic on the scale of chi-squared, and the p-value."""

    @abstractmethod
    def change(self, before: np.ndarray, after: np.ndarray) -> float: ...

    @abstractmethod
    def detectable(self, level: float) -> float:
        """The step halfway that a test at this level finds with the chance POWER."""

    def _summed(self, values: np.ndarray | int) -> np.ndarray:
        return np.bincount(self._place, self._weights * values)

    def _contrast(self, before: np.ndarray, after: np.ndarray) -> np.ndarray:
        """What turns the periods' sums into the later mean less the earlier."""
        return np.asarray(after / (after @ self.sizes)[..., None] - before / (before @ self.sizes)[..., None])

    def _clustering(self, contrast: np.ndarray) -> np.ndarray:
        """By how much people with several rows, in one period or in many, raise its variance."""
        by_person = ((contrast @ self._by_person) * contrast).sum(-1)
        return np.asarray(np.maximum(1, by_person / (contrast**2 @ self._by_row + TINY)))

    def noise(self, before: np.ndarray, after: np.ndarray) -> np.ndarray:
        """1/n + 1/m, for the effective sizes of the two stretches."""
        contrast = self._contrast(before, after)
        return np.asarray(contrast**2 @ self._squares * self._clustering(contrast))

    def _noise_of_halves(self) -> float:
        later = np.arange(len(self)) >= self.halfway
        return float(self.noise(~later, later))


class Means(Series):
    """Of a number. For another estimate, give each row the period's value plus its influence on that."""

    def _fill(self, values: np.ndarray) -> None:
        self._sums = self._summed(values)

    def _residuals(self, values: np.ndarray) -> Iterator[np.ndarray]:
        yield values - (self._sums / self.sizes)[self._place]

    def test(self, before: np.ndarray, after: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        contrast, both = self._contrast(before, after), before | after
        change, share = contrast @ self._sums, (after @ self.sizes) / (both @ self.sizes)
        spread = (both @ self._by_row) / (both @ self._squares) + share * (1 - share) * change**2
        pooled = spread * self.noise(before, after) + TINY
        # With skewed values, either variance alone is too small in one tail.
        own = contrast**2 @ self._by_row * self._clustering(contrast)
        freedom = np.minimum(before @ self._heads, after @ self._heads) - 1
        return change**2 / pooled, 2 * special.stdtr(freedom, -abs(change) / np.maximum(pooled, own) ** 0.5)

    def change(self, before: np.ndarray, after: np.ndarray) -> float:
        return float(self._contrast(before, after) @ self._sums)

    def detectable(self, level: float) -> float:
        variance = self._by_row.sum() / self._squares.sum() * self._noise_of_halves()
        return float(_errors_needed(level) * variance**0.5)


class Shares(Series):
    """Of the rows in each of a few states, given by their codes. A change is a PSI, less chance's part."""

    def _fill(self, values: np.ndarray) -> None:
        self._states = np.flatnonzero(np.bincount(values))
        self.counts = np.column_stack([self._summed(values == state) for state in self._states])
        self.freedom = max(1, len(self._states) - 1)

    def _residuals(self, values: np.ndarray) -> Iterator[np.ndarray]:
        for state, counts in zip(self._states, self.counts.T, strict=True) if self._repeats else ():
            yield ((values == state) - (counts / self.sizes)[self._place]) / counts.sum() ** 0.5

    def test(self, before: np.ndarray, after: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The G-test, with Rao and Scott's correction for the design and Williams's for small counts."""
        seen = np.stack([before @ self.counts, after @ self.counts])
        sizes, states = seen.sum(-1), seen.sum(0)
        total, plain = sizes.sum(0), (1 / sizes).sum(0)
        statistic = 2 * special.rel_entr(seen, (sizes / total)[..., None] * states).sum((0, -1))
        design_effect = self.noise(before, after) / plain
        freedom = np.maximum(1, (states > 0).sum(-1) - 1)
        rarity = total * ((states > 0) / np.maximum(states, 1)).sum(-1) - 1
        williams = 1 + (total * plain - 1) * rarity * design_effect / (6 * total * freedom)
        statistic = np.maximum(statistic, 0) / design_effect
        return statistic, special.chdtrc(freedom, statistic / williams)

    def change(self, before: np.ndarray, after: np.ndarray) -> float:
        seen = psi(before @ self.counts, after @ self.counts)
        return max(0, seen - self.freedom * float(self.noise(before, after)))

    def by_chance(self, one: int, other: int) -> float:
        """The PSI between two periods that chance alone stays under 19 times in 20 (Yurdakul and Naranjo)."""
        return float(
            special.chdtri(self.freedom, 0.05) * self.noise(self.periods == one, self.periods == other)
        )

    def detectable(self, level: float) -> float:
        needed = special.chndtrinc(special.chdtri(self.freedom, level), self.freedom, 1 - POWER)
        return float(needed * self._noise_of_halves())


class Rates(Shares):
    """Of a yes or no. A change is in the share of yes."""

    def _fill(self, values: np.ndarray) -> None:
        super()._fill(values)
        self._hits = self._summed(values)

    def change(self, before: np.ndarray, after: np.ndarray) -> float:
        return float(self._contrast(before, after) @ self._hits)

    def detectable(self, level: float) -> float:
        """Towards one half, which is the harder way, by Cohen's h."""
        rarer = max(0, 0.5 - abs(self._hits.sum() / self.sizes.sum() - 0.5))
        angle = np.arcsin(rarer**0.5) + _errors_needed(level) * self._noise_of_halves() ** 0.5 / 2
        return float(np.sin(min(angle, np.pi / 2)) ** 2 - rarer)


def psi(expected: np.ndarray, actual: np.ndarray) -> float:
    """The population stability index of two lines of counts. Bins that are empty in both play no part."""
    used = (expected > 0) | (actual > 0)
    one, other = (
        np.where(counts > 0, counts, EMPTY_BIN)[used] / counts.sum() for counts in (expected, actual)
    )
    return float(((other - one) * np.log(other / one)).sum())


def _errors_needed(level: float) -> float:
    return float(special.ndtri(1 - level / 2) + special.ndtri(POWER))
