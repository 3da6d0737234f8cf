"""Pair each image with a donor that got another decision, and score it with a part of the donor."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from auditfolio.experiments.analyses.shortcuts_image.boxes import Box
from auditfolio.experiments.data.dataset import Rows
from auditfolio.experiments.data.design import Design
from auditfolio.experiments.data.media.pixels import Shape
from auditfolio.experiments.models.media.model import MediaModel, Predictions, batches
from auditfolio.experiments.stats.intervals import Rate

# The number of images on which reduced precision is checked.
SAMPLE = 8


@dataclass(frozen=True)
class AuditedImages:
    """The model, the held-out rows, and its decision for each."""

    model: MediaModel
    shape: Shape
    test: Rows
    decisions: np.ndarray

    def read(self, rows: np.ndarray) -> np.ndarray:
        """Return the images of these held-out rows, as N × C × H × W."""
        return np.concatenate([self.model.read(part) for part in batches(self.test.places[rows], self.shape)])

    def donors(self, rows: np.ndarray, pool: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Return, for each row, a row of `pool` with another decision. As few as possible repeat.

        `pool` must hold such a row for each decision in `rows`. This is not checked.
        """
        donors = np.empty_like(rows)
        for decision in np.unique(self.decisions[rows]):
            has_decision = self.decisions[rows] == decision
            donors[has_decision] = np.resize(
                rng.permutation(pool[self.decisions[pool] != decision]), has_decision.sum()
            )
        return donors

    def rate(self, hits: np.ndarray, rows: np.ndarray, donors: np.ndarray) -> Rate:
        """Return the rate of `hits`, which has an entry for each pair of `rows` and `donors`.

        It is clustered both by the person whose image was changed and by the donor (Cameron, Gelbach and
        Miller, 2011).
        """
        design = self.test.design[rows]
        by_host, by_donor, unclustered = (
            Rate.of(hits, Design(people, design.weights))
            for people in (design.people, self.test.people[donors], np.arange(len(rows)))
        )
        variances = 1 / by_host.effective_n, 1 / by_donor.effective_n
        return Rate(
            by_host.value, by_host.n, 1 / max(*variances, sum(variances) - 1 / unclustered.effective_n)
        )

    def flips(self, rows: np.ndarray, donors: np.ndarray, masks: Sequence[np.ndarray]) -> np.ndarray:
        """Return masks × rows: whether the decision flips when the masked pixels come from the donor.

        Each batch of images is read once for all the masks.
        """
        parts = []
        for batch in batches(np.arange(len(rows)), self.shape):
            predictions = swapped(self.model, self.read(rows[batch]), self.read(donors[batch]), masks)
            parts.append([each.decisions != self.decisions[rows[batch]] for each in predictions])
        return np.concatenate(parts, axis=1)


def swapped(
    model: MediaModel, images: np.ndarray, others: np.ndarray, masks: Sequence[np.ndarray]
) -> Iterator[Predictions]:
    """Yield, for each mask, the model's output on `images` with the pixels of `others` inside the mask."""
    return (model.judge(np.where(mask, others, images)) for mask in masks)


class Trial:
    """A limited number of image pairs, kept in memory, on which boxes are tried. Results are cached.

    They may be of reduced precision, so they serve to choose boxes and not to confirm them.
    """

    def __init__(self, audited: AuditedImages, rows: np.ndarray, donors: np.ndarray) -> None:
        """Read the images of `rows` and of their `donors`, and score the former unchanged."""
        self.audited = audited
        self.rows = rows
        self.donors = donors
        self.images = audited.read(rows)
        self.others = audited.read(donors)
        self._decisions = audited.decisions[rows]
        self._screening = audited.model.screening(self.images[:SAMPLE])
        with self._screening:
            unchanged = audited.model.judge(self.images)
        self.before = unchanged.probability_of(self._decisions)
        self._unchanged_decisions = unchanged.decisions
        self._tried: dict[Box, Predictions] = {}

    def _predictions(self, box: Box) -> Predictions:
        """Return the model's cached output for the images with the box taken from their donors."""
        if box not in self._tried:
            changed = self.images.copy()
            box.of(changed)[:] = box.of(self.others)
            with self._screening:
                self._tried[box] = self.audited.model.judge(changed)
        return self._tried[box]

    def flips(self, box: Box) -> np.ndarray:
        """Return whether each image's decision flips when the box is swapped."""
        return np.asarray(self._predictions(box).decisions != self._unchanged_decisions)

    def after(self, box: Box) -> np.ndarray:
        """Return the probability of each image's original decision once the box is swapped."""
        return self._predictions(box).probability_of(self._decisions)

    def effect(self, box: Box) -> float:
        """Return the flip rate plus the mean drop in probability, which separates boxes on few images."""
        return float(np.mean(self.flips(box) + self.before - self.after(box)))
