"""Pair each image with a donor that got another decision, and score it with a part of the donor."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import special

from auditfolio.experiments.data.dataset import Rows
from auditfolio.experiments.data.design import Design
from auditfolio.experiments.data.media.pixels import Shape
from auditfolio.experiments.models.media.model import MediaModel, Predictions, batches
from auditfolio.experiments.stats import intervals
from auditfolio.experiments.stats.intervals import Estimate, Rate
from auditfolio.experiments.steps import RunStep, in_order


class Swapped(NamedTuple):
    """For each row after a swap: whether its decision flips, and the log-odds of its original decision."""

    flips: np.ndarray
    log_odds: np.ndarray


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
        rates = [Rate.of(hits, design) for design in self._designs(rows, donors)]
        variance = _two_way_variance(*(1 / rate.effective_n for rate in rates))
        return Rate(rates[0].value, rates[0].n, 1 / variance)

    def standard_error(self, values: np.ndarray, rows: np.ndarray, donors: np.ndarray) -> float:
        """Return the standard error of the mean of each pair's value, clustered as `rate` is."""
        means = [intervals.mean(values, design) for design in self._designs(rows, donors)]
        return float(np.sqrt(_two_way_variance(*map(_squared_error, means))))

    def _designs(self, rows: np.ndarray, donors: np.ndarray) -> list[Design]:
        """Return the designs of the pairs: clustered by the changed person, by the donor, and not at all."""
        design = self.test.design[rows]
        clusters = design.people, self.test.people[donors], np.arange(len(rows))
        return [Design(people, design.weights) for people in clusters]

    def swap(
        self, name: str, rows: np.ndarray, donors: np.ndarray, masks: Sequence[np.ndarray]
    ) -> list[Swapped]:
        """Return, for each mask, the effect on the rows of taking the masked pixels from their donors.

        `name` is that of the step. Each batch of images is read once for all the masks.
        """

        def predictions_of(batch: np.ndarray) -> list[Predictions]:
            images = self.read(rows[batch])
            others = self.read(donors[batch])
            return [self.model.screen_and_confirm(np.where(mask, others, images)) for mask in masks]

        parts = self.step(name, predictions_of, batches(np.arange(len(rows)), self.shape))
        by_mask = (Predictions.joined(list(each)) for each in zip(*parts, strict=True))
        decisions = self.decisions[rows]
        return [Swapped(each.decisions != decisions, each.log_odds_of(decisions)) for each in by_mask]


def _two_way_variance(by_host: float, by_donor: float, unclustered: float) -> float:
    """Return the variance under both clusterings, which is never less than under either."""
    return max(by_host, by_donor, by_host + by_donor - unclustered)


def _squared_error(estimate: Estimate) -> float:
    """Return the squared standard error that a normal interval of this width would have."""
    return float(((estimate.high - estimate.low) / 2 / special.ndtri(1 - intervals.ALPHA / 2)) ** 2)
