"""How rows were sampled: whose each is, and how much it counts."""

from dataclasses import dataclass
from typing import Any

import numpy as np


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

    @property
    def relative(self) -> np.ndarray:
        """The weights, scaled to a mean of 1."""
        if self.weights is None or not len(self):
            return np.ones(len(self))
        return np.asarray(self.weights / self.weights.mean())

    @property
    def head_count(self) -> int:
        return len(np.unique(self.people))

    @property
    def effective_people(self) -> float:
        """Kish's effective number, where a person weighs what their rows do on average."""
        if self.weights is None:
            return self.head_count
        _, person, rows = np.unique(self.people, return_inverse=True, return_counts=True)
        return _kish(np.bincount(person, self.weights) / rows)

    @property
    def effective_rows(self) -> float:
        """Kish's effective size, as if each person's rows were wholly alike."""
        return _kish(np.bincount(np.unique(self.people, return_inverse=True)[1], self.weights))

    def mean(self, values: np.ndarray) -> Any:
        """Along the last axis."""
        return np.average(values, -1, self.weights) if len(self) else np.full(values.shape[:-1], np.nan)[()]

    def variance(self, values: np.ndarray) -> float:
        return float(self.mean((values - self.mean(values * 1.0)) ** 2))

    def quantile(self, values: np.ndarray, share: float | np.ndarray) -> Any:
        """The least value that has this share of the weight at or below it."""
        order = np.argsort(values, kind="stable")
        below = np.cumsum(self.relative[order]) / len(self)
        return values[order][np.searchsorted(below, np.asarray(share) - 1e-12).clip(max=len(self) - 1)]

    def median(self, values: np.ndarray) -> float:
        return float(self.quantile(values, 0.5) - self.quantile(-values, 0.5)) / 2

    def draw(self, shape: int | tuple[int, ...], rng: np.random.Generator) -> np.ndarray:
        """Places of rows, with replacement and as often as they weigh."""
        if self.weights is None:
            return rng.integers(len(self), size=shape)
        return rng.choice(len(self), shape, p=self.weights / self.weights.sum())


def _kish(weights: np.ndarray) -> float:
    return float(weights.sum() ** 2 / (weights**2).sum()) if len(weights) else 0.0
