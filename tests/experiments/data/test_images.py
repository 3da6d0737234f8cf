import io

import numpy as np
import pandas as pd
import pytest
from media import blob_chance, blobs, media_audit
from media_files import held_out, opened_in, planes, saved, shades, stacked
from PIL import Image

from auditfolio.errors import UserError
from auditfolio.experiments.data.media import Images, pixels
from auditfolio.experiments.data.readers import dataframes
from support import NO_OUTCOME, supplied

TABLE = blobs(80)
X, Y = np.stack(TABLE["image"]), TABLE["y"].to_numpy()
MODEL = supplied(blob_chance, wrap=False)


def assert_holds(audit, rows=slice(None)):
    assert np.allclose(held_out(audit), stacked(X[rows]), atol=1e-6)
    assert (audit.dataset.test.y == Y[rows]).all()


def png(image):
    Image.fromarray(image).save(file := io.BytesIO(), "PNG")
    return file.getvalue()


def test_paths_are_relative_to_their_own_table(tmp_path):
    saved(TABLE[:30], tmp_path / "old").to_csv(tmp_path / "old/t.csv", index=False)
    new = saved(TABLE[30:].reset_index(drop=True), tmp_path / "new")
    new.assign(image=new["image"].str.replace("/", "\\")).to_parquet(tmp_path / "new/t.parquet")
    assert_holds(opened_in(tmp_path, "old/t.csv", test_data="new/t.parquet"), slice(30, None))


@pytest.mark.parametrize("name", ["t.parquet", "t.feather", "parts/0.parquet"])
@pytest.mark.parametrize("form", ["bytes", "record", "record of a path"])
def test_a_table_may_hold_the_files_themselves(tmp_path, form, name):
    cells = [png(image) for image in X]
    if form == "record":
        cells = [{"bytes": cell, "path": "elsewhere.png"} for cell in cells]
    elif form != "bytes":
        cells = [{"bytes": None, "path": path} for path in saved(TABLE, tmp_path)["image"]]
    (tmp_path / "parts").mkdir()
    getattr(TABLE.assign(image=cells, other=[b"x"] * 80), f"to_{name.partition('.')[2]}")(tmp_path / name)
    audit = opened_in(tmp_path, name.partition("/")[0])
    assert_holds(audit)
    assert list(audit.card.columns_left_out) == ["other"]


@pytest.mark.parametrize(
    ("parts", "held"),
    [
        ([""] * 80, slice(None)),
        (["all/train"] * 30 + ["all/val"] * 10 + ["all/Test"] * 40, slice(40, None)),
        (["train"] * 30 + ["validation"] * 50, slice(30, None)),
    ],
)
def test_a_folder_for_each_class(tmp_path, parts, held):
    names = [f"./{parts[row]}/{['invalid', 'valid'][Y[row]]}/{row:02}.png" for row in range(80)]
    saved(TABLE, tmp_path / "scans", names)
    (tmp_path / "scans/README.txt").write_text("Not an image.")
    (tmp_path / "scans/._01.png").write_text("What macOS leaves.")
    audit = opened_in(tmp_path, "scans", target={"column": "label", "positive": "valid"})
    assert_holds(audit, np.arange(80)[held][np.argsort(Y[held], kind="stable")])
    assert not audit.dataset.features
    assert (audit.card.outcome.positive, audit.card.outcome.negative) == ("valid", "invalid")


def test_a_stray_image_does_not_make_classes_of_train_and_test(tmp_path):
    saved(TABLE[:3], tmp_path / "scans", ["train/a/1.png", "test/a/2.png", "sample.png"])
    with pytest.raises(UserError, match=r"sample\.png.* none of the folders"):
        opened_in(tmp_path, "scans", target="label")


def test_a_folder_with_no_classes_has_no_outcome(tmp_path):
    saved(TABLE, tmp_path, [f"scans/{row:02}.png" for row in range(80)])
    models = [supplied(blob_chance, wrap=False) | {"pixels": "0-1"}]
    audit = opened_in(tmp_path, "scans", target=NO_OUTCOME, models=models)
    assert np.allclose(audit.models["model"].scores, blob_chance(stacked(X)))


LAYOUTS = {
    "unnamed": {"arr_0": X, "arr_1": Y},
    "with the names of classes": {"images": X[..., None], "classes": np.array(["a", "b"]), "labels": Y},
    "floats, channels first, one-hot": {"X": X[:, None] / 255, "y": np.eye(2)[Y]},
    "floats to 255": {"data": X.astype(float), "target": Y, "masks": X},
    "16-bit": {"x": X.astype(np.uint16) * 257, "y": Y},
    "Keras": {"x_train": 255 - X, "y_train": Y, "x_test": X, "y_test": Y},
    "MedMNIST": {
        f"{part}_{what}": array
        for part, images in (("train", 255 - X), ("val", X[:, ::-1]), ("test", X))
        for what, array in (("images", images), ("labels", Y[:, None]))
    },
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_usual_layouts_of_an_npz(tmp_path, layout):
    np.savez_compressed(tmp_path / "scans.npz", **LAYOUTS[layout])
    assert_holds(opened_in(tmp_path, "scans.npz", target="label"))


def test_other_arrays_of_an_npz_are_columns(tmp_path):
    np.savez(tmp_path / "scans.npz", x=X, y=Y, sex=np.array([b"F", "Ö".encode()] * 40))
    assert opened_in(tmp_path, "scans.npz", target="label").dataset.features[0].levels == ("F", "Ö")


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"x": X.reshape(80, -1), "y": Y}, "no array of images"),
        ({"x": X, "y": Y[1:]}, "80 images, and y has 79"),
        ({"x": X, "y": np.ones((80, 3))}, "several labels"),
        ({"x": X / 64 - 2, "y": Y}, "before they were normalised"),
        ({"left": X, "right": X, "y": Y}, "could both be"),
    ],
)
def test_an_npz_that_is_unclear_is_refused(tmp_path, arrays, message):
    np.savez(tmp_path / "scans.npz", **arrays)
    with pytest.raises(UserError, match=message):
        opened_in(tmp_path, "scans.npz", target="label")


def read_one(picture, path, **options):
    picture.save(path, **options)
    images = Images.of(pd.Series([path]), None)
    return images.read(np.array([0]), images.shape)


@pytest.mark.filterwarnings("error")
def test_every_mode_of_a_file_gives_its_true_pixels(tmp_path):
    colour, deep = shades(1)["image"][0], np.arange(0, 65536, 256, np.uint16).reshape(16, 16) + 100
    for name in ("deep.png", "deep.tif"):
        assert np.allclose(read_one(Image.fromarray(deep), tmp_path / name), deep / 65535)
    rgba = Image.fromarray(np.dstack([colour, colour[..., 0]]))
    assert np.array_equal(read_one(rgba, tmp_path / "rgba.png"), planes([colour]))
    palette = Image.fromarray(colour).quantize(8)
    expected = np.reshape(palette.getpalette(), (-1, 3))[np.asarray(palette)]
    assert np.allclose(
        read_one(palette, tmp_path / "p.png", transparency=bytes(range(8))), planes([expected])
    )
    exif = Image.Exif()
    exif[0x0112] = 6
    turned = read_one(Image.fromarray(np.rot90(colour)), tmp_path / "turned.png", exif=exif)
    assert np.array_equal(turned, planes([colour]))


def test_scans_of_12_bits_are_not_read_dark(tmp_path):
    deep = (X / 255 * 4095).round().astype(np.uint16)
    assert np.allclose(read_one(Image.fromarray(deep[0]), tmp_path / "scan.png"), deep[0] / 4095)
    table = TABLE.assign(image=list(deep))
    with pytest.raises(UserError, match=r"only 12 bits of 16.*4,095.*bits: 12"):
        media_audit(table, MODEL)
    labelled = pd.Series([np.where(deep[0] == deep[0].max(), 65535, deep[0]).astype(np.uint16)])
    assert np.allclose(Images.of(labelled, None, 12).decoded(0)[..., 0], (labelled[0] / 4095).clip(0, 1))
    assert np.allclose(Images.of(pd.Series([X[0] / 2000]), None).decoded(0)[..., 0], X[0] / 2000)
    with pytest.raises(UserError, match="for 16-bit images"):
        Images.of(TABLE["image"], None, 12)
    audit = media_audit(table, MODEL, image={"column": "image", "bits": 12})
    assert np.allclose(held_out(audit), deep[:, None] / 4095)
    assert np.allclose(Images.of(table["image"], None, 16).decoded(0)[..., 0], deep[0] / 65535)


def test_mixed_sizes_need_a_size_and_are_resized_as_pil_does():
    mixed = [Image.fromarray(image).resize((20 + row % 2, 24)) for row, image in enumerate(X)]
    mixed[0] = mixed[0].convert("RGB")
    table = TABLE.assign(image=pd.Series(mixed, dtype=object))
    with pytest.raises(UserError, match=r"2 sizes.*size: 224"):
        media_audit(table, MODEL)
    audit = media_audit(table, MODEL, image={"column": "image", "size": [12, 16]})
    expected = planes(image.convert("RGB").resize((16, 12), Image.Resampling.BILINEAR) for image in mixed)
    assert np.array_equal(held_out(audit), expected)


def test_a_dark_array_is_on_the_scale_of_the_others():
    images = [np.ones((16, 16)), *X[1:].astype(float)]
    assert np.allclose(held_out(media_audit(TABLE.assign(image=images), MODEL)), stacked(images))


def test_a_frame_is_known_by_the_pixels_of_its_images():
    def digest(images):
        return dataframes.digest(pd.DataFrame({"image": pd.Series(images, dtype=object)}))

    large, changed = np.zeros((2, 64, 64), np.uint8)
    changed[30, 30] = 1
    copies = [Image.fromarray(large) for _ in range(2)]
    assert digest([large]) != digest([changed]) and digest(copies[:1]) == digest(copies[1:])


FAULTS = {
    "is missing": lambda path: path.unlink(),
    "is damaged": lambda path: path.write_bytes(path.read_bytes()[:100]),
    "format that cannot be read": lambda path: Image.new("L", (8, 8)).save(path, "EPS"),
    "40 × 30 pixels": lambda path: Image.new("L", (40, 30)).save(path),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_faulty_image_is_named_but_in_ci_only_by_its_row(tmp_path, monkeypatch, fault):
    monkeypatch.setattr(pixels, "MAX_PIXELS", 1000)
    saved(TABLE, tmp_path).assign(bad=TABLE.index == 7).to_csv(tmp_path / "table.csv", index=False)
    FAULTS[fault](tmp_path / "scans/secret7.png")
    with pytest.raises(UserError, match=rf"secret7\.png' \(row 9\).*{fault}"):
        opened_in(tmp_path)
    assert len(opened_in(tmp_path, leave_out={"bad": ["True"]}).dataset.test) == 79
    monkeypatch.setenv("CI", "true")
    with pytest.raises(UserError, match=r"row 9") as raised:
        opened_in(tmp_path)
    assert "secret" not in str(raised.value)


@pytest.mark.parametrize("cell", ["", "x" * 5000, 3.5, np.zeros(5), np.zeros((0, 0))])
def test_a_cell_that_is_no_image_is_named(cell):
    with pytest.raises(UserError, match="row 1"):
        media_audit(TABLE.assign(image=pd.Series([cell, *X[1:]], dtype=object)), MODEL)


@pytest.mark.parametrize("who", [{}, {"id": "scan"}, {"one_row_per_person": True}])
def test_no_copy_lies_on_both_sides_of_the_split(tmp_path, who):
    table = pd.concat([blobs(150)] * 2, ignore_index=True).assign(scan=range(300))
    saved(table, tmp_path).to_csv(tmp_path / "table.csv", index=False)
    dataset = opened_in(tmp_path, split={"by": "scan", "test_from": "200"}, **who).dataset
    seen, tested = (
        {dataset.media.decoded(place).tobytes() for rows in side for place in rows.places}
        for side in ((dataset.train, dataset.validation), (dataset.test,))
    )
    assert len(tested) == 100 and len(seen) == 50 and not seen & tested


def test_a_supplied_model_is_not_judged_on_a_copy_of_what_it_may_have_seen(tmp_path):
    np.savez(tmp_path / "scans.npz", x_train=X[:30], y_train=Y[:30], x_test=X[20:], y_test=Y[20:])
    audit = opened_in(tmp_path, "scans.npz", target="label")
    assert_holds(audit, slice(30, None))
    assert audit.card.counts.left_out["a supplied model may have seen the same image in data"] == 10


def test_pixels_a_little_over_one_are_never_taken_for_nearly_black():
    assert [pixels.white_of(np.array([0, high])) for high in (1 + 1e-7, 200.0, 255 + 1e-5)] == [1, 255, 255]
    with pytest.raises(UserError, match="clip them at 1"):
        pixels.white_of(np.array([0, 1.07]))
