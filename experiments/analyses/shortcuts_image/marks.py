"""Search images for a small part that decides. It is chosen on some people, and confirmed on the others."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from auditfolio.experiments.analyses.shortcuts_image import moving, pictures, regions
from auditfolio.experiments.analyses.shortcuts_image.boxes import GRID, Box, windows
from auditfolio.experiments.analyses.shortcuts_image.confirmation import Confirmation
from auditfolio.experiments.analyses.shortcuts_image.contrast_map import standout_box
from auditfolio.experiments.analyses.shortcuts_image.rules import MOVING, SMALL, TRIES
from auditfolio.experiments.analyses.shortcuts_image.swaps import AuditedImages
from auditfolio.experiments.analyses.shortcuts_image.trial import Trial
from auditfolio.experiments.context import Context, NotApplicable, Result
from auditfolio.experiments.stats import power
from auditfolio.experiments.stats.intervals import Rate
from auditfolio.findings import Finding
from auditfolio.specs.image_shortcuts import (
    DETECTABLE_MOVING_MARK,
    DETECTABLE_REGION,
    MOVING_MARK,
    MovingMark,
    Region,
    Searched,
)
from auditfolio.specs.plots.shortcuts_image import MeanPatch, ShortcutsImagePlot
from auditfolio.specs.settings import WithEffort

# A search that could miss a mark that changes these shares of decisions is inconclusive.
LARGE_FIXED = 1 / 3
LARGE_MOVING = 0.5
# The pixels that may be scored for each of `effort.rows`. An image costs at least one pixel for each
# WEIGHTS_PER_PIXEL weights of the network.
PIXELS_PER_ROW = 100_000
WEIGHTS_PER_PIXEL = 500
# What an image costs in calls of the model: where boxes are chosen, and where they are confirmed and mapped.
CALLS_TO_CHOOSE = 150
CALLS_TO_CONFIRM = 25
CHOOSING_SHARE = 1 / 3
MIN_TO_CHOOSE = 36
MAX_TO_CHOOSE = 200
MIN_TO_CONFIRM = 200
# Each side needs this many people without its commonest decision.
MIN_OTHERS = 5
# A mark has a fixed position if this share of the patches that work were cut from a suspect region.
FIXED_SHARE = 0.75


class Search(NamedTuple):
    """The results of the search for fixed and moving marks, before the cost of each suspect is measured."""

    audited: AuditedImages
    regions: list[Finding[Region]]
    # The boxes of the suspect regions by their numbers, and the held-out rows that the search used.
    suspects: dict[int, Box]
    used: np.ndarray
    other_findings: list[Finding]
    plot: ShortcutsImagePlot


def run(context: Context[WithEffort]) -> Result:
    """Return the regions and moving marks that decide, and the cost of painting over each suspect region.

    The smallest effects that the search could detect come last. Raises NotApplicable if the model cannot be
    called, the images are tiny, or nearly all get the same decision. If no region has a verdict, the
    strongest is still reported. The result has a plot of the mean images, the cells' flip rates and the
    marks' patches.
    """
    search = context.once("search", lambda: _search(context))
    costs = [
        cost
        for at, box in search.suspects.items()
        for cost in regions.costs(context, search.audited, box, search.used, at)
    ]
    return Result([*search.regions, *costs, *search.other_findings], search.plot)


def _search(context: Context[WithEffort]) -> Search:
    """Search for fixed and moving marks, choosing them on some people and confirming them on the others.

    For a costly model, one box comes from the images alone, and fewer are mapped. Raises NotApplicable if the
    model cannot be called, the images are tiny, or nearly all get the same decision.
    """
    model = context.need_media()
    rng = context.rng()
    assert model.shape
    decisions = context.model.decisions.astype(np.int64)
    audited = AuditedImages(model, model.shape, context.dataset.test, decisions, context.step)
    if min(model.shape.height, model.shape.width) < GRID:
        raise NotApplicable(f"The images are under {GRID} pixels a side, so they have no small regions.")
    calls = _call_budget(audited, context.settings.effort.rows)
    count = int(np.clip(calls // CALLS_TO_CHOOSE, MIN_TO_CHOOSE, MAX_TO_CHOOSE))
    first, second = _split_people(audited, rng)
    choosing = first[:count]
    confirming = second[: max(MIN_TO_CONFIRM, calls // CALLS_TO_CONFIRM)]
    is_costly = count == MIN_TO_CHOOSE or calls < CALLS_TO_CONFIRM * len(confirming)
    trial_donors = audited.donors(choosing, first, rng)
    pairs = context.once("pairs", lambda: audited.read(np.concatenate([choosing, trial_donors])))
    trial = Trial(audited, choosing, trial_donors, pairs)
    standout = None
    if is_costly:
        # On so few pairs the windows can miss a mark, which the images themselves may still show.
        (standout,) = context.step(
            "comparing images",
            lambda rows: standout_box(audited.read(rows), decisions[rows]),
            [first[:MAX_TO_CHOOSE]],
        )
    boxes = regions.candidates(trial, TRIES, standout)

    # The rest of the first side lent parts to the choice, so it is mapped but confirms nothing.
    spare = first[count:][: max(0, calls // CALLS_TO_CONFIRM - len(confirming))]
    donors = audited.donors(confirming, second, rng)
    confirmation = Confirmation(audited, confirming, donors)
    found, first_rate = confirmation.regions(boxes)
    further = [(spare, audited.donors(spare, first, rng)), (confirming, donors)]
    shares, mapped = _cell_flip_rates(trial, [] if is_costly else further)

    used = np.concatenate([choosing, spare, confirming])
    suspects = {int(item.at or 0): Box(*item.detail.box) for item in found if item.verdict == "suspect"}
    marks = moving.pasted(trial, second, TRIES, rng)
    moved, patches, taken = _moving_marks(audited, marks, list(suspects.values()))
    searched = [
        _detectable_region(first_rate, shares, trial, len(used)),
        _detectable_moving_mark(marks),
    ]
    plot: ShortcutsImagePlot = {
        **pictures.averages(audited, Box(*found[0].detail.box), taken),
        "map": pictures.flip_map(audited, shares),
        "cells": shares.round(4).tolist(),
        "mapped": mapped,
        "patches": patches,
    }
    return Search(audited, found, suspects, used, [*moved, *searched], plot)


def _call_budget(audited: AuditedImages, rows: int) -> int:
    """Return how many images the model may score, given `effort.rows` as `rows`.

    It falls with an image's pixels, or with the network's weights if those can be counted and cost more.
    """
    pixels = audited.shape.height * audited.shape.width
    return rows * PIXELS_PER_ROW // max(pixels, audited.model.parameter_count // WEIGHTS_PER_PIXEL)


def _split_people(audited: AuditedImages, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Return shuffled indices of held-out rows for choosing, and for confirming.

    They are split by person and stratified by decision, and CHOOSING_SHARE of the people choose. Raises
    NotApplicable if either side has too few people outside its commonest decision.
    """
    _, firsts, person = np.unique(audited.test.people, return_index=True, return_inverse=True)
    # People in the order of their decisions, so that each side gets its share of a rare one.
    order = np.lexsort((rng.random(len(firsts)), audited.decisions[firsts]))
    chooses = np.empty(len(firsts), bool)
    chooses[order] = np.diff(np.floor(np.arange(len(firsts) + 1) * CHOOSING_SHARE)) > 0
    first, second = (rng.permutation(np.flatnonzero(chooses[person] == side)) for side in (True, False))
    for rows in (first, second):
        commonest = np.bincount(audited.decisions[rows], minlength=1).argmax()
        if audited.test.design[rows[audited.decisions[rows] != commonest]].head_count < MIN_OTHERS:
            raise NotApplicable(
                "The search swaps regions between images with different decisions, and too few images differ."
            )
    return first, second


def _cell_flip_rates(trial: Trial, further: list[tuple[np.ndarray, np.ndarray]]) -> tuple[np.ndarray, int]:
    """Return each grid cell's flip rate, row by row, and the number of pairs of images used.

    The pairs are the trial's, and the (rows, donors) in `further`. The rates use the row weights.
    """
    audited = trial.audited
    cells = windows(audited.shape, 1)
    rows = np.concatenate([trial.rows, *(rows for rows, _ in further)])
    masks = [cell.mask(audited.shape) for cell in cells]
    flips = [np.array([trial.flips(cell) for cell in cells])]
    for number, (own, donors) in enumerate(further, 1):
        if len(own):
            swaps = audited.swap(f"mapping cells (round {number})", own, donors, masks)
            flips.append(np.array([swap.flips for swap in swaps]))
    return audited.test.design[rows].mean(np.concatenate(flips, axis=1)), len(rows)


def _moving_marks(
    audited: AuditedImages, marks: list[moving.Pasted], suspects: list[Box]
) -> tuple[list[Finding], list[MeanPatch], list[int]]:
    """Return the findings on moving marks, their mean patches, and the rows behind those pictures.

    The mark that beats its control by most comes first. Only a mark with a verdict has a patch, whose picture
    is None if it has too few people. Such a mark is left out altogether if over FIXED_SHARE of its flips come
    from patches that overlap `suspects`.
    """
    findings = []
    patches = []
    taken = []
    for mark in sorted(marks, key=lambda mark: mark.ordinary.value - mark.rate.value):
        verdict = MOVING.verdict(mark.rate, mark.ordinary)
        is_fixed = np.array([any(map(box.overlaps, suspects)) for box in mark.boxes])
        # A mark with a fixed position is already reported as a region.
        if verdict and np.average(is_fixed, weights=mark.flip_counts) > FIXED_SHARE:
            continue
        detail = MovingMark(decision=mark.decision, ordinary=mark.ordinary.value)
        finding = mark.rate.estimate().finding(MOVING_MARK.name, verdict=verdict, detail=detail)
        if verdict == "inconclusive" and _is_at_most_slight(mark):
            finding.rules_out_gross_fault = True
        findings.append(finding)
        if verdict:
            picture, rows = pictures.mean_patch(audited, mark)
            patches.append(MeanPatch(decision=mark.decision, png=picture))
            taken += rows
    return findings, patches, taken


def _is_at_most_slight(mark: moving.Pasted) -> bool:
    """Whether the patches flip significantly under LARGE_FIXED, and do not stand out from their control.

    A patch of the real object behaves like that, since it also flips some of the images that receive it.
    """
    return mark.rate.estimate().high < LARGE_FIXED and mark.rate.value < MOVING.ratio * mark.ordinary.value


def _detectable_region(rate: Rate, shares: np.ndarray, trial: Trial, used: int) -> Finding:
    """Return a finding with a region's minimum detectable flip rate, if its band is like the median cell.

    `shares` holds the cells' flip rates, and `rate` gives only the sample size. The detail has the same
    figure for the cell that flips most. The finding is inconclusive if a LARGE_FIXED effect could be missed.
    """
    usual, busiest = (SMALL.detectable(replace(rate, value=share)) for share in np.quantile(shares, [0.5, 1]))
    detail = Searched(chosen_on=len(trial.rows), held_out=len(trial.audited.test), where_busiest=busiest)
    return power.detectable(DETECTABLE_REGION.name, usual, LARGE_FIXED, n=used, detail=detail)


def _detectable_moving_mark(marks: list[moving.Pasted]) -> Finding:
    """Return a finding with the minimum detectable flip rate of a moving mark, for the hardest decision.

    It has no value if there are no marks, or no rate is detectable for one of them. An inconclusive finding
    still rules out a gross fault if there are marks, and each one's rate is significantly under LARGE_FIXED.
    """
    sizes = [MOVING.detectable(mark.ordinary) for mark in marks]
    size = max(filter(None, sizes)) if sizes and all(sizes) else None
    finding = power.detectable(DETECTABLE_MOVING_MARK.name, size, LARGE_MOVING)
    # The power is low where ordinary patches flip many decisions, but the result can still exclude a mark.
    if finding.verdict and marks and all(mark.rate.estimate().high < LARGE_FIXED for mark in marks):
        finding.rules_out_gross_fault = True
    return finding
