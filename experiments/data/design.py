"""The sampling design of rows: the person (cluster) and sampling weight of each."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

# Where people are numbered no further than this many times the rows, marking them is quicker than sorting.
SPARSE = 8


@dataclass(frozen=True, eq=False)
class Design:
    """A survey design, with people as its clusters. It is indexed like an array of its rows."""

    people: np.ndarray
    # None where all rows count alike.
    weights: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.people)

    def __getitem__(self, which: np.ndarray | slice) -> "Design":
        return Design(self.people[which], None if self.weights is None else self.weights[which])

    def reweighted(self, factors: np.ndarray | None) -> "Design":
        """Return the design with each row's weight multiplied by its factor. None leaves it unchanged."""
        if factors is None:
            return self
        return Design(self.people, factors if self.weights is None else self.weights * factors)

    @property
    def relative(self) -> np.ndarray:
        """The weights, scaled to a mean of 1. They are all 1 if the design has none."""
        if self.weights is None or not len(self):
            return np.ones(len(self))
        return np.asarray(self.weights / self.weights.mean())

    @cached_property
    def person(self) -> np.ndarray:
        """Each row's person, renumbered from 0 in the sorted order of `people`."""
        if (self.people[1:] > self.people[:-1]).all():
            # Each row is another person, which is the usual case.
            return np.arange(len(self))
        if self.people.min() < 0 or self.people.max() > SPARSE * len(self):
            return np.unique(self.people, return_inverse=True)[1]
        is_here = np.zeros(self.people.max() + 1, bool)
        is_here[self.people] = True
        return np.asarray(np.cumsum(is_here)[self.people] - 1)

    @property
    def head_count(self) -> int:
        """The number of distinct people."""
        return int(self.person.max(initial=-1)) + 1

    def __getstate__(self) -> dict[str, Any]:
        """Leave out cached properties, which would change the pickle's digest."""
        return {"people": self.people, "weights": self.weights}

    @property
    def effective_people(self) -> float:
        """Kish's effective number of people, each weighted by the mean weight of their rows.

        Without weights, it is the number of people.
        """
        if self.weights is None:
            return self.head_count
        return _kish(np.bincount(self.person, self.weights) / np.bincount(self.person))

    @property
    def effective_rows(self) -> float:
        """Kish's effective sample size, as if each person's rows were perfectly correlated."""
        return _kish(np.bincount(self.person, self.weights))

    def mean(self, values: np.ndarray) -> Any:
        """Return the weighted mean along the last axis, or NaN if there are no rows."""
        return np.average(values, -1, self.weights) if len(self) else np.full(values.shape[:-1], np.nan)[()]

    def variance(self, values: np.ndarray) -> float:
        """Return the weighted variance, without Bessel's correction."""
        return float(self.mean((values - self.mean(values * 1.0)) ** 2))

    def quantile(self, values: np.ndarray, share: float | np.ndarray) -> Any:
        """Return the weighted quantile: the least value with `share` of the weight at or below it."""
        order = np.argsort(values, kind="stable")
        below = np.cumsum(self.relative[order]) / len(self)
        return values[order][np.searchsorted(below, np.asarray(share) - 1e-12).clip(max=len(self) - 1)]

    def median(self, values: np.ndarray) -> float:
        """Return the weighted median, midway between the lower and upper medians."""
        return float(self.quantile(values, 0.5) - self.quantile(-values, 0.5)) / 2

    def draw(self, shape: int | tuple[int, ...], rng: np.random.Generator) -> np.ndarray:
        """Return row indices, drawn with replacement and in proportion to their weights."""
        if self.weights is None:
            return rng.integers(len(self), size=shape)
        return rng.choice(len(self), shape, p=self.weights / self.weights.sum())


def _kish(weights: np.ndarray) -> float:
    """Return Kish's effective sample size, or 0 for no weights."""
    return float(weights.sum() ** 2 / (weights**2).sum()) if len(weights) else 0.0
