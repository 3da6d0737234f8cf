"""Try boxes on a few pairs of images, to choose those that are worth confirming on other people."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from auditfolio.experiments.analyses.shortcuts_image.boxes import Box
from auditfolio.experiments.analyses.shortcuts_image.swaps import AuditedImages
from auditfolio.experiments.models.media.model import Predictions

# In successive halving, the boxes are compared on these shares of the pairs, and half go on each time.
HALVING_SHARES = (1 / 3, 2 / 3)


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
        (self._unchanged,) = audited.step("scoring pairs of images", audited.model.screen, [self.images])
        # By box, the predictions for the first so many pairs.
        self._tried: dict[Box, Predictions] = {}
        self._rounds = 0

    def try_all(self, boxes: Sequence[Box], pairs: int | None = None) -> None:
        """Score the first `pairs` pairs, or all, with each box swapped. Workers can share the boxes."""
        pairs = pairs or len(self.rows)
        if not (due := [box for box in dict.fromkeys(boxes) if self._pairs_tried(box) < pairs]):
            return
        self._rounds += 1
        work = [(box, slice(self._pairs_tried(box), pairs)) for box in due]
        results = self.audited.step(f"swapping boxes (round {self._rounds})", self._swapped, work)
        for box, new in zip(due, results, strict=True):
            self._tried[box] = Predictions.joined([self._tried[box], new]) if box in self._tried else new

    def best(self, boxes: Sequence[Box], penalty: Callable[[Box], float]) -> Box:
        """Return the box with the largest effect less its penalty. The first box wins a tie.

        The first is always tried on all the pairs. The others must earn that by successive halving.
        """

        def score(pairs: int | None, box: Box) -> float:
            return self.effect(box, pairs) - penalty(box)

        first, *rivals = boxes
        for share in HALVING_SHARES:
            pairs = max(1, round(share * len(self.rows)))
            self.try_all(rivals, pairs)
            rivals = sorted(rivals, key=partial(score, pairs), reverse=True)[: max(2, len(rivals) // 2)]
        self.try_all([first, *rivals])
        return max([first, *rivals], key=partial(score, None))

    def flips(self, box: Box) -> np.ndarray:
        """Return whether each image's decision flips when the box is swapped."""
        self.try_all([box])
        return np.asarray(self._tried[box].decisions != self._unchanged.decisions)

    def shifts(self, box: Box) -> np.ndarray:
        """Return how far the log-odds of each image's decision fall when the box is swapped."""
        self.try_all([box])
        before, after = (each.log_odds_of(self._decisions) for each in (self._unchanged, self._tried[box]))
        return np.asarray(before - after)

    def effect(self, box: Box, pairs: int | None = None) -> float:
        """Return the flip rate plus the mean drop in probability, on the first `pairs` pairs or on all.

        The probability separates boxes that flip equally many of a few images.
        """
        self.try_all([box], pairs)
        decisions = self._decisions[:pairs]
        before = self._unchanged.take(slice(pairs))
        after = self._tried[box].take(slice(pairs))
        flips = after.decisions != before.decisions
        return float(np.mean(flips + before.probability_of(decisions) - after.probability_of(decisions)))

    def _pairs_tried(self, box: Box) -> int:
        return len(self._tried[box].decisions) if box in self._tried else 0

    def _swapped(self, work: tuple[Box, slice]) -> Predictions:
        """Return the predictions for a slice of the images, with the box taken from their donors."""
        box, pairs = work
        changed = self.images[pairs].copy()
        box.of(changed)[:] = box.of(self.others[pairs])
        return self.audited.model.screen(changed)
