"""Decode one image, wherever it is held."""

import io
import math
import sys
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from PIL import Image, ImageFile, ImageOps

from auditfolio.errors import UserError, quote_error
from auditfolio.experiments.data.media import dicom
from auditfolio.experiments.data.media.arrays import Slice

# By so much a pixel that was computed may exceed white.
ROUNDING = 1e-3
MAX_PIXELS = 50_000_000
DEEP_WHITE = 65535
# Tags of a TIFF file, and values of them.
BITS_TAG = 258
PHOTOMETRIC_TAG = 262
PLANAR_TAG = 284
WHITE_IS_ZERO = 0
SEPARATE_PLANES = 2
DEEP_COLOUR_ADVICE = (
    "its 16-bit channels cannot be read in full. Save it as a 16-bit PNG in grey, RGB or RGBA"
)
# PIL would hand some others, such as PostScript, to another program.
FORMATS = ("PNG", "JPEG", "TIFF", "BMP", "GIF", "WEBP", "PPM", "JPEG2000", "AVIF")


class PixelArray(NamedTuple):
    """An array in memory. `white` is the value that stands for a full pixel."""

    pixels: np.ndarray
    white: int


# A file, a slice of an .npz, a file's content, an array or a PIL image.
Source = Path | Slice | bytes | PixelArray | Image.Image


class Shape(NamedTuple):
    channels: int
    height: int
    width: int


class Decoded(NamedTuple):
    """An image as its source holds it."""

    # H × W × C, with 1 or 3 channels: bytes, floats from 0 to 1, or the raw levels of a deep image.
    pixels: np.ndarray
    # It has more than 8 bits of integers, and only a window says which of its levels are black and white.
    is_deep: bool = False
    # Its lowest level is white.
    is_inverted: bool = False
    # H × W × 1, from 0 to 1. None where no pixel is transparent.
    opacity: np.ndarray | None = None
    # For a grey DICOM file, which counts as deep and whose levels are in rescaled units.
    greyscale: dicom.Greyscale | None = None


def decode(source: Source) -> Decoded:
    """Decode an image from any source, without scaling its size or applying a Rendering.

    A file or a PIL image is turned upright by its EXIF orientation. Raises UserError past MAX_PIXELS, and
    for a layout or a DICOM file that cannot be read. Any other missing or damaged file raises its own error,
    such as OSError.
    """
    if isinstance(source, Slice):
        return _from_array(source.pixels(), source.white)
    if isinstance(source, PixelArray):
        return _from_array(*source)
    if isinstance(source, Image.Image):
        return _from_picture(source)
    # The signature comes first, since a DICOM file may also be a valid TIFF.
    if dicom.has_dicom_signature(source):
        return _from_dicom(source)
    try:
        with _opened(source) as picture:
            return _from_deep_colour(source) if _is_deep_colour(picture) else _from_picture(picture)
    except Image.UnidentifiedImageError:
        if dicom.is_dicom(source):
            return _from_dicom(source)
        raise


def brightest(pixels: np.ndarray) -> float:
    """Return the highest pixel value: 0 for an empty array, and DEEP_WHITE if some integer is negative.

    Raises UserError for other values outside 0 to 65,535, for NaN, and for an array that is not numeric.
    """
    if not pixels.size:
        return 0
    low, high = (pixels.min(), pixels.max()) if pixels.dtype.kind in "fiub" else (math.nan, math.nan)
    if pixels.dtype.kind == "i" and low < 0:
        return DEEP_WHITE
    if not 0 <= low <= high <= DEEP_WHITE:
        raise UserError(
            "its pixels do not lie in 0 to 1, 255 or 65,535. Save them as they were before they were "
            "normalised, and normalise them in the model's preprocess"
        )
    return float(high)


def white_of(pixels: np.ndarray) -> int:
    """Return the value of white: 255 for bytes, or else the least of 1, 255 and 65,535 that fits.

    Negative integers give 65,535. Raises UserError if the range suits none, or if the highest value lies
    between 1 and 2, which suggests an overshoot.
    """
    if pixels.dtype == np.uint8:
        return 255
    if 1 + ROUNDING < (high := brightest(pixels)) < 2:
        raise UserError(
            f"its pixels reach {high:.3g}, which is too high for a scale to 1, and all but black on one to "
            "255. If resizing overshot, clip them at 1"
        )
    return next(white for white in (1, 255, DEEP_WHITE) if high <= white + ROUNDING)


def _opened(source: Path | bytes) -> ImageFile.ImageFile:
    """Open an image with PIL, allowing only FORMATS.

    Any other format raises PIL's UnidentifiedImageError. The caller must close the image.
    """
    Image.init()
    formats = [name for name in FORMATS if name in Image.OPEN]
    return Image.open(io.BytesIO(source) if isinstance(source, bytes) else source, formats=formats)


def _from_dicom(source: Path | bytes) -> Decoded:
    """Decode a DICOM file. Raises UserError if it cannot be read, or past MAX_PIXELS."""
    try:
        dataset = dicom.read_dataset(source)
        _check_size(dataset.get("Columns", 0), dataset.get("Rows", 0))
        pixels, is_inverted, greyscale = dicom.decode_dataset(dataset)
    except UserError as error:
        # The caller ends the sentence.
        raise UserError(str(error).removesuffix(".")) from None
    # pydicom raises many kinds of error for a damaged file.
    except Exception as error:
        raise UserError(
            f"this DICOM file is damaged or cannot be read ({quote_error(error)}). Export it again, or "
            "remove it"
        ) from None
    return Decoded(pixels, is_deep=greyscale is not None, is_inverted=is_inverted, greyscale=greyscale)


def _from_picture(picture: Image.Image) -> Decoded:
    """Decode a PIL image, rotated by its EXIF orientation.

    Modes of integers or floats keep their full depth. Any other becomes 8-bit grey or RGB, with its
    transparency as `opacity`. Raises UserError past MAX_PIXELS.
    """
    _check_size(*picture.size)
    # PIL inverts such a TIFF only if it has at most 8 bits.
    is_inverted = getattr(picture, "tag_v2", {}).get(PHOTOMETRIC_TAG) == WHITE_IS_ZERO
    upright = ImageOps.exif_transpose(picture)
    # PIL would cut these off at 255, which turns a 16-bit X-ray white.
    if upright.mode.startswith("I") or upright.mode == "F":
        pixels = np.asarray(upright)
        white = white_of(pixels) if upright.mode == "F" else DEEP_WHITE
        return _from_array(pixels, white)._replace(is_inverted=is_inverted)
    mode = "L" if upright.mode in ("1", "L", "LA") else "RGB"
    if not upright.has_transparency_data:
        return Decoded(np.atleast_3d(np.asarray(upright.convert(mode))))
    layers = np.asarray(upright.convert(f"{mode}A"))
    return Decoded(layers[..., :-1], opacity=_opacity(layers[..., -1:], 255))


def _is_deep_colour(picture: ImageFile.ImageFile) -> bool:
    """Whether a colour image has 16 bits per channel, which PIL would cut to 8.

    Only images that PIL opens in an RGB mode count, so 16-bit grey gives False.
    """
    has_deep_samples = 16 in getattr(picture, "tag_v2", {}).get(BITS_TAG, ())
    has_deep_layout = any(";16" in _raw_mode(tile.args) for tile in picture.tile)
    return picture.mode.startswith("RGB") and (has_deep_samples or has_deep_layout)


def _raw_mode(arguments: Any) -> str:
    """The layout of the bytes that one of PIL's decoders is told to expect, such as `RGB;16B`.

    It is an empty string unless the layout starts with RGB or LA.
    """
    first = arguments[0] if isinstance(arguments, tuple) and arguments else arguments
    return first if isinstance(first, str) and first.startswith(("RGB", "LA")) else ""


def _from_deep_colour(source: Path | bytes) -> Decoded:
    """Decode a 16-bit colour image in two passes.

    PIL keeps only the high byte of each sample, but keeps the low one when told the opposite byte order.
    Raises UserError for separate colour planes, for channels other than RGB or RGBA, and past MAX_PIXELS.
    """

    def layers(swap_bytes: bool) -> np.ndarray:
        with _opened(source) as picture:
            _check_size(*picture.size)
            if getattr(picture, "tag_v2", {}).get(PLANAR_TAG) == SEPARATE_PLANES:
                raise UserError(DEEP_COLOUR_ADVICE)
            if swap_bytes:
                picture.tile = [tile._replace(args=_with_swapped_bytes(tile.args)) for tile in picture.tile]
            return np.asarray(ImageOps.exif_transpose(picture), np.uint16)

    return _from_array(layers(False) << 8 | layers(True), DEEP_WHITE)


def _with_swapped_bytes(arguments: Any) -> Any:
    """Return a PIL decoder's arguments with the opposite byte order.

    Raises UserError unless the channels are RGB, RGBA or RGBX.
    """
    channels, _, order = _raw_mode(arguments).partition(";16")
    if channels not in ("RGB", "RGBA", "RGBX"):
        raise UserError(DEEP_COLOUR_ADVICE)
    is_big_endian = order == "B" or (order == "N" and sys.byteorder == "big")
    swapped = f"{channels};16{'L' if is_big_endian else 'B'}"
    return (swapped, *arguments[1:]) if isinstance(arguments, tuple) else swapped


def _from_array(pixels: np.ndarray, white: int) -> Decoded:
    """Decode an H × W, H × W × C or C × H × W array, in which a fourth channel is the opacity.

    Channels are taken to be last where both would fit. `white` is ignored for bytes. If it is DEEP_WHITE, the
    levels stay raw. Integers up to 255 become bytes, and anything else floats from 0 to 1. Raises UserError
    for any other shape, or past MAX_PIXELS.
    """
    if pixels.ndim == 3 and pixels.shape[2] not in (1, 3, 4) and pixels.shape[0] in (1, 3, 4):
        pixels = pixels.transpose(1, 2, 0)
    if not pixels.size or not (pixels.ndim == 2 or (pixels.ndim == 3 and pixels.shape[2] in (1, 3, 4))):
        raise UserError(f"its shape is {pixels.shape}, which is not that of a grey or colour image")
    pixels = np.atleast_3d(pixels)
    _check_size(pixels.shape[1], pixels.shape[0])
    if pixels.dtype == np.uint8:
        white = 255
    opacity = _opacity(pixels[..., 3:], white) if pixels.shape[2] == 4 else None
    colours = pixels[..., :3]
    if white == DEEP_WHITE:
        return Decoded(colours.astype(np.float32), is_deep=True, opacity=opacity)
    if pixels.dtype.kind in "iu" and white == 255:
        return Decoded(colours.astype(np.uint8, copy=False), opacity=opacity)
    return Decoded((colours / white).astype(np.float32), opacity=opacity)


def _opacity(alpha: np.ndarray, white: int) -> np.ndarray | None:
    """Return an alpha channel scaled from 0 to 1, or None if every pixel is opaque."""
    return (alpha / white).astype(np.float32) if alpha.min() < white else None


def _check_size(width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise UserError(f"it has {width:,} × {height:,} pixels, and the limit is {MAX_PIXELS:,}. Shrink it")


def fitted(pixels: np.ndarray, shape: Shape) -> np.ndarray:
    """Return a decoded image in `shape`, as a read-only C × H × W array from 0 to 1.

    It is resized bilinearly, as torchvision's default would, without keeping its aspect ratio. Colour is
    converted to grey, or grey repeated, to match the channels. `pixels` is H × W × C, and holds either bytes
    or floats that are already from 0 to 1.
    """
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


def as_rgb_bytes(pixels: np.ndarray) -> np.ndarray:
    """A decoded image in 8-bit RGB, as H × W × 3."""
    levels = pixels if pixels.dtype == np.uint8 else (pixels * 255).round().astype(np.uint8)
    return np.ascontiguousarray(np.broadcast_to(levels, (*pixels.shape[:2], 3)))
