"""Rectangles of pixels."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from auditfolio.experiments.data.media.pixels import Shape

# Cells along each side of the image.
GRID = 4
# The band around a box has at least this many times its area.
BAND_AREA = 2


class Box(NamedTuple):
    """A rectangle of pixels. `right` and `bottom` are exclusive."""

    left: int
    top: int
    right: int
    bottom: int

    @property
    def width(self) -> int:
        return self.right - self.left

    @property
    def height(self) -> int:
        return self.bottom - self.top

    @property
    def area(self) -> int:
        return self.width * self.height

    def of(self, images: np.ndarray) -> np.ndarray:
        """Return a writable view of the box's pixels in one image, or in several."""
        return images[..., self.top : self.bottom, self.left : self.right]

    def overlaps(self, other: "Box") -> bool:
        across = self.left < other.right and other.left < self.right
        return across and self.top < other.bottom and other.top < self.bottom

    def clipped(self, shape: Shape) -> "Box":
        return Box(
            max(self.left, 0), max(self.top, 0), min(self.right, shape.width), min(self.bottom, shape.height)
        )

    def with_band(self, shape: Shape) -> "Box":
        """Return the box grown evenly, within the image, until the band has BAND_AREA times its area.

        If the image is too small for that, the result is the whole image.
        """
        for by in range(1, max(shape.height, shape.width)):
            grown = Box(self.left - by, self.top - by, self.right + by, self.bottom + by).clipped(shape)
            if grown.area >= (1 + BAND_AREA) * self.area:
                break
        return grown

    def variations(self, step: int, shape: Shape) -> Iterator["Box"]:
        """Yield each non-empty box that has one edge moved in or out by `step`, within the image."""
        for edge, name in enumerate(self._fields):
            for by in (-step, step):
                moved = self._replace(**{name: self[edge] + by}).clipped(shape)
                if min(moved.width, moved.height) > 0 and moved != self:
                    yield moved

    def mask(self, shape: Shape) -> np.ndarray:
        """Return an H × W mask of the box."""
        inside = np.zeros((shape.height, shape.width), bool)
        self.of(inside)[:] = True
        return inside

    def band(self, shape: Shape) -> np.ndarray:
        """Return an H × W mask of the band around the box."""
        return self.with_band(shape).mask(shape) & ~self.mask(shape)


def windows(shape: Shape, steps: int) -> list[Box]:
    """Return sliding windows of one grid cell's size, row by row, with a stride of 1/`steps` of a cell."""

    def spans(side: int) -> list[tuple[int, int]]:
        length = -(-side // GRID)
        starts = np.linspace(0, side - length, (GRID - 1) * steps + 1).round().astype(int).tolist()
        return [(start, start + length) for start in starts]

    return [
        Box(left, top, right, bottom)
        for top, bottom in spans(shape.height)
        for left, right in spans(shape.width)
    ]
