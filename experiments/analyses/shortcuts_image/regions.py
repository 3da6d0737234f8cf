"""Choose the boxes that may hold a mark, and say what painting one over costs."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from auditfolio.experiments.analyses.shortcuts_image.boxes import GRID, Box, windows
from auditfolio.experiments.analyses.shortcuts_image.swaps import Audited, Trial
from auditfolio.experiments.context import Context
from auditfolio.experiments.models.media.model import batches
from auditfolio.experiments.stats import intervals
from auditfolio.findings import Finding
from auditfolio.specs.image_shortcuts import REGION_COST, Cost

# A box covers at most this share of the image.
LARGEST = 1 / 12
# A cell's worth of pixels must earn this share of the first window's effect.
RENT = 0.4
# A window that changes a smaller share of decisions is not refined.
PROMISING = 0.05
# Edges move by these shares of the image's longer side, and at most this often by each.
STEPS, MOVES = (1 / 8, 1 / 16, 1 / 32), 6


def candidates(trial: Trial, most: int) -> list[Box]:
    """The strongest window, and other promising ones away from it, each fitted to what decides."""
    shape, found, searched = trial.audited.shape, list[Box](), list[Box]()
    for window in sorted(windows(shape, 2), key=trial.effect, reverse=True):
        if len(found) == most or any(map(window.overlaps, searched)):
            continue
        if trial.flips(window).mean() < PROMISING:
            return found or [window]
        box = _refined(trial, window)
        searched += [window, box.with_band(shape)]
        if any(map(box.overlaps, found)):
            most -= 1
        else:
            found.append(box)
    return found


def _refined(trial: Trial, window: Box) -> Box:
    """Move an edge at a time, in ever smaller steps, while the effect less the rent grows."""
    shape, box = trial.audited.shape, window
    pixels = shape.height * shape.width
    rent = RENT * abs(trial.effect(window)) * GRID**2 / pixels
    largest = max(LARGEST * pixels, window.area)
    for step in dict.fromkeys(max(1, round(share * max(shape.height, shape.width))) for share in STEPS):
        for _ in range(MOVES):
            options = [box, *(other for other in box.variations(step, shape) if other.area <= largest)]
            best = max(options, key=lambda option: trial.effect(option) - rent * option.area)
            if best == box:
                break
            box = best
    return box


def costs(context: Context[Any], audited: Audited, box: Box, used: np.ndarray, at: int) -> Iterator[Finding]:
    """On those of the `used` rows whose errors may be published."""
    everyone = context.disclosure.everyone
    if not audited.test.labelled.any() or context.outcome_follows_decision or not everyone.confusion:
        return
    rows = np.intersect1d(used, everyone.confusion.rows)
    if not len(rows):
        return
    y, design = audited.test.y[rows].astype(int), audited.test.design[rows]
    before, after = audited.decisions[rows] == y, _painted_over(audited, rows, box) == y
    among: dict[Any, np.ndarray] = {"recall": y == 1, "specificity": y == 0}
    if context.dataset.task == "multiclass":
        among = {}
    elif min(design[which].head_count for which in among.values()) < context.privacy.min_people:
        return
    for measure, which in (among | {"accuracy": np.ones(len(rows), bool)}).items():
        part = design[which]
        detail = Cost(measure=measure, before=part.mean(before[which]), after=part.mean(after[which]))
        lost = intervals.mean(before[which] * 1.0 - after[which], part)
        yield lost.finding(REGION_COST.name, at=at, detail=detail)


def _painted_over(audited: Audited, rows: np.ndarray, box: Box) -> np.ndarray:
    """The decisions once the box has the median colour of its surroundings."""
    band, decisions = box.band(audited.shape), []
    for batch in batches(rows, audited.shape):
        images = audited.read(batch)
        box.of(images)[:] = np.median(images[..., band], axis=-1)[..., None, None]
        decisions.append(audited.model.judge(images).decisions)
    return np.concatenate(decisions)
