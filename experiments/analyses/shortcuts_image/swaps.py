"""Pair each image with a donor that got another decision, and score it with a part of the donor."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import special

from auditfolio.experiments.analyses.shortcuts_image.boxes import Box
from auditfolio.experiments.data.dataset import Rows
from auditfolio.experiments.data.design import Design
from auditfolio.experiments.data.media.pixels import Shape
from auditfolio.experiments.models.media.model import MediaModel, Predictions, batches
from auditfolio.experiments.stats import intervals
from auditfolio.experiments.stats.intervals import Estimate, Rate
from auditfolio.experiments.steps import RunStep, in_order

MIN_PROBABILITY = 1e-12


class Swapped(NamedTuple):
    """Two arrays of masks × rows: whether each decision flips, and how far its log-odds fall."""

    flips: np.ndarray
    shifts: np.ndarray


@dataclass(frozen=True)
class AuditedImages:
    """The model, the held-out rows, and its decision for each."""

    model: MediaModel
    shape: Shape
    test: Rows
    decisions: np.ndarray
    step: RunStep = in_order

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

    def standard_error(self, values: np.ndarray, rows: np.ndarray, donors: np.ndarray) -> float:
        """Return the standard error of the mean of each pair's value, clustered as `rate` is."""
        design = self.test.design[rows]
        by_host, by_donor, unclustered = (
            _squared_error(intervals.mean(values, Design(people, design.weights)))
            for people in (design.people, self.test.people[donors], np.arange(len(rows)))
        )
        return float(np.sqrt(max(by_host, by_donor, by_host + by_donor - unclustered)))

    def swap(self, name: str, rows: np.ndarray, donors: np.ndarray, masks: Sequence[np.ndarray]) -> Swapped:
        """Return the effect on each row of taking the masked pixels from its donor.

        `name` is that of the step. Each batch of images is read once for all the masks.
        """

        def effects(batch: np.ndarray) -> Swapped:
            decisions = self.decisions[rows[batch]]
            images = self.read(rows[batch])
            # Scored as the changed images are, so that much of a fast copy's error cancels.
            before = self.model.screen_and_confirm(images).probability_of(decisions)
            after = list(swapped(self.model, images, self.read(donors[batch]), masks))
            return Swapped(
                np.array([each.decisions != decisions for each in after]),
                np.array([log_odds(before) - log_odds(each.probability_of(decisions)) for each in after]),
            )

        parts = self.step(name, effects, batches(np.arange(len(rows)), self.shape))
        return Swapped(*(np.concatenate(each, axis=1) for each in zip(*parts, strict=True)))


def log_odds(probabilities: np.ndarray) -> np.ndarray:
    """Return the log-odds, which are finite even for a probability of 0 or 1."""
    return np.asarray(special.logit(probabilities.astype(float).clip(MIN_PROBABILITY, 1 - MIN_PROBABILITY)))


def _squared_error(estimate: Estimate) -> float:
    """Return the squared standard error that a normal interval of this width would have."""
    return float(((estimate.high - estimate.low) / 2 / special.ndtri(1 - intervals.ALPHA / 2)) ** 2)


def swapped(
    model: MediaModel, images: np.ndarray, others: np.ndarray, masks: Sequence[np.ndarray]
) -> Iterator[Predictions]:
    """Yield, for each mask, the model's output on `images` with the pixels of `others` inside the mask."""
    return (model.screen_and_confirm(np.where(mask, others, images)) for mask in masks)


class Trial:
    """A limited number of image pairs, kept in memory, on which boxes are tried. Results are cached.

    They may be of reduced precision, so they serve to choose boxes and not to confirm them.
    """

    def __init__(
        self, audited: AuditedImages, rows: np.ndarray, donors: np.ndarray, images: np.ndarray
    ) -> None:
        """Score the images of `rows` unchanged. `images` holds theirs, and then those of their `donors`."""
        self.audited = audited
        self.rows = rows
        self.donors = donors
        self.images, self.others = np.split(images, 2)
        self._decisions = audited.decisions[rows]
        (unchanged,) = audited.step("scoring pairs of images", audited.model.screen, [self.images])
        self.before = unchanged.probability_of(self._decisions)
        self._unchanged_decisions = unchanged.decisions
        self._tried: dict[Box, Predictions] = {}
        self._rounds = 0

    def try_all(self, boxes: Sequence[Box]) -> None:
        """Score the images with each new one of these boxes swapped, in one step that workers can share."""
        if new := [box for box in dict.fromkeys(boxes) if box not in self._tried]:
            self._rounds += 1
            predictions = self.audited.step(f"swapping boxes (round {self._rounds})", self._swapped, new)
            self._tried.update(zip(new, predictions, strict=True))

    def _swapped(self, box: Box) -> Predictions:
        changed = self.images.copy()
        box.of(changed)[:] = box.of(self.others)
        return self.audited.model.screen(changed)

    def _predictions(self, box: Box) -> Predictions:
        """Return the model's cached output for the images with the box taken from their donors."""
        self.try_all([box])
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
