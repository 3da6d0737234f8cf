"""Shapley values of an image's regions, which need only the model's answers."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

# From images, and for each the place of the image that it was made from, to the figures explained.
Score = Callable[[np.ndarray, np.ndarray], np.ndarray]
# Batches of this many pixels stay in the processor's cache.
CHUNK_PIXELS = 100_000


def chunk_size(images: np.ndarray) -> int:
    return max(1, CHUNK_PIXELS // int(np.prod(images.shape[-2:])))


@dataclass(frozen=True)
class Regions:
    # H × W: each pixel's region.
    labels: np.ndarray
    # Each row is an order in which the regions are revealed.
    orders: np.ndarray

    @classmethod
    def grid(cls, height: int, width: int, side: int, orders: int, rng: np.random.Generator) -> "Regions":
        """Each order is also taken backwards, which is exact where regions interact only in pairs."""
        rows, columns = (np.arange(length) * min(side, length) // length for length in (height, width))
        labels = rows[:, None] * (columns[-1] + 1) + columns
        drawn = np.array([rng.permutation(labels.max() + 1) for _ in range(orders)])
        return cls(labels, np.concatenate([drawn, drawn[:, ::-1]]))

    def shapley(self, score: Score, images: np.ndarray, baseline: np.ndarray) -> np.ndarray:
        """N × H × W: each pixel has its region's value. A hidden region shows the baseline."""
        count, turns = self.orders.shape[1], self.orders.argsort(1)
        revealed = (turns[:, None] < np.arange(count + 1)[:, None]).reshape(-1, count)
        coalitions, which = np.unique(revealed, axis=0, return_inverse=True)
        masks, size = coalitions[:, None, self.labels], chunk_size(images)
        owners, kept = np.divmod(np.arange(len(images) * len(masks)), len(masks))
        parts = (slice(start, start + size) for start in range(0, len(owners), size))
        scores = np.concatenate(
            [score(np.where(masks[kept[at]], images[owners[at]], baseline), owners[at]) for at in parts]
        ).reshape(len(images), -1)
        gains = np.diff(scores[:, which.reshape(len(turns), -1)])
        return np.asarray(np.take_along_axis(gains, turns[None], 2).mean(1)[:, self.labels])
