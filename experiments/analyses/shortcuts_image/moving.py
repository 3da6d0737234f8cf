"""Marks that lie at another place in each image: cut them out, and paste them into other images."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from auditfolio.experiments.analyses.shortcuts_image.boxes import Box, windows
from auditfolio.experiments.analyses.shortcuts_image.swaps import Audited, Trial
from auditfolio.experiments.stats.intervals import Rate

# So that a chance of 0 or 1 has log-odds.
LEAST_CHANCE = 1e-12
# A decision is searched only if this many pairs have an image with it.
FEWEST_PAIRS = 10
# Each patch is pasted into this many images.
HOSTS = 4


@dataclass(frozen=True)
class Pasted:
    """The most deciding patches of the images with one decision, and what they did to other images."""

    decision: int
    # The held-out row that each was cut from, where, and to how many hosts it brought its decision.
    sources: np.ndarray
    boxes: list[Box]
    carried: np.ndarray
    rate: Rate
    ordinary: Rate


def pasted(trial: Trial, pool: np.ndarray, most: int, rng: np.random.Generator) -> list[Pasted]:
    """For the `most` decisions whose best patch stands out furthest. They are pasted into rows of `pool`."""
    audited, boxes = trial.audited, windows(trial.audited.shape, 2)
    falls = np.array([_log_odds(trial.before) - _log_odds(trial.after(box)) for box in boxes]).T
    touching = np.array([[box.overlaps(other) for other in boxes] for box in boxes])
    best = falls.argmax(1)
    elsewhere = np.where(touching[best], -np.inf, falls)
    second, lead = elsewhere.argmax(1), falls.max(1) - elsewhere.max(1)
    # A swap takes away one image's mark or brings in the other's, so the patch is cut from either.
    own, lent = audited.decisions[trial.rows], audited.decisions[trial.donors]
    pairs = {
        int(decision): np.flatnonzero((own == decision) | (lent == decision))
        for decision in np.union1d(own, lent)
    }
    searched = [decision for decision in pairs if len(pairs[decision]) >= FEWEST_PAIRS]
    results = []
    for decision in sorted(searched, key=lambda decision: -lead[pairs[decision]].mean())[:most]:
        which = pairs[decision]
        is_own = own[which] == decision
        sources = np.where(is_own, trial.rows[which], trial.donors[which])
        images = np.where(is_own[:, None, None, None], trial.images[which], trial.others[which])
        cuts = [[boxes[place] for place in places[which]] for places in (best, second)]
        givers = np.tile(sources, HOSTS)
        hosts = audited.donors(givers, pool, rng)
        decided = [_decided(audited, images, cuts, part, rng) for part in np.split(hosts, HOSTS)]
        hits = np.concatenate(decided, axis=1) == decision
        rate, ordinary = (audited.rate(each, hosts, givers) for each in hits)
        results.append(Pasted(decision, sources, cuts[0], hits[0].reshape(HOSTS, -1).sum(0), rate, ordinary))
    return results


def _log_odds(chances: np.ndarray) -> np.ndarray:
    return np.asarray(special.logit(chances.astype(float).clip(LEAST_CHANCE, 1 - LEAST_CHANCE)))


def _decided(
    audited: Audited, images: np.ndarray, cuts: list[list[Box]], hosts: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """The hosts' decisions under each list of cuts. A host gets each of its patches at the same random
    place."""
    shape, changed, decisions = audited.shape, audited.read(hosts), []
    width, height = cuts[0][0].width, cuts[0][0].height
    corners = rng.integers([shape.width - width + 1, shape.height - height + 1], size=(len(hosts), 2))
    for boxes in cuts:
        for image, box, host, (left, top) in zip(images, boxes, changed, corners, strict=True):
            Box(left, top, left + width, top + height).of(host)[:] = box.of(image)
        decisions.append(audited.model.judge(changed).decisions)
    return np.array(decisions)
