"""DICOM pixels, against the formulas in part 3 of the standard."""

import io
import sys

import numpy as np
import pandas as pd
import pytest
from dicom_files import dicom, item, write
from PIL import Image
from pydicom import uid
from pydicom.encaps import encapsulate
from pydicom.pixels import get_decoder

from auditfolio.errors import UserError
from auditfolio.experiments.data.media import Images

# In Hounsfield units: -1024, -160, -159, 40, 239, 240 and 3071.
CT = np.array([[0, 864, 865, 1064, 1263, 1264, 4095]], np.uint16)
RESCALE = {"RescaleSlope": 1, "RescaleIntercept": -1024, "BitsStored": 12}
WINDOW = {"WindowCenter": 40, "WindowWidth": 400}
# C.11.2.1.2.1: (x - (40 - 0.5)) / (400 - 1) + 0.5, between 0 and 1.
WINDOWED = np.array([0, 0, 1 / 399, 200 / 399, 1, 1, 1])


def content(dataset):
    file = io.BytesIO()
    dataset.save_as(file, enforce_file_format=True)
    return file.getvalue()


def images(*datasets, **settings):
    return Images.of(pd.Series([content(dataset) for dataset in datasets]), None, **settings)


def shows(dataset, expected, **settings):
    return np.allclose(images(dataset, **settings).decoded(0).ravel(), np.ravel(expected), atol=1e-6)


def row(*values, dtype=np.uint16):
    return np.array([values], dtype)


def lut(first, bits, entries):
    table = item()
    table.add_new("LUTDescriptor", "SS" if first < 0 else "US", [len(entries), first, bits])
    table.add_new("LUTData", "OW", np.array(entries, "<u2").tobytes())
    return [table]


def compressed(dataset, syntax, frame):
    dataset.file_meta.TransferSyntaxUID = syntax
    dataset.PixelData = encapsulate([frame])
    return dataset


@pytest.mark.parametrize(
    ("tags", "expected"),
    [
        ({}, WINDOWED),
        ({"WindowCenter": [40, -600], "WindowWidth": [400, 1500]}, WINDOWED),
        ({"VOILUTFunction": ""}, WINDOWED),
        ({"RescaleSlope": None}, WINDOWED),
        ({"VOILUTFunction": "LINEAR_EXACT"}, [0, 0, 1 / 400, 0.5, 399 / 400, 1, 1]),
        ({"VOILUTFunction": "SIGMOID"}, 1 / (1 + np.exp(-4 * (CT - 1024.0 - 40) / 400))),
        ({"PhotometricInterpretation": "MONOCHROME1"}, 1 - WINDOWED),
        ({"PhotometricInterpretation": "MONOCHROME1", "PresentationLUTShape": "INVERSE"}, 1 - WINDOWED),
        ({"PresentationLUTShape": "INVERSE"}, 1 - WINDOWED),
        ({"RescaleSlope": -1, "RescaleIntercept": 1104}, [1, 1, 1, 200 / 399, 1 / 399, 0, 0]),
        ({"WindowWidth": 0}, CT / 4095),
        ({"WindowCenter": None, "WindowWidth": None}, CT / 4095),
    ],
)
def test_values_are_rescaled_then_windowed_then_inverted(tags, expected):
    assert shows(dicom(CT, **RESCALE | WINDOW | tags), expected)


def test_an_enhanced_file_has_its_window_in_functional_groups():
    shared = item(PixelValueTransformationSequence=[item(RescaleSlope=1, RescaleIntercept=-1024)])
    frame = item(FrameVOILUTSequence=[item(**WINDOW)])
    groups = {"SharedFunctionalGroupsSequence": [shared], "PerFrameFunctionalGroupsSequence": [frame]}
    assert shows(dicom(CT, NumberOfFrames=1, **groups), WINDOWED)


def test_only_the_stored_bits_count_and_the_highest_is_the_sign():
    assert shows(dicom(row(0x8000, 0xF001, 0x0FFF), BitsStored=12), [0, 1 / 4095, 1])
    # -2048, -1, 0 and 2047.
    signed = dicom(row(0x0800, 0x0FFF, 0xF000, 0x07FF), BitsStored=12, PixelRepresentation=1)
    assert shows(signed, [0, 2047 / 4095, 2048 / 4095, 1])


def test_lookup_tables_clamp_and_come_before_the_window():
    stored = row(-32768, -2, -1, 0, 32767, dtype=np.int16)
    modality = dicom(
        stored, ModalityLUTSequence=lut(-2, 16, [0, 10, 100]), WindowCenter=50.5, WindowWidth=101
    )
    assert shows(modality, [0, 0, 0.1, 1, 1])
    voi = dicom(stored, VOILUTSequence=lut(-2, 12, [0, 819, 4095]), **WINDOW)
    assert shows(voi, [0, 0, 0.2, 1, 1])


def test_a_long_voi_lut_of_bytes_does_not_wrap_around():
    assert shows(dicom(CT, VOILUTSequence=lut(0, 8, np.arange(4096) // 16)), CT // 16 / 255)


@pytest.mark.parametrize("space", ["MONOCHROME1", "MONOCHROME2"])
def test_the_studys_window_overrides_the_files_in_rescaled_units(space):
    dataset = dicom(CT, space, **RESCALE | WINDOW)
    expected = np.array([0, 0.42, 0.4205, 0.52, 0.6195, 0.62, 1])
    assert shows(dataset, 1 - expected if space == "MONOCHROME1" else expected, window=(-1000, 1000))
    notes = " ".join(images(dataset, window=(-1000, 1000)).rendering.notes)
    assert "-1,000 is black and 1,000 is white" in notes and "in place of their own" in notes
    assert ("inverted" in notes) == (space == "MONOCHROME1")


def test_files_without_a_window_share_one_scale_in_rescaled_units():
    dim = dicom(row(1024, 1124), **RESCALE)
    padded = dicom(row(-2000, -500, 500, dtype=np.int16), RescaleSlope=2, RescaleIntercept=0)
    padded.add_new("PixelPaddingValue", "SS", -2000)
    found = images(dim, padded, dicom(CT, **RESCALE | WINDOW))
    for index, expected in enumerate([[0.5, 0.55], [0, 0, 1], WINDOWED]):
        assert np.allclose(found.decoded(index).ravel(), expected)
    assert "without a window, -1,000 is black and 1,000 is white" in found.rendering.notes[1]
    with pytest.raises(UserError, match=r"without a window.*window: \[-1000, 1000\]"):
        found.rendering.require_confirmed()


def test_small_rescaled_values_are_not_black():
    small = {"RescaleSlope": "1e-6", "RescaleIntercept": 0}
    assert shows(dicom(row(0, 1000, 4000), **small), [0, 0.25, 1])
    assert shows(dicom(row(0, 1000, 4000), WindowCenter=0.001, WindowWidth=0.002, **small), [0, 0.5, 1])


def test_files_of_few_bits_are_not_black_beside_deeper_ones():
    found = images(
        dicom(row(51, 255, dtype=np.uint8)),
        dicom(row(0, 1023), "MONOCHROME1", BitsStored=10),
        dicom(row(0, 16383), BitsStored=14),
        dicom(row(0, 5461), BitsStored=14),
    )
    assert np.allclose(
        [found.decoded(index).ravel() for index in range(4)], [[0.2, 1], [1, 0], [0, 1], [0, 1 / 3]]
    )
    found.rendering.require_confirmed()


def test_another_window_changes_the_digest_but_is_still_a_copy():
    first, second = (dicom(CT, WindowCenter=centre, WindowWidth=400) for centre in (900, 1000))
    assert images(first).digest != images(second).digest
    assert images(first, second).copies.tolist() == [0, 0]


@pytest.mark.parametrize(("dtype", "bits", "white"), [("u1", 8, 255), ("<u2", 8, 255), ("<u2", 16, 65535)])
def test_a_palette_gives_colours(dtype, bits, white):
    colours = np.array([[1, 0, 0], [0, 1, 0], [0, 0.2, 1], [0.4, 0.4, 0.4]])
    dataset = dicom(row(0, 10, 11, 12, 200, dtype=np.uint8), "PALETTE COLOR")
    for name, entries in zip(("Red", "Green", "Blue"), (colours.T * white).round(), strict=True):
        dataset.add_new(f"{name}PaletteColorLookupTableDescriptor", "US", [4, 10, bits])
        dataset.add_new(f"{name}PaletteColorLookupTableData", "OW", entries.astype(dtype).tobytes())
    assert shows(dataset, colours[[0, 0, 1, 2, 3]] * (255 if white == 255 else 1))


def test_ybr_and_planar_rgb_become_rgb():
    rgb = np.array([[[200, 30, 60], [10, 120, 240]]], np.uint8)
    # C.7.6.3.1.2.
    matrix = np.array([[0.299, 0.587, 0.114], [-0.1687, -0.3313, 0.5], [0.5, -0.4187, -0.0813]])
    ybr = (rgb @ matrix.T + [0, 128, 128]).round().astype(np.uint8)
    assert np.abs(images(dicom(ybr, "YBR_FULL")).decoded(0) - rgb.astype(int)).max() <= 1
    planes = rgb.transpose(2, 0, 1).tobytes()
    assert shows(dicom(rgb, "RGB", PlanarConfiguration=1, PixelData=planes), rgb)
    assert shows(dicom(rgb.astype(np.uint16), "RGB", BitsStored=12), rgb / 4095)


def test_a_jpeg_is_converted_from_ybr_only_once():
    rgb = np.full((16, 16, 3), [200, 30, 60], np.uint8)
    file = io.BytesIO()
    Image.fromarray(rgb).save(file, "JPEG", quality=95, subsampling=1)
    dataset = compressed(dicom(rgb, "YBR_FULL_422"), uid.JPEGBaseline8Bit, file.getvalue())
    assert np.abs(images(dataset).decoded(0) - rgb.astype(int)).max() <= 2


def test_rle_and_files_without_a_preamble_are_read(tmp_path):
    packed = dicom(CT, **RESCALE | WINDOW)
    packed.compress(uid.RLELossless)
    assert shows(packed, WINDOWED)
    bare = dicom(CT, **RESCALE | WINDOW)
    del bare.file_meta
    bare.save_as(tmp_path / "old.dcm", implicit_vr=True)
    assert np.allclose(Images.of(pd.Series([tmp_path / "old.dcm"]), None).decoded(0).ravel(), WINDOWED)


@pytest.mark.parametrize(
    ("syntax", "package"), [(uid.JPEGLosslessSV1, "pylibjpeg-libjpeg"), (uid.JPEGLSLossless, "pyjpegls")]
)
def test_a_missing_decoder_is_named(syntax, package):
    if get_decoder(syntax).is_available:
        pytest.skip("A decoder is installed.")
    with pytest.raises(UserError, match=f"compressed as JPEG.*pip install .*{package}"):
        images(compressed(dicom(CT), syntax, bytes(8)))


@pytest.mark.parametrize(
    ("tags", "message"),
    [
        ({"NumberOfFrames": 3, "PixelData": CT.tobytes() * 3}, "multi-frame DICOM file, with 3 frames"),
        ({"PixelData": CT.tobytes() * 3}, "multi-frame"),
        ({"PixelData": bytes(4)}, "DICOM file is damaged"),
        ({"Rows": 60000, "Columns": 60000}, "the limit is"),
        ({"PhotometricInterpretation": "CMYK"}, "colour space"),
    ],
)
def test_what_cannot_be_read_is_refused(tags, message):
    with pytest.raises(UserError, match=message):
        images(dicom(CT, **tags))


def test_without_pydicom_the_extra_is_named(tmp_path, monkeypatch):
    path = write(dicom(CT), tmp_path / "scan")
    monkeypatch.setitem(sys.modules, "pydicom", None)
    with pytest.raises(UserError, match=r'needs pydicom.*pip install "\.\[dicom\]"\.$'):
        Images.of(pd.Series([path]), None)
