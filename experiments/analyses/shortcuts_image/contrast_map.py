"""Point at a small mark without calling the model, from a map of t statistics between its decisions."""

import warnings

import numpy as np
from scipy import ndimage, stats

from auditfolio.experiments.analyses.shortcuts_image.boxes import Box
from auditfolio.experiments.analyses.shortcuts_image.regions import MAX_AREA

# The maps are smoothed over this share of the image's longer side.
SMOOTHING = 1 / 48
# The peak must reach this t statistic. The box holds the pixels around it that reach EXTENT of the peak.
MIN_T = 4.5
EXTENT = 0.6
# The fewest images on each side of the comparison.
MIN_IMAGES = 5


def standout_box(images: np.ndarray, decisions: np.ndarray) -> Box | None:
    """Return the small box in which the images of one decision differ most from the rest, or None.

    `images` is N × C × H × W. Both their brightness and their local contrast are compared.
    """
    grey = images.mean(1)
    height, width = grey.shape[1:]
    reach = max(1, round(SMOOTHING * max(height, width)))
    smooth = ndimage.uniform_filter(grey, (1, reach, reach))
    features = smooth, ndimage.uniform_filter(np.abs(grey - smooth), (1, reach, reach))
    sides = [decisions == decision for decision in np.unique(decisions)]
    maps = [
        _t_statistics(values[side], values[~side])
        for side in sides[: 1 if len(sides) == 2 else None]
        if min(side.sum(), (~side).sum()) >= MIN_IMAGES
        for values in features
    ]
    strongest = max(maps, key=np.max, default=None)
    if strongest is None or strongest.max() < MIN_T:
        return None
    patches, _ = ndimage.label(strongest >= EXTENT * strongest.max())
    rows, columns = ndimage.find_objects(patches)[patches.flat[strongest.argmax()] - 1]
    box = Box(
        max(0, columns.start - reach),
        max(0, rows.start - reach),
        min(width, columns.stop + reach),
        min(height, rows.stop + reach),
    )
    return box if box.area <= MAX_AREA * height * width else None


def _t_statistics(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """Return the absolute t statistic of each pixel between two sets of images, or 0 where all are equal."""
    # SciPy warns of pixels that hardly vary, as in a black background.
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        return np.asarray(np.abs(np.nan_to_num(stats.ttest_ind(one, other).statistic)))
