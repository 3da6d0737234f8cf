"""Choose the boxes that may hold a mark, and measure the performance lost by painting one over."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from auditfolio.experiments.analyses.shortcuts_image.boxes import GRID, Box, windows
from auditfolio.experiments.analyses.shortcuts_image.swaps import AuditedImages
from auditfolio.experiments.analyses.shortcuts_image.trial import Trial
from auditfolio.experiments.context import Context
from auditfolio.experiments.models.media.model import batches
from auditfolio.experiments.stats import intervals
from auditfolio.findings import Finding
from auditfolio.specs.image_shortcuts import REGION_COST, Cost

# A box covers at most this share of the image.
MAX_AREA = 1 / 12
# The penalty for a grid cell's worth of area, as a share of the starting window's effect.
AREA_PENALTY = 0.4
# A window that changes a smaller share of decisions is not refined.
PROMISING = 0.05
# Edges move by these shares of the image's longer side, and at most this often by each.
STEPS = (1 / 8, 1 / 16, 1 / 32)
MOVES = 6


def candidates(trial: Trial, max_boxes: int, known: Box | None = None) -> list[Box]:
    """Return up to `max_boxes` disjoint boxes: any `known` one, then those refined from the best windows.

    The search stops at the first window that flips less than PROMISING of the decisions. With no box by
    then, that window is returned alone and unrefined. A box that overlaps an earlier one is dropped, but
    counts towards `max_boxes`.
    """
    shape = trial.audited.shape
    found = [known] if known else []
    searched = list(found)
    starts = windows(shape, 2)
    trial.try_all(starts)
    for window in sorted(starts, key=trial.effect, reverse=True):
        if len(found) == max_boxes or any(map(window.overlaps, searched)):
            continue
        if trial.flips(window).mean() < PROMISING:
            return found or [window]
        box = _refined(trial, window)
        searched += [window, box.with_band(shape)]
        if any(map(box.overlaps, found)):
            max_boxes -= 1
        else:
            found.append(box)
    return found


def _refined(trial: Trial, window: Box) -> Box:
    """Return the window after hill climbing on its effect minus a penalty for area.

    One edge moves at a time, in ever smaller steps. The box never covers more than MAX_AREA of the image, or
    the window's own area if that is larger.
    """
    shape = trial.audited.shape
    box = window
    pixels = shape.height * shape.width
    penalty = AREA_PENALTY * abs(trial.effect(window)) * GRID**2 / pixels
    largest = max(MAX_AREA * pixels, window.area)
    for step in dict.fromkeys(max(1, round(share * max(shape.height, shape.width))) for share in STEPS):
        for _ in range(MOVES):
            options = [box, *(other for other in box.variations(step, shape) if other.area <= largest)]
            best = trial.best(options, lambda option: penalty * option.area)
            if best == box:
                break
            box = best
    return box


def costs(
    context: Context[Any], audited: AuditedImages, box: Box, used: np.ndarray, at: int
) -> Iterator[Finding]:
    """Yield the recall, specificity and accuracy lost by painting over the box; if multiclass, only accuracy.

    It uses those of the `used` rows whose errors may be published. It yields nothing if there are none, if
    either binary class has too few people, or if the outcome follows the decision. `at` is the region's
    number.
    """
    everyone = context.disclosure.everyone
    if not audited.test.labelled.any() or context.outcome_follows_decision or not everyone.confusion:
        return
    rows = np.intersect1d(used, everyone.confusion.rows)
    if not len(rows):
        return
    painted = _painted_over(audited, np.sort(used), box, f"painting over region {at}")
    y = audited.test.y[rows].astype(int)
    design = audited.test.outcome_design[rows]
    before = audited.decisions[rows] == y
    after = painted[np.searchsorted(np.sort(used), rows)] == y
    subsets: dict[Any, np.ndarray] = {"recall": y == 1, "specificity": y == 0}
    if context.dataset.is_multiclass:
        subsets = {}
    elif min(design[mask].head_count for mask in subsets.values()) < context.privacy.min_people:
        return
    for measure, mask in (subsets | {"accuracy": np.ones(len(rows), bool)}).items():
        part = design[mask]
        detail = Cost(measure=measure, before=part.mean(before[mask]), after=part.mean(after[mask]))
        lost = intervals.mean(before[mask] * 1.0 - after[mask], part)
        yield lost.finding(REGION_COST.name, at=at, detail=detail)


def _painted_over(audited: AuditedImages, rows: np.ndarray, box: Box, step_name: str) -> np.ndarray:
    """Return the decisions once the box is filled with the median colour of the band around it."""
    band = box.band(audited.shape)

    def decisions_of(batch: np.ndarray) -> np.ndarray:
        images = audited.read(batch)
        box.of(images)[:] = np.median(images[..., band], axis=-1)[..., None, None]
        return audited.model.screen_and_confirm(images).decisions

    return np.concatenate(audited.step(step_name, decisions_of, batches(rows, audited.shape)))
