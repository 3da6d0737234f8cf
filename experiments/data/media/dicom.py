"""Read the pixels of a two-dimensional DICOM file with pydicom, which is imported only when it is needed.

Section numbers refer to part 3 of the DICOM standard.
"""

import io
import logging
import warnings
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from auditfolio.errors import UserError
from auditfolio.extras import require

if TYPE_CHECKING:
    from pydicom import Dataset

DICOM_SUFFIXES = (".dcm", ".dicom")
PIXEL_TAGS = ("PixelData", "FloatPixelData", "DoubleFloatPixelData")
# pydicom decodes all of these to RGB.
RGB_SPACES = ("RGB", "YBR_FULL", "YBR_FULL_422", "YBR_ICT", "YBR_RCT")


class Greyscale(NamedTuple):
    """What a grey DICOM file says about the display of its values."""

    # H × W × 1, from 0 to 1, after the file's window or VOI LUT and before any inversion. None without one.
    windowed: np.ndarray | None
    # The lowest and highest value, apart from padding. None if there is only padding.
    levels: tuple[float, float] | None
    # BitsStored. None if the values are signed or rescaled, so that they do not run from 0 to a power of 2.
    depth: int | None


class DicomImage(NamedTuple):
    """The decoded pixels of a DICOM file."""

    # H × W × 1 in rescaled units if grey. In colour, H × W × 3 bytes, or floats from 0 to 1.
    pixels: np.ndarray
    # Its lowest value is white.
    is_inverted: bool = False
    # None for a colour image.
    greyscale: Greyscale | None = None


def has_dicom_signature(source: Path | bytes) -> bool:
    """Whether the content has DICOM's signature after its preamble. A missing file raises OSError."""
    if isinstance(source, bytes):
        return source[128:132] == b"DICM"
    with source.open("rb") as file:
        return has_dicom_signature(file.read(132))


def is_dicom(source: Path | bytes) -> bool:
    """Whether the content has DICOM's signature, or the file has its suffix. Old files lack the signature.

    A missing file raises OSError.
    """
    return has_dicom_signature(source) or (
        isinstance(source, Path) and source.suffix.lower() in DICOM_SUFFIXES
    )


def read_dataset(source: Path | bytes, only: list[str] | None = None) -> "Dataset":
    """Return a DICOM file's data set, or `only` the tags with these keywords.

    Raises UserError if pydicom is not installed. A damaged file may raise any error, then or when a tag is
    used. pydicom's warnings and log are silenced for the whole process, since they quote the values of tags.
    """
    require(["pydicom"], "Reading DICOM")
    import pydicom

    # Images are read in threads, where `catch_warnings` is unsafe.
    warnings.filterwarnings("ignore", module=r"pydicom\b")
    logging.getLogger("pydicom").propagate = False
    file = io.BytesIO(source) if isinstance(source, bytes) else source
    return pydicom.dcmread(file, stop_before_pixels=bool(only), force=True, specific_tags=only)


def decode_dataset(dataset: "Dataset") -> DicomImage:
    """Return the image in a data set, which is changed in the process.

    Raises UserError unless it has exactly one frame, in a known colour space, whose decoder is installed.
    Raises ValueError if it is empty. Other damage may raise any error.
    """
    if "SOPClassUID" not in dataset and "Rows" not in dataset:
        raise ValueError("no DICOM data set was found")
    if not any(tag in dataset for tag in PIXEL_TAGS):
        raise UserError("this DICOM file has no pixels. It may be a report, or be cut short. Remove it")
    _require_one_frame(int(dataset.get("NumberOfFrames") or 1))
    space = dataset.PhotometricInterpretation
    if space in ("MONOCHROME1", "MONOCHROME2"):
        return _from_grey(_stored_values(dataset), dataset)
    if space == "PALETTE COLOR":
        return _from_palette(_stored_values(dataset), dataset)
    if space in RGB_SPACES:
        return _from_rgb(_stored_values(dataset), 2**dataset.BitsStored - 1)
    raise UserError("its DICOM colour space (PhotometricInterpretation) cannot be read. Convert it to RGB")


def _require_one_frame(frames: int) -> None:
    if frames > 1:
        raise UserError(
            f"it is a multi-frame DICOM file, with {frames:,} frames, and only two-dimensional images are "
            "read. Save each frame to audit as a file of its own"
        )


def _stored_values(dataset: "Dataset") -> np.ndarray:
    """Return the H × W or H × W × 3 stored values, without the bits beyond BitsStored, and with YBR as RGB.

    Raises UserError if no decoder is installed, or the pixels have more frames than the tags declare.
    """
    from pydicom import uid
    from pydicom.pixels import pixel_array

    if not dataset.file_meta.get("TransferSyntaxUID"):
        is_implicit, is_little_endian = dataset.original_encoding
        explicit = uid.ExplicitVRLittleEndian if is_little_endian else uid.ExplicitVRBigEndian
        dataset.file_meta.TransferSyntaxUID = uid.ImplicitVRLittleEndian if is_implicit else explicit
    _require_decoder(dataset)
    values = pixel_array(dataset)
    _require_one_frame(values.size // (dataset.Rows * dataset.Columns * dataset.SamplesPerPixel))
    return values


def _require_decoder(dataset: "Dataset") -> None:
    """Raise UserError, naming the packages to install, if none can decode the data set's transfer syntax."""
    from pydicom import uid
    from pydicom.pixels import get_decoder

    syntax = dataset.file_meta.TransferSyntaxUID
    try:
        decoder = get_decoder(syntax)
    except NotImplementedError:
        raise UserError(
            "pydicom has no decoder for its DICOM transfer syntax. Save it uncompressed"
        ) from None
    is_jpeg_2000 = syntax in uid.JPEG2000TransferSyntaxes
    is_deep = dataset.get("BitsStored", 8) > 8
    # Of images with over 8 bits, Pillow decodes only grey JPEG 2000.
    is_beyond_pillow = is_deep and not (is_jpeg_2000 and dataset.SamplesPerPixel == 1)
    if decoder.is_available and not (is_beyond_pillow and decoder.available_plugins == ("pillow",)):
        return
    if is_jpeg_2000:
        packages = "pylibjpeg pylibjpeg-openjpeg"
    elif syntax in uid.JPEGLSTransferSyntaxes:
        packages = "pyjpegls"
    else:
        packages = "pylibjpeg pylibjpeg-libjpeg"
    raise UserError(f"it is compressed as {syntax.name}, which needs a decoder. Run pip install {packages}")


def _from_rgb(values: np.ndarray, white: int) -> DicomImage:
    """Return a colour image as bytes if `white` is 255, and otherwise as floats from 0 to 1."""
    return DicomImage(values.astype(np.uint8) if white == 255 else (values / white).astype(np.float32))


def _from_palette(indices: np.ndarray, dataset: "Dataset") -> DicomImage:
    """Return the colours of a palette image (C.7.6.3.1.5), without any alpha channel.

    Raises UserError for the palettes that pydicom misreads: big-endian ones, and long ones of bytes.
    """
    from pydicom.pixels import apply_color_lut

    entries, first, _ = dataset.RedPaletteColorLookupTableDescriptor
    palette = apply_color_lut(first + np.arange(entries or 2**16), dataset)[:, :3]
    is_long_in_bytes = palette.dtype == np.uint8 and len(palette) > 256
    if is_long_in_bytes or not dataset.file_meta.TransferSyntaxUID.is_little_endian:
        raise UserError("its DICOM palette cannot be read. Convert it to RGB")
    colours = palette.take(indices.astype(np.int64) - first, axis=0, mode="clip")
    # Entries of 8 bits are often stored in 16.
    return _from_rgb(colours, 255 if palette.max() <= 255 else 65535)


def _from_grey(stored: np.ndarray, dataset: "Dataset") -> DicomImage:
    """Return a grey image after its rescaling or modality LUT (C.11.1), with its display settings."""
    from pydicom.pixels import apply_modality_lut

    _lift_functional_groups(dataset)
    # pydicom rescales only if both tags have values.
    dataset.RescaleSlope = dataset.get("RescaleSlope") or 1
    dataset.RescaleIntercept = dataset.get("RescaleIntercept") or 0
    has_lut = bool(dataset.get("ModalityLUTSequence"))
    # pydicom computes the indices into a LUT in the array's own type, which may overflow.
    values = apply_modality_lut(stored.astype(np.int64) if has_lut else stored, dataset)
    if not np.isfinite(values).all():
        raise UserError("some of its pixels are NaN or infinite. Replace them")
    is_rescaled = has_lut or (dataset.RescaleSlope, dataset.RescaleIntercept) != (1, 0)
    pixels = values.astype(np.float32)
    content = pixels[~_is_padding(stored, dataset)]
    windowed = _windowed(values, dataset)
    greyscale = Greyscale(
        windowed=None if windowed is None else windowed.clip(0, 1).astype(np.float32)[..., None],
        levels=(float(content.min()), float(content.max())) if content.size else None,
        depth=dataset.BitsStored if stored.dtype.kind == "u" and not is_rescaled else None,
    )
    # An X-ray states one inversion in both of these tags (C.8.11.3.1.2).
    is_inverted = (
        dataset.PhotometricInterpretation == "MONOCHROME1" or dataset.get("PresentationLUTShape") == "INVERSE"
    )
    return DicomImage(pixels[..., None], is_inverted, greyscale)


def _lift_functional_groups(dataset: "Dataset") -> None:
    """Copy an enhanced file's rescaling and window (C.7.6.16) to the top level, where pydicom seeks them."""
    for groups in ("SharedFunctionalGroupsSequence", "PerFrameFunctionalGroupsSequence"):
        for group in dataset.get(groups) or []:
            for macro in ("PixelValueTransformationSequence", "FrameVOILUTSequence"):
                for item in group.get(macro) or []:
                    dataset.update(item)


def _is_padding(stored: np.ndarray, dataset: "Dataset") -> np.ndarray:
    """Return a mask of the pixels that only fill the frame, as the corners of a CT slice do (C.7.5.1.1.2)."""
    limits = [dataset.get("PixelPaddingValue"), dataset.get("PixelPaddingRangeLimit")]
    # The cast repairs a negative value that was written as unsigned.
    known = np.array([limit for limit in limits if isinstance(limit, int)]).astype(stored.dtype)
    if not known.size:
        return np.zeros(stored.shape, bool)
    return np.asarray((known.min() <= stored) & (stored <= known.max()))


def _windowed(values: np.ndarray, dataset: "Dataset") -> np.ndarray | None:
    """Return rescaled values from 0 to 1, by the file's first VOI LUT or else its first window (C.11.2).

    It is None if the file has neither. A window whose width is not positive counts as none.
    """
    from pydicom import Dataset
    from pydicom.pixels import apply_voi_lut

    # pydicom takes the range of its output from the data set. For this one, that is 0 to 1.
    display = Dataset()
    display.file_meta = dataset.file_meta
    display.PhotometricInterpretation = "MONOCHROME2"
    display.PixelRepresentation = 0
    display.BitsStored = 1
    lut = next(iter(dataset.get("VOILUTSequence") or []), None)
    if lut and lut.get("LUTDescriptor") and lut.get("LUTData"):
        entries, first, bits = lut.LUTDescriptor
        # pydicom holds the indices in the type of the entries, where they must not overflow.
        lut.LUTDescriptor = [entries, first, 16]
        display.VOILUTSequence = [lut]
        inputs = values.round().astype(np.int64).clip(first, first + (entries or 2**16) - 1)
        return np.asarray(apply_voi_lut(inputs, display) / (2**bits - 1))
    centre = _first_number(dataset, "WindowCenter")
    width = _first_number(dataset, "WindowWidth")
    if centre is None or width is None or width <= 0:
        return None
    function = dataset.get("VOILUTFunction") or "LINEAR"
    # LINEAR is not defined for so narrow a window, which files of small rescaled values have all the same.
    if function == "LINEAR" and width < 1:
        function = "LINEAR_EXACT"
    display.WindowCenter = centre
    display.WindowWidth = width
    display.VOILUTFunction = function
    return apply_voi_lut(values, display)


def _first_number(dataset: "Dataset", keyword: str) -> float | None:
    """Return the first value of a numeric tag, or None if the tag is absent or empty."""
    if keyword not in dataset or dataset[keyword].is_empty:
        return None
    element = dataset[keyword]
    return float(element.value[0] if element.VM > 1 else element.value)
