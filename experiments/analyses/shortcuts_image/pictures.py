"""The averages that the page shows. No row is in two of them."""

import zlib
from typing import Any

import numpy as np
from scipy import ndimage, signal

from auditfolio.experiments.analyses.shortcuts_image.boxes import GRID, Box
from auditfolio.experiments.analyses.shortcuts_image.moving import Pasted
from auditfolio.experiments.analyses.shortcuts_image.swaps import Audited
from auditfolio.experiments.privacy.pictures import png, sitters
from auditfolio.privacy_limits import COMPOSITE_OF

# The map is at its brightest for this share of flips, or for its largest if that is more.
FULL_SHARE = 0.3
# Patches are aligned to each of this many, and the sharpest mean is kept.
STARTS, ROUNDS = 4, 3


def averages(audited: Audited, box: Box, taken: list[int]) -> dict[str, Any]:
    """The mean images of the two decisions that differ most in the box, and their difference."""
    # Two models' means must not differ by a few people. So each draws its own, from twice as many.
    rng = np.random.default_rng(zlib.crc32(audited.decisions.tobytes()))
    free = rng.permutation(np.flatnonzero(~np.isin(audited.test.people, audited.test.people[taken])))
    means = {}
    for decision in np.unique(audited.decisions).tolist():
        rows = free[audited.decisions[free] == decision]
        if audited.test.design[rows].head_count >= 2 * COMPOSITE_OF:
            chosen = sitters(audited.test, rows, publishes_rows=False)
            assert chosen
            means[decision] = chosen.portrait(audited.read(chosen.rows))
    shown = sorted(means, reverse=True)
    if len(shown) > 2:
        usual = np.mean([box.of(mean) for mean in means.values()], axis=0)
        odd = max(shown, key=lambda decision: np.abs(box.of(means[decision]) - usual).sum())
        shown = [odd, max(shown, key=lambda other: np.abs(box.of(means[other] - means[odd])).sum())]
    plot: dict[str, Any] = {"means": [{"decision": each, "png": png(means[each])} for each in shown]}
    if len(shown) == 2:
        difference = means[shown[0]] - means[shown[1]]
        plot["difference"] = png(0.5 + difference / max(2 * np.abs(difference).max(), 1e-6))
    return plot


def flip_map(audited: Audited, shares: np.ndarray) -> str:
    """From black for no flips, through blue, to white."""
    levels = shares.reshape(GRID, GRID) / max(FULL_SHARE, shares.max())
    down, across = (np.arange(side) * GRID // side for side in (audited.shape.height, audited.shape.width))
    return png(levels[np.ix_(down, across)] ** np.array([1.6, 1, 0.6])[:, None, None])


def mean_patch(audited: Audited, mark: Pasted) -> tuple[str | None, list[int]]:
    """Of the patches that carried their decision, then of others, aligned. Also the rows behind it."""
    order = np.argsort(-mark.carried, kind="stable")
    if not (chosen := sitters(audited.test, mark.sources[order], publishes_rows=False)):
        return None, []
    boxes = dict(zip(mark.sources[order[::-1]].tolist(), (mark.boxes[at] for at in order[::-1]), strict=True))
    height, width = mark.boxes[0].height, mark.boxes[0].width
    down, across = height // 2, width // 2
    padded = np.pad(audited.read(chosen.rows), [(0, 0), (0, 0), (down, down), (across, across)], "edge")
    around = [
        Box(box.left, box.top, box.right + 2 * across, box.bottom + 2 * down).of(image)
        for image, box in zip(padded, map(boxes.__getitem__, chosen.rows.tolist()), strict=True)
    ]
    patches = _aligned(np.array(around), Box(across, down, across + width, down + height))
    return png(chosen.portrait(patches)), chosen.rows.tolist()


def _aligned(around: np.ndarray, middle: Box) -> np.ndarray:
    """From each of `around`, the part of the size of `middle` that is most like the others' parts."""
    detail = around - ndimage.uniform_filter(around, (1, 1, middle.height | 1, middle.width | 1))

    def cut(images: np.ndarray, template: np.ndarray) -> np.ndarray:
        match = signal.fftconvolve(detail, template[None, :, ::-1, ::-1], "valid", axes=(2, 3)).sum(1)
        tops, lefts = np.unravel_index(match.reshape(len(match), -1).argmax(1), match.shape[1:])
        boxes = (Box(x, y, x + middle.width, y + middle.height) for x, y in zip(lefts, tops, strict=True))
        return np.array([box.of(image) for box, image in zip(boxes, images, strict=True)])

    templates = list(middle.of(detail[:STARTS]))
    for _ in range(ROUNDS):
        templates = [cut(detail, template).mean(0) for template in templates]
    return cut(around, max(templates, key=np.var))
