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
from auditfolio.schema import resolved

T = TypeVar("T")
# They are checked this many at a time.
CHUNK = 64
# Scanners often fill only the lowest so many bits of a 16-bit file.
DEPTHS = (8, 10, 12, 14, 16)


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
    # Of the 16-bit images: the bits in use, and whether only their range shows that.
    bits: int = 16
    bits_are_guessed: bool = False

    @classmethod
    def of(cls, cells: pd.Series, size: tuple[int, int] | None, bits: int | None = None) -> "Images":
        """Each is decoded once here, so that a fault is found, and named, before any work is done."""
        rows, sources = cells.index.tolist(), _with_one_scale(cells)

        def examine(start: int) -> list[tuple[Shape, bytes, int]]:
            return [
                _examine(sources[place], rows[place]) for place in range(start, min(start + CHUNK, len(rows)))
            ]

        pool = ThreadPoolExecutor(4)
        try:
            with warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning):
                found = [each for chunk in pool.map(examine, range(0, len(rows), CHUNK)) for each in chunk]
        finally:
            pool.shutdown(cancel_futures=True)
        shapes, digests = tuple(each[0] for each in found), tuple(each[1] for each in found)
        brightest = max((each[2] for each in found), default=0)
        if bits and not brightest:
            raise UserError(
                "image.bits is for 16-bit images, and these are read as bytes or floats. Remove it."
            )
        shown = next(depth for depth in DEPTHS if brightest < 2**depth) if brightest else 16
        return cls(str(cells.name), sources, shapes, digests, size, bits or shown, not bits and shown < 16)

    @property
    def copies(self) -> np.ndarray:
        """Equal for rows that are copies of one another."""
        return np.asarray(pd.factorize(pd.Series(self.digests, dtype=object))[0])

    @property
    def digest(self) -> str:
        return hashlib.sha256(b"".join(self.digests) + repr((self.size, self.bits)).encode()).hexdigest()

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
        pixels = decode(self.sources[place])
        if self.bits == 16 or not _has_16_bits(self.sources[place], pixels):
            return pixels
        return ((pixels * 65535).round() / (2**self.bits - 1)).clip(0, 1)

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


def _has_16_bits(source: Source, pixels: np.ndarray) -> bool:
    if isinstance(source, Held | Slice):
        return pixels.dtype != np.uint8 and source.white == 65535
    return pixels.dtype != np.uint8 and np.allclose(levels := pixels * 65535, levels.round(), 0, 0.01)


def _examine(source: Any, row: int) -> tuple[Shape, bytes, int]:
    """Its shape, its digest, and if it has 16 bits, its brightest pixel."""
    if not isinstance(source, Source):
        raise UserError(f"image: row {row} holds no image. Give it a path or an array, or remove the row.")
    name = f"{quote_cells(source)} (row {row})" if isinstance(source, Path | Slice) else f"in row {row}"
    try:
        pixels = decode(source)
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
    height, width, channels = pixels.shape
    digest = hashlib.blake2b(repr(pixels.shape).encode() + pixels.tobytes(), digest_size=16).digest()
    brightest = round(float(pixels.max()) * 65535) if _has_16_bits(source, pixels) else 0
    return Shape(channels, height, width), digest, brightest
