"""Marks whose position differs between images: cut them out, and paste them into other images."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from auditfolio.experiments.analyses.shortcuts_image.boxes import Box, windows
from auditfolio.experiments.analyses.shortcuts_image.swaps import AuditedImages
from auditfolio.experiments.analyses.shortcuts_image.trial import Trial
from auditfolio.experiments.stats.intervals import Rate

# A decision is searched only if this many pairs have an image with it.
MIN_PAIRS = 10
# Each patch is pasted into this many images.
HOSTS = 4


@dataclass(frozen=True)
class Pasted:
    """The most influential patches of the images with one decision, and their effect on other images.

    `rate` is the share of hosts that they flip to that decision. `ordinary` is the same for the control: each
    image's best patch that does not overlap the first.
    """

    decision: int
    # The held-out row that each was cut from, where, and to how many hosts it brought its decision.
    sources: np.ndarray
    boxes: list[Box]
    flip_counts: np.ndarray
    rate: Rate
    ordinary: Rate


def pasted(trial: Trial, pool: np.ndarray, max_decisions: int, rng: np.random.Generator) -> list[Pasted]:
    """Paste the trial's most influential patches into rows of `pool`, and return the results by decision.

    Up to `max_decisions` decisions are tried, starting with the one whose best patch stands out most. A
    decision in fewer than MIN_PAIRS of the trial's pairs is skipped. Each patch goes to a random position in
    HOSTS images that have another decision. The control is the most influential patch of the same image that
    does not overlap the first.
    """
    audited = trial.audited
    boxes = windows(trial.audited.shape, 2)
    drops = np.array([trial.shifts(box) for box in boxes]).T
    touching = np.array([[box.overlaps(other) for other in boxes] for box in boxes])
    best = drops.argmax(1)
    elsewhere = np.where(touching[best], -np.inf, drops)
    second = elsewhere.argmax(1)
    lead = drops.max(1) - elsewhere.max(1)
    # A swap takes away one image's mark or brings in the other's, so the patch is cut from either.
    own = audited.decisions[trial.rows]
    donors_decisions = audited.decisions[trial.donors]
    pairs = {
        int(decision): np.flatnonzero((own == decision) | (donors_decisions == decision))
        for decision in np.union1d(own, donors_decisions)
    }
    searched = [decision for decision in pairs if len(pairs[decision]) >= MIN_PAIRS]
    results = []
    for decision in sorted(searched, key=lambda decision: -lead[pairs[decision]].mean())[:max_decisions]:
        pair_indices = pairs[decision]
        is_own = own[pair_indices] == decision
        sources = np.where(is_own, trial.rows[pair_indices], trial.donors[pair_indices])
        images = np.where(is_own[:, None, None, None], trial.images[pair_indices], trial.others[pair_indices])
        cuts = [[boxes[index] for index in indices[pair_indices]] for indices in (best, second)]
        repeated_sources = np.tile(sources, HOSTS)
        hosts = audited.donors(repeated_sources, pool, rng)
        corners = rng.integers(_corner_limits(audited, boxes[0]), size=(len(hosts), 2))
        parts = zip(np.split(hosts, HOSTS), np.split(corners, HOSTS), strict=True)
        paste = partial(_decisions_after_pasting, audited, images, cuts)
        decided = audited.step(f"pasting patches of decision {decision}", paste, parts)
        hits = np.concatenate(decided, axis=1) == decision
        rate, ordinary = (audited.rate(each, hosts, repeated_sources) for each in hits)
        results.append(Pasted(decision, sources, cuts[0], hits[0].reshape(HOSTS, -1).sum(0), rate, ordinary))
    return results


def _corner_limits(audited: AuditedImages, patch: Box) -> list[int]:
    """Return the numbers of positions, across and down, at which a patch of this size fits."""
    return [audited.shape.width - patch.width + 1, audited.shape.height - patch.height + 1]


def _decisions_after_pasting(
    audited: AuditedImages, images: np.ndarray, cuts: list[list[Box]], targets: tuple[np.ndarray, np.ndarray]
) -> np.ndarray:
    """Return the hosts' decisions with each list of patches pasted in, as lists × hosts.

    `targets` holds the hosts' rows, and the left and top of the position in each. Each list in `cuts` has one
    box for each of `images`, whose patch goes to the host at the same index and replaces the one before. All
    the boxes must have the same size.
    """
    hosts, corners = targets
    changed = audited.read(hosts)
    decisions = []
    width = cuts[0][0].width
    height = cuts[0][0].height
    for boxes in cuts:
        for image, box, host, (left, top) in zip(images, boxes, changed, corners, strict=True):
            Box(left, top, left + width, top + height).of(host)[:] = box.of(image)
        decisions.append(audited.model.screen_and_confirm(changed).decisions)
    return np.array(decisions)
