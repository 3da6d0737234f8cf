"""The pictures that may be published. Every image of a person, and every map of one, goes through here."""

import base64
import io
from dataclasses import dataclass

import numpy as np
from PIL import Image

from auditfolio.experiments.data.dataset import Rows
from auditfolio.privacy_limits import COMPOSITE_OF

# A larger picture is shrunk until its longer side is this.
LONGEST_SIDE = 224


@dataclass(frozen=True)
class CompositeRows:
    """The indices of the held-out rows behind one picture.

    They are one real row or, for a composite, one row each of COMPOSITE_OF people.
    """

    rows: np.ndarray

    def mean_image(self, images: np.ndarray) -> np.ndarray:
        """Return the mean of the rows' images or maps, which must be in the order of `rows`."""
        assert len(images) == len(self.rows)
        return np.asarray(images.mean(0))


def rows_for_picture(test: Rows, candidates: np.ndarray, publishes_rows: bool) -> CompositeRows | None:
    """Return the rows for one picture, or None if the `candidates` are of too few people.

    It takes the first row of each of the first COMPOSITE_OF people, or only one row if `publishes_rows`. The
    difference of two pictures shows those who are in only one, so within an analysis two pictures must have
    the same rows or none in common.
    """
    firsts = candidates[np.sort(np.unique(test.people[candidates], return_index=True)[1])]
    count = 1 if publishes_rows else COMPOSITE_OF
    return CompositeRows(firsts[:count]) if len(firsts) >= count else None


def png(picture: np.ndarray) -> str:
    """Encode a picture as a base64 PNG for a Result's plot, shrunk to at most LONGEST_SIDE.

    `picture` has shape (channels, height, width), with 1, 3 or 4 channels and values from 0 to 1. Values
    outside that range are clipped. The string has no "data:" prefix.
    """
    levels = (np.moveaxis(picture, 0, -1).clip(0, 1) * 255).round().astype(np.uint8)
    image = Image.fromarray(levels.squeeze(-1) if len(picture) == 1 else levels)
    file = io.BytesIO()
    image.thumbnail((LONGEST_SIDE, LONGEST_SIDE), Image.Resampling.BOX)
    image.save(file, "PNG", optimize=True)
    return base64.b64encode(file.getvalue()).decode()
