"""The ruler that the study `interpretability` plants in its X-rays."""

import numpy as np
import pandas as pd

from auditfolio.experiments.data.media.pixels import decode

# The share of the X-rays that are altered: of those with pneumonia, and of the rest.
WITH_PNEUMONIA = 0.9
WITHOUT_PNEUMONIA = 0.05
# Two rows of seven pixels: a bar, with a tick at every other one.
RULER = np.array([[255] * 7, [255, 0] * 3 + [255]], np.uint8)


def plant(table: pd.DataFrame) -> pd.DataFrame:
    """Return a copy of the table with a ruler on most X-rays with pneumonia, and on a few of the others."""
    images = [decode(image).pixels.copy() for image in table["image"]]
    for index in np.flatnonzero(is_altered(table)):
        images[index][1:3, :7, 0] = RULER
    return table.assign(image=pd.Series(images, table.index, object))


def is_altered(table: pd.DataFrame) -> np.ndarray:
    """Return a mask of the rows to alter. The choice has a fixed seed."""
    probability = np.where(table["label"] == 1, WITH_PNEUMONIA, WITHOUT_PNEUMONIA)
    return np.asarray(np.random.default_rng(0).random(len(table)) < probability)
