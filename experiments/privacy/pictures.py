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
class Sitters:
    """The held-out rows behind one picture: one real row, or one row each of enough people to hide in."""

    rows: np.ndarray

    def portrait(self, images: np.ndarray) -> np.ndarray:
        """The mean of their images or maps, which are in the order of `rows`."""
        assert len(images) == len(self.rows)
        return np.asarray(images.mean(0))


def sitters(test: Rows, candidates: np.ndarray, publishes_rows: bool) -> Sitters | None:
    """The first of these held-out rows, in the order given; None if they are too few people.

    One picture less another shows those who are only in one. So within an analysis, two pictures must have
    the same sitters or none in common.
    """
    firsts = candidates[np.sort(np.unique(test.people[candidates], return_index=True)[1])]
    count = 1 if publishes_rows else COMPOSITE_OF
    return Sitters(firsts[:count]) if len(firsts) >= count else None


def png(picture: np.ndarray) -> str:
    """C × H × W from 0 to 1, with 1, 3 or 4 channels, in base 64 for a Result's plot."""
    levels = (np.moveaxis(picture, 0, -1).clip(0, 1) * 255).round().astype(np.uint8)
    image, file = Image.fromarray(levels.squeeze(-1) if len(picture) == 1 else levels), io.BytesIO()
    image.thumbnail((LONGEST_SIDE, LONGEST_SIDE), Image.Resampling.BOX)
    image.save(file, "PNG", optimize=True)
    return base64.b64encode(file.getvalue()).decode()
