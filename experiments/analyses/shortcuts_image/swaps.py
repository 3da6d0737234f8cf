"""Pair each image with one that was decided otherwise, and score it with a part of the other."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from auditfolio.experiments.analyses.shortcuts_image.boxes import Box
from auditfolio.experiments.data.dataset import Rows
from auditfolio.experiments.data.design import Design
from auditfolio.experiments.data.media.pixels import Shape
from auditfolio.experiments.models.media.model import Judged, MediaModel, batches
from auditfolio.experiments.stats.intervals import Rate


@dataclass(frozen=True)
class Audited:
    """The model, the held-out rows, and its decision for each."""

    model: MediaModel
    shape: Shape
    test: Rows
    decisions: np.ndarray

    def read(self, rows: np.ndarray) -> np.ndarray:
        return np.concatenate([self.model.read(part) for part in batches(self.test.places[rows], self.shape)])

    def donors(self, rows: np.ndarray, pool: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """For each row, one of `pool` that was decided otherwise. They take turns, so that few repeat."""
        donors = np.empty_like(rows)
        for decision in np.unique(self.decisions[rows]):
            alike = self.decisions[rows] == decision
            donors[alike] = np.resize(rng.permutation(pool[self.decisions[pool] != decision]), alike.sum())
        return donors

    def rate(self, hits: np.ndarray, rows: np.ndarray, donors: np.ndarray) -> Rate:
        """Clustered both by whose image was changed and by whose gave the part (Cameron, Gelbach, Miller)."""
        design = self.test.design[rows]
        own, lent, neither = (
            Rate.of(hits, Design(people, design.weights))
            for people in (design.people, self.test.people[donors], np.arange(len(rows)))
        )
        variances = 1 / own.effective_n, 1 / lent.effective_n
        return Rate(own.value, own.n, 1 / max(*variances, sum(variances) - 1 / neither.effective_n))

    def flips(self, rows: np.ndarray, donors: np.ndarray, masks: Sequence[np.ndarray]) -> np.ndarray:
        """Masks × rows: whether the decision changes. A batch of images is read once for all the masks."""
        parts = []
        for batch in batches(np.arange(len(rows)), self.shape):
            judged = swapped(self.model, self.read(rows[batch]), self.read(donors[batch]), masks)
            parts.append([each.decisions != self.decisions[rows[batch]] for each in judged])
        return np.concatenate(parts, axis=1)


def swapped(
    model: MediaModel, images: np.ndarray, others: np.ndarray, masks: Sequence[np.ndarray]
) -> Iterator[Judged]:
    """For each mask, the images with the others' pixels inside it."""
    return (model.judge(np.where(mask, others, images)) for mask in masks)


class Trial:
    """A bounded number of pairs, kept in memory, on which boxes are tried. No box is scored twice."""

    def __init__(self, audited: Audited, rows: np.ndarray, donors: np.ndarray) -> None:
        self.audited, self.rows, self.donors = audited, rows, donors
        self.images, self.others = audited.read(rows), audited.read(donors)
        self._decisions = audited.decisions[rows]
        self.before = audited.model.judge(self.images).chance_of(self._decisions)
        self._tried: dict[Box, Judged] = {}

    def _judged(self, box: Box) -> Judged:
        if box not in self._tried:
            changed = self.images.copy()
            box.of(changed)[:] = box.of(self.others)
            self._tried[box] = self.audited.model.judge(changed)
        return self._tried[box]

    def flips(self, box: Box) -> np.ndarray:
        return np.asarray(self._judged(box).decisions != self._decisions)

    def after(self, box: Box) -> np.ndarray:
        """The chance of each image's own decision, once the box is swapped."""
        return self._judged(box).chance_of(self._decisions)

    def effect(self, box: Box) -> float:
        """The share of flips, plus the mean fall in chance, which tells boxes apart on few images."""
        return float(np.mean(self.flips(box) + self.before - self.after(box)))
