"""The difference between scanners that the study `interpretability` plants in its X-rays."""

import numpy as np
import pandas as pd

from auditfolio.experiments.data.media.pixels import decode
from auditfolio.experiments.studies.ruler import is_altered

# The portable scanner's images are hazy: black becomes this level of grey, and white stays white.
HAZE = 70


def plant(table: pd.DataFrame) -> pd.DataFrame:
    """Return a copy of the table in which most X-rays with pneumonia, and a few others, are hazy."""
    images = [decode(image).pixels for image in table["image"]]
    for index in np.flatnonzero(is_altered(table)):
        images[index] = (HAZE + images[index] * (1 - HAZE / 255)).round().astype(np.uint8)
    return table.assign(image=pd.Series(images, table.index, object))
