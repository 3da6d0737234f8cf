"""The averaged images that the page shows. No row contributes to two of them."""

import zlib

import numpy as np
from scipy import ndimage, signal

from auditfolio.experiments.analyses.shortcuts_image.boxes import GRID, Box
from auditfolio.experiments.analyses.shortcuts_image.moving import Pasted
from auditfolio.experiments.analyses.shortcuts_image.swaps import AuditedImages
from auditfolio.experiments.data.dataset import Rows
from auditfolio.experiments.models.media.model import MediaModel
from auditfolio.experiments.privacy.pictures import png, rows_for_picture
from auditfolio.privacy_limits import COMPOSITE_OF
from auditfolio.specs.plots.shortcuts_image import CuePlot, MeanImage, MeanImages

# The map is at its brightest for this share of flips, or for its largest if that is more.
FULL_SHARE = 0.3
# Alignment starts from this many templates and refines each this often. The sharpest is kept.
STARTS = 4
ROUNDS = 3


def averages(audited: AuditedImages, box: Box, taken: list[int]) -> MeanImages:
    """Return the mean images of the two decisions that differ most in the box, and their difference.

    The people of the `taken` rows, and decisions with under twice COMPOSITE_OF people, are left out. With
    fewer than two decisions left there is no `difference` key, and `means` may be empty. Each mean is of a
    sample of people, which the decisions seed. The difference is the first mean minus the second, stretched
    to full contrast around mid-grey.
    """
    # Two models' means must not differ by a few people. So each draws its own, from twice as many.
    rng = np.random.default_rng(zlib.crc32(audited.decisions.tobytes()))
    free = rng.permutation(np.flatnonzero(~np.isin(audited.test.people, audited.test.people[taken])))
    means = {}
    for decision in np.unique(audited.decisions).tolist():
        rows = free[audited.decisions[free] == decision]
        if audited.test.design[rows].head_count >= 2 * COMPOSITE_OF:
            chosen = rows_for_picture(audited.test, rows, publishes_rows=False)
            assert chosen
            means[decision] = chosen.mean_image(audited.read(chosen.rows))
    shown = sorted(means, reverse=True)
    if len(shown) > 2:
        overall = np.mean([box.of(mean) for mean in means.values()], axis=0)
        most_unusual = max(shown, key=lambda decision: np.abs(box.of(means[decision]) - overall).sum())
        shown = [
            most_unusual,
            max(shown, key=lambda other: np.abs(box.of(means[other] - means[most_unusual])).sum()),
        ]
    plot = MeanImages(means=[MeanImage(decision=each, png=png(means[each])) for each in shown])
    if len(shown) == 2:
        difference = means[shown[0]] - means[shown[1]]
        plot["difference"] = png(0.5 + difference / max(2 * np.abs(difference).max(), 1e-6))
    return plot


def by_label(model: MediaModel, train: Rows, label: int) -> CuePlot:
    """Return the mean training images of a class and of the commonest other one, if both have enough people.

    A class is always shown by the same people, so no two means differ by a few of them.
    """
    others = np.bincount(train.y[train.y != label].astype(int), minlength=1).argmax()
    means = []
    for each in (label, int(others)):
        if chosen := rows_for_picture(train, np.flatnonzero(train.y == each), publishes_rows=False):
            images = model.read(train.places[chosen.rows])
            means.append(MeanImage(decision=each, png=png(chosen.mean_image(images))))
    return CuePlot(by_label=means) if len(means) == 2 else CuePlot()


def flip_map(audited: AuditedImages, shares: np.ndarray) -> str:
    """Return a PNG of the cells' flip rates, from black for none, through blue, to white.

    It has the images' size. White is a rate of FULL_SHARE, or the highest rate if that is more.
    """
    levels = shares.reshape(GRID, GRID) / max(FULL_SHARE, shares.max())
    down, across = (np.arange(side) * GRID // side for side in (audited.shape.height, audited.shape.width))
    return png(levels[np.ix_(down, across)] ** np.array([1.6, 1, 0.6])[:, None, None])


def mean_patch(audited: AuditedImages, mark: Pasted) -> tuple[str | None, list[int]]:
    """Return a PNG of the aligned mean of a mark's patches, and the rows used.

    The patches that flipped most hosts are preferred. Returns (None, []) if there are too few people.
    """
    order = np.argsort(-mark.flip_counts, kind="stable")
    if not (chosen := rows_for_picture(audited.test, mark.sources[order], publishes_rows=False)):
        return None, []
    boxes = dict(zip(mark.sources[order[::-1]].tolist(), (mark.boxes[at] for at in order[::-1]), strict=True))
    height = mark.boxes[0].height
    width = mark.boxes[0].width
    down = height // 2
    across = width // 2
    padded = np.pad(audited.read(chosen.rows), [(0, 0), (0, 0), (down, down), (across, across)], "edge")
    around = [
        Box(box.left, box.top, box.right + 2 * across, box.bottom + 2 * down).of(image)
        for image, box in zip(padded, map(boxes.__getitem__, chosen.rows.tolist()), strict=True)
    ]
    patches = _aligned(np.array(around), Box(across, down, across + width, down + height))
    return png(chosen.mean_image(patches)), chosen.rows.tolist()


def _aligned(around: np.ndarray, middle: Box) -> np.ndarray:
    """Return, from each image in `around`, the patch that best matches the others by cross-correlation.

    The patches have the size of `middle`.
    """
    high_pass = around - ndimage.uniform_filter(around, (1, 1, middle.height | 1, middle.width | 1))

    def cut(images: np.ndarray, template: np.ndarray) -> np.ndarray:
        match = signal.fftconvolve(high_pass, template[None, :, ::-1, ::-1], "valid", axes=(2, 3)).sum(1)
        tops, lefts = np.unravel_index(match.reshape(len(match), -1).argmax(1), match.shape[1:])
        boxes = (Box(x, y, x + middle.width, y + middle.height) for x, y in zip(lefts, tops, strict=True))
        return np.array([box.of(image) for box, image in zip(boxes, images, strict=True)])

    templates = list(middle.of(high_pass[:STARTS]))
    for _ in range(ROUNDS):
        templates = [cut(high_pass, template).mean(0) for template in templates]
    return cut(around, max(templates, key=np.var))
