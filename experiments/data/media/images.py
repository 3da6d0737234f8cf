"""A column of images. Only where each lies is held, so memory does not grow with their number."""

import hashlib
import os
import warnings
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import pandas as pd
from PIL import Image

from auditfolio.errors import UserError, quote_cells, quote_error
from auditfolio.experiments.data.media.arrays import Slice
from auditfolio.experiments.data.media.pixels import (
    MAX_PIXELS,
    Held,
    Shape,
    Source,
    brightest,
    decode,
    fitted,
    white_of,
)
from auditfolio.experiments.data.media.rendering import Background, Profile, Rendering
from auditfolio.schema import resolved

T = TypeVar("T")
# They are checked this many at a time.
CHUNK = 64


@dataclass(frozen=True)
class Images:
    """One for each row in use, by its place."""

    column: str
    sources: tuple[Source, ...] = field(repr=False)
    shapes: tuple[Shape, ...] = field(repr=False)
    # Of each one's pixels.
    digests: tuple[bytes, ...] = field(repr=False)
    # The height and width that the study sets.
    size: tuple[int, int] | None = None
    rendering: Rendering = field(default_factory=Rendering)

    @classmethod
    def of(
        cls,
        cells: pd.Series,
        size: tuple[int, int] | None,
        bits: int | None = None,
        window: tuple[float, float] | None = None,
        background: Background | None = None,
    ) -> "Images":
        """Each is decoded once here, so that a fault is found, and named, before any work is done."""
        rows, sources = cells.index.tolist(), _with_one_scale(cells)

        def examine(start: int) -> list[tuple[Shape, bytes, Profile]]:
            return [
                _examine(sources[place], rows[place]) for place in range(start, min(start + CHUNK, len(rows)))
            ]

        pool = ThreadPoolExecutor(4)
        try:
            with warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning):
                found = [each for chunk in pool.map(examine, range(0, len(rows), CHUNK)) for each in chunk]
        finally:
            pool.shutdown(cancel_futures=True)
        shapes = tuple(shape for shape, _, _ in found)
        digests = tuple(digest for _, digest, _ in found)
        rendering = Rendering.for_images([profile for _, _, profile in found], bits, window, background)
        return cls(str(cells.name), sources, shapes, digests, size, rendering)

    @property
    def copies(self) -> np.ndarray:
        """Equal for rows that are copies of one another."""
        return np.asarray(pd.factorize(pd.Series(self.digests, dtype=object))[0])

    @property
    def digest(self) -> str:
        """Changes with the pixels, and with how they are read."""
        return hashlib.sha256(repr((self.pixel_digest, self.size, self.rendering)).encode()).hexdigest()

    @property
    def pixel_digest(self) -> str:
        return hashlib.sha256(b"".join(self.digests)).hexdigest()

    @property
    def sizes(self) -> Counter[tuple[int, int]]:
        """How many have each height and width."""
        return Counter((shape.height, shape.width) for shape in self.shapes)

    @property
    def shape(self) -> Shape:
        """In colour if any is; at the study's size, or else the commonest."""
        height, width = self.size or self.sizes.most_common(1)[0][0]
        return Shape(max(shape.channels for shape in self.shapes), height, width)

    def take(self, places: np.ndarray) -> "Images":
        sources, shapes, digests = (
            tuple(values[place] for place in places.tolist())
            for values in (self.sources, self.shapes, self.digests)
        )
        return replace(self, sources=sources, shapes=shapes, digests=digests)

    def decoded(self, place: int) -> np.ndarray:
        """H × W × C: bytes, or floats from 0 to 1."""
        return self.rendering(decode(self.sources[place]))

    def read(self, places: np.ndarray, shape: Shape) -> np.ndarray:
        """N × C × H × W, from 0 to 1."""
        images = np.empty((len(places), *shape), np.float32)
        for image, place in zip(images, places.tolist(), strict=True):
            image[:] = fitted(self.decoded(place), shape)
        return images


def located(cells: pd.Series, folder: Path) -> pd.Series:
    """With each path made whole. It may have been typed on Windows."""

    def locate(cell: Any) -> Any:
        # As Hugging Face's datasets hold an image.
        if isinstance(cell, dict):
            cell = cell.get("bytes") or cell.get("path")
        if not isinstance(cell, str | Path) or not str(cell).strip():
            return cell
        path = resolved(folder, str(cell))
        # Path.exists would raise for a name that is too long.
        if not os.path.exists(path):  # noqa: PTH110
            path = resolved(folder, str(cell).strip().replace("\\", "/"))
        return path.absolute()

    return pd.Series([locate(cell) for cell in cells], cells.index, object, cells.name)


def _with_one_scale(cells: pd.Series) -> tuple[Source, ...]:
    """An array does not say what stands for white, and a dark one does not show it. All together do."""
    arrays = {
        row: cell for row, cell in cells.items() if isinstance(cell, np.ndarray) and cell.dtype != np.uint8
    }
    highest = {row: _in_row(row, brightest, cell) for row, cell in arrays.items()}
    row = max(highest, key=highest.__getitem__, default=None)
    white = _in_row(row, white_of, arrays[row]) if arrays else 1
    return tuple(Held(cell, white) if isinstance(cell, np.ndarray) else cell for cell in cells.tolist())


def _in_row(row: object, measure: Callable[[np.ndarray], T], pixels: np.ndarray) -> T:
    try:
        return measure(pixels)
    except UserError as error:
        raise UserError(f"The image in row {row}: {error}.") from None


def _examine(source: Any, row: int) -> tuple[Shape, bytes, Profile]:
    """Its shape, the digest of its pixels, and what it shows about how to render them."""
    if not isinstance(source, Source):
        raise UserError(f"image: row {row} holds no image. Give it a path or an array, or remove the row.")
    name = f"{quote_cells(source)} (row {row})" if isinstance(source, Path | Slice) else f"in row {row}"
    try:
        image = decode(source)
    except (FileNotFoundError, NotADirectoryError, IsADirectoryError):
        raise UserError(f"The image {name} is missing. Paths are relative to the table.") from None
    except UserError as error:
        raise UserError(f"The image {name}: {error}.") from None
    except Image.DecompressionBombError:
        raise UserError(f"The image {name} has more than {MAX_PIXELS:,} pixels. Shrink it.") from None
    except (OSError, SyntaxError, ValueError) as error:
        raise UserError(
            f"The image {name} is damaged, or in a format that cannot be read ({quote_error(error)}). Save "
            "it again as PNG or JPEG, or remove it."
        ) from None
    height, width, channels = image.pixels.shape
    digest = hashlib.blake2b(repr((image.pixels.shape, image.is_inverted)).encode(), digest_size=16)
    digest.update(image.pixels.tobytes())
    if image.opacity is not None:
        digest.update(image.opacity.tobytes())
    return Shape(channels, height, width), digest.digest(), Profile.of(image)
