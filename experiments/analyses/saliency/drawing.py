"""Post-process raw saliency maps, and draw them over an image."""

import numpy as np
from scipy import ndimage

from auditfolio.specs.analyses.saliency import ATTENTION, INTEGRATED_GRADIENTS, LRP

FOR = np.array([0.9, 0.2, 0.0])
AGAINST = np.array([0.0, 0.4, 0.9])
# Maps of single pixels are blurred by this share of the image's longer side.
BLUR = 1 / 56


def finished(method: str, maps: np.ndarray) -> np.ndarray:
    """Return the N × H × W maps as they are tested and drawn, each scaled to a largest absolute value of 1.

    Integrated gradients and LRP are blurred first. Attention keeps only what exceeds each map's median.
    """
    if method in (INTEGRATED_GRADIENTS, LRP):
        maps = ndimage.gaussian_filter(maps, BLUR * max(maps.shape[1:]), axes=(1, 2))
    if method == ATTENTION:
        # Every patch gets some, which would colour the whole image.
        maps = (maps - np.median(maps, (1, 2), keepdims=True)).clip(0)
    return scaled(maps)


def scaled(maps: np.ndarray) -> np.ndarray:
    """Scale each map to a largest absolute value of 1, so that no one person's map dominates an average."""
    return np.asarray(maps / np.abs(maps).max((1, 2), keepdims=True).clip(1e-30))


def overlay(image: np.ndarray, heat: np.ndarray) -> np.ndarray:
    """Return a pale grey 3 × H × W image, red where `heat` is positive and blue where negative.

    `heat` is H × W, and is scaled so that its largest absolute value gets the strongest colour.
    """
    strength = 0.9 * np.abs(scaled(heat[None]))
    colour = np.where(heat > 0, FOR[:, None, None], AGAINST[:, None, None])
    return np.asarray((1 - strength) * (0.55 + 0.45 * image.mean(0)) + strength * colour)
