"""Common image corruptions: Gaussian noise, Gaussian blur and changes of brightness."""

import numpy as np
from scipy.ndimage import gaussian_filter

# Noise is a standard deviation in levels of 255, and blur one in percent of the shorter side. The others are
# percent of each pixel's value.
SIZES = {"noise": (4, 8, 16), "blur": (1, 2, 4), "darker": (5, 10, 20), "brighter": (5, 10, 20)}
CORRUPTIONS = [(kind, size) for kind, sizes in SIZES.items() for size in sizes]
# The corruption by which a model is judged to be fragile.
SLIGHT_NOISE = ("noise", 8)


def corrupted(images: np.ndarray, kind: str, size: int, noise: np.ndarray) -> np.ndarray:
    """Return a corrupted float32 copy of `images` (N × C × H × W), clipped to between 0 and 1.

    For "noise", `size` is the standard deviation in levels of 255. For "blur", it is that of a Gaussian, in
    percent of the shorter side. For "brighter" and "darker", it is a percentage of each pixel's value. Only
    the kind "noise" reads `noise`, which is standard normal.
    """
    if kind == "noise":
        changed = images + noise * (size / 255)
    elif kind == "blur":
        width = min(images.shape[2:]) * size / 100
        changed = gaussian_filter(images, (0, 0, width, width))
    else:
        changed = images * (1 + size / 100 * (1 if kind == "brighter" else -1))
    return np.asarray(changed.clip(0, 1), np.float32)
