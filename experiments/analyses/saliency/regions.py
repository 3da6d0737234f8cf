"""Shapley values of an image's regions, which need only the model's predictions."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from auditfolio.experiments.models.media.model import BATCH_PIXELS
from auditfolio.experiments.stats.shapley import coalitions_along, marginal_contributions, with_reverses

# Maps masked images, and the index of each one's original, to the scores that are explained.
Score = Callable[[np.ndarray, np.ndarray], np.ndarray]
# Batches of this many pixels stay in the processor's cache.
CHUNK_PIXELS = 100_000
# A large network is slower for each image in a batch of fewer than this.
MIN_CHUNK = 8


def chunk_size(images: np.ndarray) -> int:
    """Return how many of these images to process at once."""
    pixels = int(np.prod(images.shape[-2:]))
    return max(1, CHUNK_PIXELS // pixels, min(MIN_CHUNK, BATCH_PIXELS // pixels))


@dataclass(frozen=True)
class Regions:
    """A partition of an image into regions, with the permutations from which Shapley values are estimated."""

    # H × W: each pixel's region.
    labels: np.ndarray
    # Permutations by regions: the step in which each region is revealed.
    positions: np.ndarray

    @classmethod
    def grid(cls, height: int, width: int, side: int, orders: int, rng: np.random.Generator) -> "Regions":
        """Return a `side` × `side` grid with `orders` random permutations and their reverses.

        An image with fewer than `side` pixels along an axis gets one region per pixel along it.
        """
        rows, columns = (np.arange(length) * min(side, length) // length for length in (height, width))
        labels = rows[:, None] * (columns[-1] + 1) + columns
        drawn = np.array([rng.permutation(labels.max() + 1) for _ in range(orders)])
        return cls(labels, with_reverses(drawn.argsort(1)))

    def shapley(self, score: Score, images: np.ndarray, baseline: np.ndarray) -> np.ndarray:
        """Return N × H × W: the Shapley value of each pixel's region. Hidden regions show `baseline`.

        The values are estimated along the stored permutations. `score` is given a batch of changed images,
        and the index in `images` of each.
        """
        revealed = coalitions_along(self.positions)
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
        scores_by_step = scores[:, coalition_of_step.reshape(len(self.positions), -1)]
        return np.asarray(marginal_contributions(scores_by_step, self.positions).mean(1)[:, self.labels])
