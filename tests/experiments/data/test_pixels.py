"""Deep, signed, inverted and transparent images, against the arrays that independent writers were given."""

import struct
import zlib

import numpy as np
import pandas as pd
import pytest
import tifffile
from media import blob_chance, blobs, media_audit
from media_files import held_out, opened_in
from PIL import Image

from auditfolio.errors import UserError
from auditfolio.experiments.data.media import Images
from support import supplied

RNG = np.random.default_rng(0)
DEEP = RNG.integers(0, 65536, (6, 5, 3), np.uint16)
MODEL = supplied(blob_chance, wrap=False, pixels="0-1")


def read(path, **settings):
    return Images.of(pd.Series([path]), None, **settings).decoded(0)


def write_deep_png(path, pixels):
    """With the Sub filter on each byte, which a reader must undo before it splits the samples."""

    def chunk(kind, content):
        return (
            struct.pack(">I", len(content)) + kind + content + struct.pack(">I", zlib.crc32(kind + content))
        )

    height, width, channels = pixels.shape
    samples = np.frombuffer(pixels.astype(">u2").tobytes(), np.uint8).reshape(height, width, -1)
    filtered = np.diff(samples, axis=1, prepend=np.uint8(0))
    lines = b"".join(b"\1" + line.tobytes() for line in filtered)
    header = struct.pack(">IIBBBBB", width, height, 16, {2: 4, 3: 2, 4: 6}[channels], 0, 0, 0)
    chunks = chunk(b"IHDR", header) + chunk(b"IDAT", zlib.compress(lines)) + chunk(b"IEND", b"")
    path.write_bytes(b"\x89PNG\r\n\x1a\n" + chunks)


DEEP_WRITERS = {
    "rgb.png": write_deep_png,
    "rgba.png": lambda path, pixels: write_deep_png(path, np.dstack([pixels, np.full((6, 5), 65535)])),
    "plain.tif": lambda path, pixels: tifffile.imwrite(path, pixels, photometric="rgb"),
    "big-endian.tif": lambda path, pixels: tifffile.imwrite(path, pixels, photometric="rgb", byteorder=">"),
    "deflated.tif": lambda path, pixels: tifffile.imwrite(
        path, pixels, photometric="rgb", compression="zlib"
    ),
    "strips.tif": lambda path, pixels: tifffile.imwrite(path, pixels, photometric="rgb", rowsperstrip=2),
}


@pytest.mark.parametrize("name", DEEP_WRITERS)
def test_16_bit_colour_keeps_its_low_byte(tmp_path, name):
    DEEP_WRITERS[name](tmp_path / name, DEEP)
    assert np.allclose(read(tmp_path / name) * 65535, DEEP, atol=0.01)


@pytest.mark.parametrize("compression", [None, "zlib"])
def test_16_bit_colour_that_cannot_be_read_in_full_is_refused(tmp_path, compression):
    planes = DEEP.transpose(2, 0, 1)
    tifffile.imwrite(
        tmp_path / "a.tif", planes, photometric="rgb", planarconfig="separate", compression=compression
    )
    write_deep_png(tmp_path / "b.png", DEEP[..., :2])
    for name in ("a.tif", "b.png"):
        with pytest.raises(UserError, match="16-bit channels cannot be read in full"):
            read(tmp_path / name)


@pytest.mark.parametrize(("dtype", "white"), [("uint8", 255), ("uint16", 4095), ("uint16", 65535)])
def test_a_tiff_whose_zero_is_white(tmp_path, dtype, white):
    stored = np.linspace(0, white, 30).round().astype(dtype).reshape(6, 5)
    tifffile.imwrite(tmp_path / "a.tif", stored, photometric="miniswhite")
    images = Images.of(pd.Series([tmp_path / "a.tif"]), None)
    assert np.allclose(images.read(np.array([0]), images.shape), 1 - stored / white, atol=1e-6)


def test_signed_images_share_one_window_which_a_supplied_model_must_state(tmp_path):
    table = blobs(80)
    hounsfield = np.stack(table["image"]).astype("int16") * 8 - 1000
    for row, pixels in enumerate(hounsfield):
        tifffile.imwrite(tmp_path / f"{row}.tif", pixels)
    paths = pd.Series([tmp_path / f"{row}.tif" for row in range(80)], dtype=object)
    images = Images.of(paths, None)
    assert np.allclose(images.decoded(3)[..., 0], (hounsfield[3] - hounsfield.min()) / np.ptp(hounsfield))
    for cells in (paths.map(str), list(hounsfield)):
        with pytest.raises(UserError, match=rf"signed.*window: \[{hounsfield.min()}, {hounsfield.max()}\]"):
            media_audit(table.assign(image=cells), MODEL)
        audit = media_audit(
            table.assign(image=cells), MODEL, image={"column": "image", "window": [-1000, 1040]}
        )
        assert np.allclose(held_out(audit)[:, 0], np.stack(table["image"]) / 255, atol=1e-6)


@pytest.mark.parametrize(("ink", "ground"), [(0, 255), (255, 0)])
@pytest.mark.parametrize("mode", ["RGBA", "LA"])
def test_a_drawing_in_the_alpha_channel_gets_a_contrasting_background(tmp_path, mode, ink, ground):
    picture = Image.new(mode, (8, 8), (ink,) * len(mode))
    picture.putalpha(Image.fromarray(RNG.choice(np.uint8([0, 90, 255]), (8, 8))))
    picture.save(tmp_path / "a.png")
    expected = Image.alpha_composite(Image.new("RGBA", (8, 8), (ground,) * 3), picture.convert("RGBA"))
    assert np.abs(read(tmp_path / "a.png").astype(int) - np.asarray(expected)[..., :3]).max() <= 1
    assert (read(tmp_path / "a.png", background="ignored") == ink).all()


def test_a_supplied_model_must_state_the_background_of_such_drawings():
    table = blobs(80)
    alphas = [(image > 120) * np.uint8(255) for image in table["image"]]
    table["image"] = [np.dstack([np.full((16, 16, 3), 255, np.uint8), alpha]) for alpha in alphas]
    with pytest.raises(UserError, match="set background to white or black"):
        media_audit(table, MODEL)
    model = MODEL | {"positive_class": 1}
    audit = media_audit(table, model, image={"column": "image", "background": "black"})
    assert np.array_equal(held_out(audit)[:, 0] * 255, alphas)


@pytest.mark.parametrize("name", ["scan.dcm", "IM0001", "1.2.840.10008.5"])
def test_damaged_dicom_is_named_in_the_error(tmp_path, name):
    for label in "ab":
        (tmp_path / "scans" / label).mkdir(parents=True)
        (tmp_path / "scans" / label / name).write_bytes(bytes(128) + b"DICM" + bytes(100))
    with pytest.raises(UserError, match=r"DICOM file is damaged.*Export it again"):
        opened_in(tmp_path, "scans", target="label")
