"""Near copies of images and texts."""

import io
import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from media import artifact_of, blob_chance, media_audit, review_chance, reviews
from PIL import Image
from scipy import ndimage
from sklearn.datasets import load_digits

from auditfolio.experiments.data.media import Images, Texts, near_copies
from support import command, published, supplied, write_study


def scenes(count, seed=0, side=48):
    smooth = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=(count, side, side)), (0, 2, 2))
    return list((128 + 300 * smooth).clip(0, 255).astype(np.uint8))


def as_jpeg(image):
    file = io.BytesIO()
    Image.fromarray(image).save(file, "JPEG", quality=60)
    return np.asarray(Image.open(file))


EDITS = {
    "compressed": as_jpeg,
    "resized": lambda image: np.asarray(Image.fromarray(image).resize((70, 60))),
    "brighter": lambda image: (image * 0.8 + 40).astype(np.uint8),
    "in colour": lambda image: np.dstack([image] * 3),
}


def copies_of(images):
    return Images.of(pd.Series(images, dtype=object), None).copies


@pytest.mark.parametrize("edit", EDITS)
def test_an_edited_image_is_a_copy_of_its_original_and_of_no_other(edit):
    originals = scenes(80)
    codes = copies_of(originals + list(map(EDITS[edit], originals[:20])))
    assert codes.tolist() == [*range(80), *range(20)]


@pytest.mark.parametrize("copies", [11, 12, 30])
def test_many_augmented_copies_of_an_image_form_one_group(copies):
    rng = np.random.default_rng(0)
    noisy = [image + rng.normal(0, 6, image.shape) for image in scenes(12) for _ in range(copies)]
    codes = copies_of([image.clip(0, 255).astype(np.uint8) for image in noisy])
    assert codes.tolist() == np.repeat(np.arange(12), copies).tolist()


def test_digits_correlate_highly_and_are_no_copies():
    digits = list((load_digits().images * 15).astype(np.uint8))
    assert len(set(copies_of(digits))) == len(digits)


def test_the_size_of_a_block_changes_nothing(monkeypatch):
    images = scenes(60)
    images += list(map(as_jpeg, images[:10]))
    whole = copies_of(images)
    monkeypatch.setattr(near_copies, "BLOCK_PAIRS", 200)
    assert copies_of(images).tolist() == whole.tolist()


def test_an_edited_text_is_a_copy_and_a_template_is_not():
    rng = np.random.default_rng(0)
    own = [" ".join(f"w{number}" for number in rng.integers(5000, size=40)) for _ in range(50)]
    form = (
        "The lungs are clear and the heart is of normal size with no effusion or pneumothorax seen in patient"
    )
    texts = [
        *own,
        own[0].upper() + "!",
        own[1].replace(own[1].split()[20], "changed"),
        *(f"{form} {each}" for each in range(40)),
    ]
    assert Texts("text", tuple(texts)).copies.tolist() == [*range(50), 0, 1, *range(50, 90)]


@given(st.lists(st.tuples(st.integers(0, 6), st.integers(0, 6)), min_size=1, max_size=10))
def test_merged_codes_link_exactly_the_rows_that_a_chain_links(rows):
    first, second = np.array(rows).T
    linked = (first[:, None] == first) | (second[:, None] == second)
    reachable = np.linalg.matrix_power(linked * 1.0, len(rows)) > 0
    codes = near_copies.merged(first, second)
    assert ((codes[:, None] == codes) == reachable).all()


def with_copies(conflicting):
    images = scenes(300, side=16)
    y = np.array([int(image[4:-4, 4:-4].mean() > 121) for image in images])
    labels = np.where(np.arange(30) < conflicting, 1 - y[:30], y[:30])
    edited = [np.minimum(image, 254) + np.uint8(1) for image in images[:30]]
    return pd.DataFrame({"image": images + edited, "y": [*y, *labels], "person": range(330)})


@pytest.mark.parametrize(("conflicting", "verdict"), [(1, None), (2, "suspect")])
@pytest.mark.parametrize("settings", [{}, {"id": "person"}])
def test_copies_are_one_person_and_are_suspect_once_a_hundredth_conflict(conflicting, verdict, settings):
    audit = media_audit(with_copies(conflicting), supplied(blob_chance, wrap=False), **settings)
    assert audit.dataset.test.design.head_count == 300
    (found,) = (each for each in artifact_of(audit, "shortcuts").findings if each.metric == "near_copies")
    assert (found.verdict, found.detail.copied, found.detail.conflicting) == (verdict, 60, 2 * conflicting)


def test_copies_across_a_given_split_are_suspect_and_leave_one_side():
    table = with_copies(0).assign(year=lambda rows: (rows.index >= 150) * 1)
    audit = media_audit(table, supplied(blob_chance, wrap=False), split={"by": "year", "test_from": 1})
    (found,) = (each for each in artifact_of(audit, "shortcuts").findings if each.metric == "near_copies")
    assert (found.verdict, found.detail.across_split) == ("suspect", 30)
    assert not set(audit.dataset.test.people) & {
        *audit.dataset.train.people,
        *audit.dataset.validation.people,
    }


def test_conflicting_copies_of_texts_breach_the_gate_even_if_only_scores_are_supplied(tmp_path):
    table = reviews(300)
    table = pd.concat([table, table[:20].assign(y=1 - table["y"])], ignore_index=True)
    table["score"] = review_chance(table["text"])
    settings = {"text": "text", "models": [{"name": "m", "scores": "score"}], "analyses": ["shortcuts"]}
    write_study(tmp_path, table, {"gates": [{"analysis": "shortcuts", "verdict": "suspect"}]}, **settings)
    assert command("build", tmp_path) == 0 and command("check", tmp_path) == 1
    findings = published(tmp_path)
    assert findings.one("near_copies")["verdict"] == "suspect"
    search = findings.one("detectable_word")
    assert search["verdict"] == "inconclusive" and "Only scores were supplied" in search["text"]
    (listing,) = (tmp_path / "build/shortcuts").rglob("near_copies.json")
    groups = json.loads(listing.read_text(encoding="utf-8"))
    assert groups == [
        {"labels_differ": True, "copies": [f"row {n + 2}", f"row {n + 302}"]} for n in range(20)
    ]
    assert not list((tmp_path / "build/site").rglob("near_copies.json"))
