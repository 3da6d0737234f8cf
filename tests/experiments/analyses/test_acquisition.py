"""Cues of how images were made. The models are formulas, so what decides them is known."""

import re

import numpy as np
import pandas as pd
import pytest
from media import artifact_of, blob_chance, blobs, media_audit
from PIL import Image
from reading import every_claim, faults_of, text
from scipy import ndimage
from scipy.special import expit
from sklearn.metrics import roc_auc_score

from support import Found, command, supplied, write_study

RNG = np.random.default_rng(0)


def roughness(images):
    return np.abs(np.diff(images, axis=-1)).mean((1, 2, 3))


# For each cue: what the second scanner does to an image of `blobs`, and a model that reads only that.
SCANNERS = {
    "brightness": (
        lambda image: image + 40.0,
        lambda images: expit(80 * (images[..., [2, 3, -3, -4], :].mean((1, 2, 3)) - 0.48)),
    ),
    "noise": (
        lambda image: image + RNG.normal(0, 30, image.shape),
        lambda images: expit(200 * (roughness(images) - 0.125)),
    ),
    "sharpness": (
        lambda image: ndimage.gaussian_filter(image, 0.8),
        lambda images: expit(200 * (0.06 - roughness(images))),
    ),
    "colour": (
        lambda image: image[..., None] + np.array([15.0, 0, -15]),
        lambda images: expit(100 * ((images[:, 0] - images[:, 2]).mean((1, 2)) - 0.06)),
    ),
    "border": (
        lambda image: np.pad(image[1:-1, 1:-1], 1),
        lambda images: expit(40 * (0.2 - images[..., [0, -1], :].mean((1, 2, 3)))),
    ),
}


def scanned(change, shares=(0.05, 0.9)):
    table = blobs(300)
    # Real images have structure at the edge too. This ramp leaves the middle's mean as it is.
    ramp = np.linspace(-40, 40, 16)[:, None]
    table["image"] = [(image + ramp).clip(0, 255).astype(np.uint8) for image in table["image"]]
    is_second = np.random.default_rng(1).random(len(table)) < np.array(shares)[table["y"]]
    images = [
        change(image).clip(0, 255).astype(np.uint8) if changes else image
        for image, changes in zip(table["image"], is_second, strict=True)
    ]
    return table.assign(image=images, scanner=np.where(is_second, "portable", "fixed"))


def audited(table, model, **domain):
    audit = media_audit(table, supplied(model, wrap=False, threshold=0.5), **domain)
    return Found(artifact_of(audit, "shortcuts").findings)


def reliance_on(found, cue):
    return found.one("border") if cue == "border" else found.one("cue_reliance", at=cue)


@pytest.mark.parametrize("cue", SCANNERS)
def test_a_model_that_reads_the_scanner_is_suspect_and_is_poor_without_it(cue):
    change, model = SCANNERS[cue]
    test = reliance_on(audited(scanned(change), model), cue)
    assert test.verdict == "suspect" and test.value > 0.5 > 0.1 > test.detail.control
    assert test.detail.auc > 0.85 and test.detail.auc_without < test.detail.auc - 0.15


@pytest.mark.parametrize("cue", ["noise", "colour", "border"])
def test_a_model_that_ignores_a_telling_cue_is_not_blamed(cue):
    found = audited(scanned(SCANNERS[cue][0]), blob_chance)
    assert found.one("acquisition", at=cue).value > 0.85
    assert not found.where("cue_reliance", verdict="suspect") and reliance_on(found, cue).value < 0.1


def test_the_auc_of_a_cue_is_that_of_its_measurement():
    table = scanned(SCANNERS["brightness"][0])
    rim = np.pad(np.pad(np.zeros((12, 12), bool), 1, constant_values=True), 1)
    expected = roc_auc_score(table["y"], [image[rim].mean() for image in table["image"]])
    assert audited(table, blob_chance).one("acquisition", at="brightness").value == pytest.approx(
        expected, abs=1e-3
    )


@pytest.mark.parametrize(("shares", "verdict"), [((0.05, 0.9), "suspect"), ((0.5, 0.5), None)])
def test_dimensions_that_give_the_label_away_are_suspect(shares, verdict):
    table = scanned(lambda image: np.asarray(Image.fromarray(image).resize((32, 40))), shares)
    found = audited(table, blob_chance, image={"column": "image", "size": 16})
    assert found.one("acquisition", at="dimensions").verdict == verdict


@pytest.mark.parametrize("strata", [["scanner"], []])
def test_the_auc_within_a_scanner_counts_only_pairs_from_one_scanner(strata):
    change, model = SCANNERS["brightness"]
    table = scanned(change, (0.2, 0.8))
    table["score"] = model(np.array(list(table["image"]))[:, None] / 255)
    levels = [rows for _, rows in table.groupby("scanner")]
    aucs = [roc_auc_score(rows["y"], rows["score"]) for rows in levels]
    pairs = [rows["y"].sum() * (1 - rows["y"]).sum() for rows in levels]
    within = audited(table, model, strata=strata).one("auc_within")
    assert (
        within.value == pytest.approx(np.average(aucs, weights=pairs), abs=0.005)
        and within.verdict == "suspect"
    )


@pytest.mark.parametrize(("rows", "verdict"), [(28, "inconclusive"), (300, "suspect")])
def test_a_scanner_that_seems_to_give_the_label_away_is_never_cleared_for_lack_of_images(rows, verdict):
    change, model = SCANNERS["brightness"]
    table = scanned(change).groupby("y").head(rows // 2)
    is_odd_one_out = table.groupby("y").cumcount() % 14 == 0
    table["scanner"] = np.where((table["y"] == 1) ^ is_odd_one_out, "portable", "fixed")
    told = audited(table, model).one("acquisition", feature="scanner")
    assert told.value >= 0.8 and told.verdict == verdict


@pytest.mark.parametrize("is_callable", [True, False])
def test_the_flaw_leads_the_home_page_even_if_only_scores_are_supplied(tmp_path, is_callable):
    change, model = SCANNERS["border"]
    table = scanned(change)
    names = [f"{index}.png" for index in table.index]
    for name, image in zip(names, table["image"], strict=True):
        Image.fromarray(image).save(tmp_path / name)
    scores = model(np.array(list(table["image"]))[:, None] / 255)
    source = "def model(images):\n    return 0.98 - 2 * images[..., [0, -1], :].mean((1, 2, 3))\n"
    (tmp_path / "reads_border.py").write_text(source)
    entry = {"name": "m"} | ({"python": "reads_border:model"} if is_callable else {"scores": "score"})
    settings = {
        "image": "image",
        "models": [entry],
        "analyses": ["performance", "shortcuts"],
    }
    gates = [{"analysis": "shortcuts", "verdict": "suspect"}]
    write_study(tmp_path, pd.DataFrame(table).assign(image=names, score=scores), {"gates": gates}, **settings)
    assert command("build", tmp_path) == 0 and command("check", tmp_path) == 1
    home = text(tmp_path, "index")[0]
    assert "What is wrong The label can be told from the scanner of the images alone." in home
    assert ("relies on the border" in home) == is_callable
    # The model reads only the border, so hiding the middle costs it nothing.
    remaining = re.search(r"With the middle of each image hidden, m still has an AUC of ([\d.]+)\.", home)
    assert bool(remaining) == is_callable
    if remaining:
        assert float(remaining[1]) == pytest.approx(roc_auc_score(table["y"], scores), abs=0.03)
    criterion = home.partition("To pass, the shortcuts checks")[2].partition("breached")[0]
    assert criterion and not re.search("column|leak", criterion)
    claims = every_claim(tmp_path / "build/artifacts")
    assert not [fault for results, claim in claims for fault in faults_of(results, claim)]
