"""The two tests of a method's maps: deletion, and randomisation of the weights."""

import numpy as np
from scipy import ndimage, stats

from auditfolio.experiments.data.design import Design
from auditfolio.experiments.models.media.model import MediaModel
from auditfolio.experiments.stats import intervals
from auditfolio.findings import Finding
from auditfolio.privacy_limits import MIN_PEOPLE
from auditfolio.specs.analyses.saliency import PASSED, UNCLEAR, UNRELIABLE
from auditfolio.specs.spec import TOO_FEW

DELETED_SHARES = (0.1, 0.3)
# A map passes if it surely beats chance and wins this often. It fails if it surely wins less often.
USEFUL_WINS = 2 / 3
# A map fails if it surely keeps more than this rank correlation under random weights.
MOST_LIKENESS = 0.5
FEWEST_DELETED, FEWEST_RANDOMISED = 20, 10
LEAST_CHANCE = 1e-16
# Log-odds that differ by less are tied: the rest is rounding.
TIED = 1e-5


def log_odds(model: MediaModel, images: np.ndarray, decisions: np.ndarray) -> np.ndarray:
    chances = model.judge(images).chances.astype(float)
    is_own = np.arange(chances.shape[1]) == decisions[:, None]
    own, rest = ((chances * side).sum(1).clip(LEAST_CHANCE) for side in (is_own, ~is_own))
    return np.asarray(np.log(own / rest))


def filled(images: np.ndarray, deleted: np.ndarray) -> np.ndarray:
    """Each deleted pixel (N × H × W) takes the mean of the kept ones in the least square that has any."""
    kept = ~deleted[:, None]
    known, weights = images * kept, kept.astype(np.float32)
    result, is_open, side = images.copy(), ~kept, 3
    while is_open.any() and side < 4 * max(images.shape[2:]):
        total, weight = (
            ndimage.uniform_filter(part, side, mode="constant", axes=(2, 3)) for part in (known, weights)
        )
        is_reached = is_open & (weight > 0.5 / side**2)
        np.divide(total, weight, out=result, where=is_reached)
        is_open, side = is_open & ~is_reached, 2 * side + 1
    return result.clip(0, 1)


def deletion_wins(
    model: MediaModel, images: np.ndarray, decisions: np.ndarray, maps: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """For each image, 1 if deleting the map's top pixels weakens its decision more than deleting the same
    shape at a random place does, 0 if less, and a half for a tie."""
    count, height, width = maps.shape
    # Ties go by a smooth field, so that a part of a region is deleted in one piece.
    ties = ndimage.gaussian_filter(rng.random(maps.shape), max(height, width) / 8, axes=(1, 2), mode="wrap")
    ranks = np.lexsort((ties.reshape(count, -1), -maps.reshape(count, -1))).argsort(1).reshape(maps.shape)
    shifts = rng.integers((height, width), size=(count, 2))
    moved = np.array([np.roll(each, shift, (0, 1)) for each, shift in zip(ranks, shifts, strict=True)])
    lead = np.zeros(count)
    for share in DELETED_SHARES:
        own, control = (
            log_odds(model, filled(images, each < share * height * width), decisions)
            for each in (ranks, moved)
        )
        lead += control - own
    return np.where(np.abs(lead) < TIED, 0.5, lead > 0)


def deletion(method: str, wins: np.ndarray, design: Design) -> Finding:
    """A sign test of the pairs."""
    if design.head_count < FEWEST_DELETED:
        return Finding(metric="deletion", at=method, n=len(wins), verdict=TOO_FEW.name)
    share = min(1, float(design.mean(wins)))
    low, high = intervals.clopper_pearson(share, design.effective_rows)
    verdict = PASSED if low > 0.5 and share >= USEFUL_WINS else UNRELIABLE if high < USEFUL_WINS else UNCLEAR
    return intervals.Estimate(share, low, high, len(wins)).finding(
        "deletion", at=method, verdict=verdict.name
    )


def is_weak(wins: np.ndarray) -> bool:
    """Of one decision's images: a method can pass overall, and be little better than chance for these."""
    return len(wins) >= MIN_PEOPLE and bool(wins.mean() < USEFUL_WINS)


def likeness(maps: np.ndarray, others: np.ndarray) -> np.ndarray:
    """The size of each pair's rank correlation: a map that only changes sign draws the same picture. Two
    blank maps are alike."""
    one, other = (stats.rankdata(each.reshape(len(each), -1), axis=1) for each in (maps, others))
    one, other = (each - each.mean(1, keepdims=True) for each in (one, other))
    spreads = np.linalg.norm(one, axis=1), np.linalg.norm(other, axis=1)
    sizes = np.abs((one * other).sum(1)) / (spreads[0] * spreads[1]).clip(1e-12)
    return np.where(spreads[0] + spreads[1] == 0, 1, sizes.clip(max=1))


def randomisation(method: str, alike: np.ndarray, design: Design) -> Finding:
    """The clusters of `design` are the draws of the weights."""
    if len(alike) < FEWEST_RANDOMISED:
        return Finding(metric="randomisation", at=method, n=len(alike), verdict=TOO_FEW.name)
    mean = intervals.mean(alike, design).clipped(0, 1)
    verdict = PASSED if mean.high < MOST_LIKENESS else UNRELIABLE if mean.low > MOST_LIKENESS else UNCLEAR
    return mean.finding("randomisation", at=method, verdict=verdict.name)
