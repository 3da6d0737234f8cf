"""Decode one image, wherever it is held."""

import io
import math
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from PIL import Image, ImageOps

from auditfolio.errors import UserError
from auditfolio.experiments.data.media.arrays import Slice

# By so much a pixel that was computed may exceed white.
ROUNDING = 1e-3
MAX_PIXELS = 50_000_000
# PIL would hand some others, such as PostScript, to another program.
FORMATS = ("PNG", "JPEG", "TIFF", "BMP", "GIF", "WEBP", "PPM", "JPEG2000", "AVIF")


class Held(NamedTuple):
    """An array in memory. `white` is the value that stands for a full pixel."""

    pixels: np.ndarray
    white: int


# A file, a slice of an .npz, a file's content, an array or a PIL image.
Source = Path | Slice | bytes | Held | Image.Image


class Shape(NamedTuple):
    channels: int
    height: int
    width: int


def decode(source: Source) -> np.ndarray:
    """H × W × C, with 1 or 3 channels: bytes, or floats from 0 to 1 where the source has finer steps."""
    if isinstance(source, Slice):
        return _from_array(source.pixels(), source.white)
    if isinstance(source, Held):
        return _from_array(*source)
    if isinstance(source, Image.Image):
        return _from_picture(source)
    Image.init()
    formats = [name for name in FORMATS if name in Image.OPEN]
    with Image.open(io.BytesIO(source) if isinstance(source, bytes) else source, formats=formats) as picture:
        return _from_picture(picture)


def brightest(pixels: np.ndarray) -> float:
    if not pixels.size:
        return 0
    low, high = (pixels.min(), pixels.max()) if pixels.dtype.kind in "fiub" else (math.nan, math.nan)
    if not 0 <= low <= high <= 65535:
        raise UserError(
            "its pixels do not lie in 0 to 1, 255 or 65,535. Save them as they were before they were "
            "normalised, and normalise them in the model's preprocess"
        )
    return float(high)


def white_of(pixels: np.ndarray) -> int:
    """The value of a full pixel. Only bytes state theirs; the others show it by their range."""
    if pixels.dtype == np.uint8:
        return 255
    if 1 + ROUNDING < (high := brightest(pixels)) < 2:
        raise UserError(
            f"its pixels reach {high:.3g}, which is too high for a scale to 1, and all but black on one to "
            "255. If resizing overshot, clip them at 1"
        )
    return next(white for white in (1, 255, 65535) if high <= white + ROUNDING)


def _from_picture(picture: Image.Image) -> np.ndarray:
    _check_size(*picture.size)
    upright = ImageOps.exif_transpose(picture)
    # PIL would cut these off at 255, which turns a 16-bit X-ray white.
    if upright.mode.startswith("I"):
        return _from_array(np.asarray(upright).clip(0, 65535), 65535)
    if upright.mode == "F":
        return _from_array(np.asarray(upright), white_of(np.asarray(upright)))
    # It changes no colour, and PIL would warn of it.
    upright.info.pop("transparency", None)
    return np.atleast_3d(np.asarray(upright.convert("L" if upright.mode in ("1", "L", "LA") else "RGB")))


def _from_array(pixels: np.ndarray, white: int) -> np.ndarray:
    if pixels.ndim == 3 and pixels.shape[2] not in (1, 3, 4) and pixels.shape[0] in (1, 3, 4):
        pixels = pixels.transpose(1, 2, 0)
    if not pixels.size or not (pixels.ndim == 2 or (pixels.ndim == 3 and pixels.shape[2] in (1, 3, 4))):
        raise UserError(f"its shape is {pixels.shape}, which is no grey or colour image")
    pixels = np.atleast_3d(pixels)
    _check_size(pixels.shape[1], pixels.shape[0])
    pixels = pixels[..., :3]
    if pixels.dtype.kind in "iu" and (white == 255 or pixels.dtype == np.uint8):
        return pixels.astype(np.uint8, copy=False)
    return (pixels / white).astype(np.float32)


def _check_size(width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise UserError(f"it has {width:,} × {height:,} pixels, and the limit is {MAX_PIXELS:,}. Shrink it")


def fitted(pixels: np.ndarray, shape: Shape) -> np.ndarray:
    """A decoded image as C × H × W from 0 to 1. It is resized as PIL's and torchvision's defaults would."""
    size = shape.width, shape.height
    if pixels.dtype == np.uint8 and pixels.shape[2] > shape.channels:
        pixels = np.atleast_3d(np.asarray(Image.fromarray(pixels).convert("L")))
    elif pixels.shape[2] > shape.channels:
        pixels = pixels @ np.array([[0.299], [0.587], [0.114]], np.float32)
    planes: Any = pixels.transpose(2, 0, 1)
    if pixels.shape[:2] != size[::-1]:
        planes = np.array(
            [Image.fromarray(plane).resize(size, Image.Resampling.BILINEAR) for plane in planes]
        )
    scaled = planes / np.float32(255) if pixels.dtype == np.uint8 else planes
    return np.broadcast_to(scaled, shape)


def as_picture(pixels: np.ndarray) -> Image.Image:
    """A decoded image in 8-bit RGB."""
    levels = pixels if pixels.dtype == np.uint8 else (pixels * 255).round().astype(np.uint8)
    return Image.fromarray(np.ascontiguousarray(np.broadcast_to(levels, (*pixels.shape[:2], 3))))
