"""Shapley values of an image's regions, which need only the model's predictions."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

# Maps masked images, and the index of each one's original, to the scores that are explained.
Score = Callable[[np.ndarray, np.ndarray], np.ndarray]
# Batches of this many pixels stay in the processor's cache.
CHUNK_PIXELS = 100_000


def chunk_size(images: np.ndarray) -> int:
    """Return how many of these images to process at once."""
    return max(1, CHUNK_PIXELS // int(np.prod(images.shape[-2:])))


@dataclass(frozen=True)
class Regions:
    """A partition of an image into regions, with the permutations from which Shapley values are estimated."""

    # H × W: each pixel's region.
    labels: np.ndarray
    # Each row is an order in which the regions are revealed.
    orders: np.ndarray

    @classmethod
    def grid(cls, height: int, width: int, side: int, orders: int, rng: np.random.Generator) -> "Regions":
        """Return a `side` × `side` grid with `orders` random permutations and their reverses.

        Such antithetic permutations are exact where regions interact only in pairs.
        """
        rows, columns = (np.arange(length) * min(side, length) // length for length in (height, width))
        labels = rows[:, None] * (columns[-1] + 1) + columns
        drawn = np.array([rng.permutation(labels.max() + 1) for _ in range(orders)])
        return cls(labels, np.concatenate([drawn, drawn[:, ::-1]]))

    def shapley(self, score: Score, images: np.ndarray, baseline: np.ndarray) -> np.ndarray:
        """Return N × H × W: the Shapley value of each pixel's region. Hidden regions show `baseline`."""
        count = self.orders.shape[1]
        ranks = self.orders.argsort(1)
        revealed = (ranks[:, None] < np.arange(count + 1)[:, None]).reshape(-1, count)
        coalitions, coalition_of_step = np.unique(revealed, axis=0, return_inverse=True)
        masks = coalitions[:, None, self.labels]
        size = chunk_size(images)
        image_indices, mask_indices = np.divmod(np.arange(len(images) * len(masks)), len(masks))
        parts = (slice(start, start + size) for start in range(0, len(image_indices), size))
        scores = np.concatenate(
            [
                score(
                    np.where(masks[mask_indices[part]], images[image_indices[part]], baseline),
                    image_indices[part],
                )
                for part in parts
            ]
        ).reshape(len(images), -1)
        marginals = np.diff(scores[:, coalition_of_step.reshape(len(ranks), -1)])
        return np.asarray(np.take_along_axis(marginals, ranks[None], 2).mean(1)[:, self.labels])
