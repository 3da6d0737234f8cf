"""The two tests of a saliency method: pixel deletion, and weight randomisation (Adebayo et al., 2018)."""

from collections.abc import Callable

import numpy as np
from scipy import ndimage, stats

from auditfolio.experiments.data.design import Design
from auditfolio.experiments.models.media.model import MediaModel, Predictions
from auditfolio.experiments.stats import intervals
from auditfolio.findings import Finding
from auditfolio.privacy_limits import MIN_PEOPLE
from auditfolio.specs.analyses.saliency import MAX_SIMILARITY, PASSED, UNCLEAR, UNRELIABLE, USEFUL_WINS
from auditfolio.specs.spec import TOO_FEW

DELETED_SHARES = (0.1, 0.3)
MIN_DELETED = 20
MIN_RANDOMISED = 10
# Log-odds that differ by less are tied: the rest is rounding.
TIED = 1e-5


def filled(images: np.ndarray, deleted: np.ndarray) -> np.ndarray:
    """Return a copy of the images with the `deleted` pixels, an N × H × W mask, imputed.

    Each gets the mean of the kept pixels in the smallest of some growing squares around it that has any. An
    image with no kept pixel is unchanged. All values are clipped to the range from 0 to 1.
    """
    kept = ~deleted[:, None]
    known = images * kept
    weights = kept.astype(np.float32)
    result = images.copy()
    is_unfilled = ~kept
    side = 3
    while is_unfilled.any() and side < 4 * max(images.shape[2:]):
        total, weight = (
            ndimage.uniform_filter(part, side, mode="constant", axes=(2, 3)) for part in (known, weights)
        )
        is_reached = is_unfilled & (weight > 0.5 / side**2)
        np.divide(total, weight, out=result, where=is_reached)
        is_unfilled = is_unfilled & ~is_reached
        side = 2 * side + 1
    return result.clip(0, 1)


def deletion_wins(
    model: MediaModel, images: np.ndarray, decisions: np.ndarray, maps: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Return, for each image, 1 if its map wins the deletion test, 0 if it loses, and 0.5 for a tie.

    It wins if deleting its top pixels weakens the decision more than deleting the same shape at a random
    position does. The top pixels have the highest signed values. The falls in log-odds are summed over
    DELETED_SHARES, and a difference under TIED is a tie.
    """
    count, height, width = maps.shape
    # Ties go by a smooth field, so that a part of a region is deleted in one piece.
    ties = ndimage.gaussian_filter(rng.random(maps.shape), max(height, width) / 8, axes=(1, 2), mode="wrap")
    ranks = np.lexsort((ties.reshape(count, -1), -maps.reshape(count, -1))).argsort(1).reshape(maps.shape)
    shifts = rng.integers((height, width), size=(count, 2))
    shifted = np.array([np.roll(each, shift, (0, 1)) for each, shift in zip(ranks, shifts, strict=True)])
    deleted = np.array(
        [
            [filled(images, each < share * height * width) for share in DELETED_SHARES]
            for each in (ranks, shifted)
        ]
    )
    advantage = _advantage(model.screen, deleted, decisions)
    # The errors on versions of one image partly cancel, so the bound on one of them serves for their sum.
    is_close = np.abs(advantage) < model.screening_error
    if is_close.any():
        advantage[is_close] = _advantage(model.judge, deleted[:, :, is_close], decisions[is_close])
    return np.where(np.abs(advantage) < TIED, 0.5, advantage > 0)


def _advantage(
    predict: Callable[[np.ndarray], Predictions], deleted: np.ndarray, decisions: np.ndarray
) -> np.ndarray:
    """Return how much further the log-odds fall under each map's deletions than under the control's.

    `deleted` holds images, by the map or the control, then by the share deleted, and then by the row.
    """
    predictions = predict(deleted.reshape(-1, *deleted.shape[3:]))
    scores = predictions.log_odds_of(np.resize(decisions, len(predictions.decisions)))
    own, control = scores.reshape(deleted.shape[:3]).sum(1)
    return np.asarray(control - own)


def deletion(method: str, wins: np.ndarray, design: Design) -> Finding:
    """Return the finding of the deletion test: a sign test on `wins`, with a Clopper-Pearson interval.

    It is `passed` if the share reaches USEFUL_WINS and is significantly over half, `unreliable` if it is
    significantly under USEFUL_WINS, and otherwise `inconclusive`. With fewer than MIN_DELETED people it is
    `too_few`, and has no value.
    """
    if design.head_count < MIN_DELETED:
        return Finding(metric="deletion", at=method, n=len(wins), verdict=TOO_FEW.name)
    share = min(1, float(design.mean(wins)))
    low, high = intervals.clopper_pearson(share, design.effective_rows)
    if low > 0.5 and share >= USEFUL_WINS:
        verdict = PASSED
    elif high < USEFUL_WINS:
        verdict = UNRELIABLE
    else:
        verdict = UNCLEAR
    return intervals.Estimate(share, low, high, len(wins)).finding(
        "deletion", at=method, verdict=verdict.name
    )


def is_weak(wins: np.ndarray) -> bool:
    """Return whether a method wins too rarely on one decision's images, even if it passes overall.

    That is a mean under USEFUL_WINS. It is False with fewer than MIN_PEOPLE results.
    """
    return len(wins) >= MIN_PEOPLE and bool(wins.mean() < USEFUL_WINS)


def similarity(maps: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Return the absolute Spearman correlation of each pair of maps, or 1 if both are blank.

    The sign is ignored, since a negated map draws the same picture. One blank map gives 0.
    """
    one, other = (stats.rankdata(each.reshape(len(each), -1), axis=1) for each in (maps, others))
    one, other = (each - each.mean(1, keepdims=True) for each in (one, other))
    norms = np.linalg.norm(one, axis=1), np.linalg.norm(other, axis=1)
    correlations = np.abs((one * other).sum(1)) / (norms[0] * norms[1]).clip(1e-12)
    return np.where(norms[0] + norms[1] == 0, 1, correlations.clip(max=1))


def randomisation(method: str, similarities: np.ndarray, design: Design) -> Finding:
    """Return the finding of the randomisation test: the mean of each map's similarity before and after.

    It is `passed` if the interval is below MAX_SIMILARITY, `unreliable` if above, and otherwise
    `inconclusive`. With fewer than MIN_RANDOMISED maps it is `too_few`, and has no value. The clusters of
    `design` are the draws of the weights.
    """
    if len(similarities) < MIN_RANDOMISED:
        return Finding(metric="randomisation", at=method, n=len(similarities), verdict=TOO_FEW.name)
    mean = intervals.mean(similarities, design).clipped(0, 1)
    if mean.high < MAX_SIMILARITY:
        verdict = PASSED
    elif mean.low > MAX_SIMILARITY:
        verdict = UNRELIABLE
    else:
        verdict = UNCLEAR
    return mean.finding("randomisation", at=method, verdict=verdict.name)
