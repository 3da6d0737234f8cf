"""Cues of how an image was acquired: how each is measured, and how an image is given another's.

Each is measured in the rim, just inside the border. A scanner affects that too, and a lesion seldom does.
Images have the shape N × C × H × W, and measurements N × any.
"""

from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from auditfolio.experiments.data.media.pixels import Shape

BORDER_WIDTH = 1 / 16
RIM_WIDTH = 1 / 8
# The border is described by its brightness in so many cells along each side.
BORDER_CELLS = 8
# The standard deviation, in pixels, of the blur that leaves an image's noise as the residual.
NOISE_BLUR = 0.7
# Those of the blurs whose differences are the bands of detail that make up sharpness.
EDGE_BLURS = (0, 0.5, 1, 2)
# A band of detail is scaled by at most this factor.
MAX_GAIN = 8
# A quarter of one level of an 8-bit image, which keeps the logarithm of a flat image finite.
FLOOR = 0.001


class Cue(NamedTuple):
    measure: Callable[[np.ndarray], np.ndarray]
    # From images, their own measurements and the wanted ones, to the changed images.
    match: Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]


def frame(shape: Shape, width: float) -> np.ndarray:
    """Return an H × W mask of the outer part of the image. `width` is a share of each side."""
    down, across = (max(1, round(width * side)) for side in (shape.height, shape.width))
    mask = np.ones((shape.height, shape.width), bool)
    mask[down:-down, across:-across] = False
    return mask


def border_profile(images: np.ndarray) -> np.ndarray:
    """Return the mean and the standard deviation of the brightness in each cell of the border."""
    shape = Shape(*images.shape[1:])
    mask = frame(shape, BORDER_WIDTH)
    rows, columns = np.nonzero(mask)
    cells = rows * BORDER_CELLS // shape.height * BORDER_CELLS + columns * BORDER_CELLS // shape.width
    levels = images[..., mask].mean(1)
    parts = [levels[:, cells == cell] for cell in np.unique(cells)]
    return np.column_stack([summary(part, axis=1) for part in parts for summary in (np.mean, np.std)])


def _rim(images: np.ndarray) -> np.ndarray:
    """Return the pixels of the rim, as N × C × pixels. In a tiny image, they are those of the border."""
    shape = Shape(*images.shape[1:])
    outer = frame(shape, RIM_WIDTH)
    rim = outer & ~frame(shape, BORDER_WIDTH)
    return images[..., rim if rim.any() else outer]


def _blurred(images: np.ndarray, sigma: float) -> np.ndarray:
    return np.asarray(ndimage.gaussian_filter(images, (0, 0, sigma, sigma)))


def _levels(images: np.ndarray) -> np.ndarray:
    return np.asarray(_rim(images).mean((1, 2))[:, None])


def _tints(images: np.ndarray) -> np.ndarray:
    """Return each channel's mean, less the mean of the channels."""
    return np.asarray(_rim(images).mean(2) - _levels(images))


def _shifted(images: np.ndarray, own: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    return np.asarray(images + (wanted - own)[..., None, None])


def _contrast(images: np.ndarray) -> np.ndarray:
    """Return the logarithm of the rim's standard deviation, after a blur that removes most noise."""
    shape = Shape(*images.shape[1:])
    # The border is left out of the blur, so that a frame does not count as contrast.
    inner = np.where(frame(shape, BORDER_WIDTH), _levels(images)[..., None, None], images)
    return np.asarray(np.log(FLOOR + _rim(_blurred(inner, EDGE_BLURS[-1])).mean(1).std(1))[:, None])


def _stretched(images: np.ndarray, own: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    level = _levels(images)[..., None, None]
    return np.asarray(level + np.minimum(np.exp(wanted - own), MAX_GAIN)[..., None, None] * (images - level))


def _scaled(bands: Callable[[np.ndarray], list[np.ndarray]], average: Callable[..., np.ndarray]) -> Cue:
    """Return the cue that is the logarithm of each band's `average` size. It matches by scaling them."""

    def measure(images: np.ndarray) -> np.ndarray:
        sizes = [average(np.abs(_rim(band)), axis=(1, 2)) for band in bands(images)]
        return np.asarray(np.log(FLOOR + np.column_stack(sizes)))

    def match(images: np.ndarray, own: np.ndarray, wanted: np.ndarray) -> np.ndarray:
        gains = np.minimum(np.exp(wanted - own), MAX_GAIN).T[..., None, None, None]
        return np.asarray(images + ((gains - 1) * np.array(bands(images))).sum(0))

    return Cue(measure, match)


def _details(images: np.ndarray) -> list[np.ndarray]:
    return [finer - coarser for finer, coarser in pairwise(_blurred(images, sigma) for sigma in EDGE_BLURS)]


def in_middle(images: np.ndarray) -> np.ndarray:
    """Return each channel's mean in the middle half of each side, as N × C."""
    height, width = images.shape[2:]
    return np.asarray(
        images[..., height // 4 : height - height // 4, width // 4 : width - width // 4].mean((2, 3))
    )


CUES = {
    "brightness": Cue(_levels, _shifted),
    "contrast": Cue(_contrast, _stretched),
    "sharpness": _scaled(_details, np.mean),
    "noise": _scaled(lambda images: [images - _blurred(images, NOISE_BLUR)], np.median),
    "colour": Cue(_tints, _shifted),
}
