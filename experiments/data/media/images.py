"""A column of images, held as references and decoded on demand to save memory."""

import hashlib
import os
import warnings
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np
import pandas as pd
from PIL import Image

from auditfolio.errors import UserError, quote_cells, quote_error
from auditfolio.experiments.data.media.arrays import Slice
from auditfolio.experiments.data.media.near_copies import image_groups, thumbnail
from auditfolio.experiments.data.media.pixels import (
    MAX_PIXELS,
    PixelArray,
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
# Images are checked this many at a time.
CHUNK = 64


@dataclass(frozen=True)
class Images:
    """The image of each row in use, indexed by `Rows.places`."""

    column: str
    sources: tuple[Source, ...] = field(repr=False)
    shapes: tuple[Shape, ...] = field(repr=False)
    # The digest of each image's pixels.
    digests: tuple[bytes, ...] = field(repr=False)
    # A code for each image, shared by exact and near copies.
    copies: np.ndarray = field(repr=False, compare=False)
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
        """Return the cells' images, decoding each once so that a bad one raises UserError before any work.

        Any of `bits`, `window` and `background` that is needed but None is guessed from the whole set.
        """
        rows = cells.index.tolist()
        sources = _with_one_scale(cells)

        def examine(start: int) -> list[_Examined]:
            return [
                _examine(sources[index], rows[index]) for index in range(start, min(start + CHUNK, len(rows)))
            ]

        pool = ThreadPoolExecutor(4)
        try:
            with warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning):
                found = [each for chunk in pool.map(examine, range(0, len(rows), CHUNK)) for each in chunk]
        finally:
            pool.shutdown(cancel_futures=True)
        shapes = tuple(image.shape for image in found)
        digests = tuple(image.digest for image in found)
        rendering = Rendering.for_images([image.profile for image in found], bits, window, background)
        return cls(str(cells.name), sources, shapes, digests, _copies(found), size, rendering)

    @property
    def digest(self) -> str:
        """A SHA-256 of the pixels, the study's size and the rendering."""
        return hashlib.sha256(repr((self.pixel_digest, self.size, self.rendering)).encode()).hexdigest()

    @property
    def pixel_digest(self) -> str:
        """A SHA-256 of the decoded pixels alone."""
        return hashlib.sha256(b"".join(self.digests)).hexdigest()

    @property
    def sizes(self) -> Counter[tuple[int, int]]:
        """The number of images with each (height, width)."""
        return Counter((shape.height, shape.width) for shape in self.shapes)

    @property
    def shape(self) -> Shape:
        """The common shape: in colour if any image is, and at the study's size or else the commonest."""
        height, width = self.size or self.sizes.most_common(1)[0][0]
        return Shape(max(shape.channels for shape in self.shapes), height, width)

    def take(self, indices: np.ndarray) -> "Images":
        """Return the Images at these indices.

        `indices` must be integers, not a mask. The size and the Rendering are those of the whole set.
        """
        sources, shapes, digests = (
            tuple(values[index] for index in indices.tolist())
            for values in (self.sources, self.shapes, self.digests)
        )
        return replace(self, sources=sources, shapes=shapes, digests=digests, copies=self.copies[indices])

    def decoded(self, index: int) -> np.ndarray:
        """Return one rendered image at its own size, as H × W × C bytes or floats from 0 to 1."""
        return self.rendering(decode(self.sources[index]))

    def read(self, indices: np.ndarray, shape: Shape) -> np.ndarray:
        """Return the images at these indices resized to `shape`, as N × C × H × W floats from 0 to 1."""
        images = np.empty((len(indices), *shape), np.float32)
        for image, index in zip(images, indices.tolist(), strict=True):
            image[:] = fitted(self.decoded(index), shape)
        return images


def located(cells: pd.Series, folder: Path) -> pd.Series:
    """Return the cells with each path made absolute against `folder`. Other cells are unchanged.

    A path that does not exist is stripped and read with Windows separators, and may still not exist. A
    Hugging Face image record is replaced by its bytes, or else by its path.
    """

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
    """Return the cells as sources, with one white level for all arrays. Other cells are unchanged.

    The level comes from the brightest array that is not of bytes, since a dark one does not show its scale.
    It is 1 if there is none. Every array is wrapped in a PixelArray. Raises UserError, naming the row, if an
    array's range suits no scale.
    """
    arrays = {
        row: cell for row, cell in cells.items() if isinstance(cell, np.ndarray) and cell.dtype != np.uint8
    }
    highest = {row: _in_row(row, brightest, cell) for row, cell in arrays.items()}
    row = max(highest, key=highest.__getitem__, default=None)
    white = _in_row(row, white_of, arrays[row]) if arrays else 1
    return tuple(PixelArray(cell, white) if isinstance(cell, np.ndarray) else cell for cell in cells.tolist())


def _in_row(row: object, measure: Callable[[np.ndarray], T], pixels: np.ndarray) -> T:
    """Return `measure(pixels)`, adding the row to the message of any UserError."""
    try:
        return measure(pixels)
    except UserError as error:
        raise UserError(f"The image in row {row}: {error}.") from None


class _Examined(NamedTuple):
    shape: Shape
    digest: bytes
    profile: Profile
    thumbnail: np.ndarray


def _copies(images: list[_Examined]) -> np.ndarray:
    """Return a code for each image, shared by exact and near copies."""
    exact = pd.factorize(pd.Series([image.digest for image in images], dtype=object))[0]
    firsts = np.unique(exact, return_index=True)[1]
    return np.asarray(image_groups(np.array([images[index].thumbnail for index in firsts]))[exact])


def _examine(source: Any, row: int) -> _Examined:
    """Decode an image and return what is kept of it. Raises UserError if it cannot be read.

    So it does if `source` is no image at all. The digest covers the shape, pixels, opacity and inversion,
    before any Rendering.
    """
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
    return _Examined(Shape(channels, height, width), digest.digest(), Profile.of(image), thumbnail(image))
