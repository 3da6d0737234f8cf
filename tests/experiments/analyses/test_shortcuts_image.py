"""Models that are formulas, so that what decides them is known."""

import base64
import html
import io
import json
import re

import numpy as np
import pandas as pd
import pytest
from media import artifact_of, blob_chance, blobs, media_audit
from PIL import Image
from reading import every_claim, faults_of, text

from auditfolio.experiments.analyses.shortcuts_image import marks
from auditfolio.experiments.analyses.shortcuts_image.boxes import Box
from auditfolio.experiments.analyses.shortcuts_image.contrast_map import standout_box
from auditfolio.experiments.analyses.shortcuts_image.moving import Pasted
from auditfolio.experiments.analyses.shortcuts_image.rules import SMALL
from auditfolio.experiments.stats.intervals import Rate
from support import command, supplied, write_study

SIDE = 24
# It lies across four cells of the grid.
TOP, LEFT, HEIGHT, WIDTH = 5, 10, 2, 5


def marked(n=600, moves=False, share=0.5):
    """Dim noise, with a white bar wherever y is 1."""
    rng = np.random.default_rng(0)
    y, images = (rng.random(n) < share) * 1, rng.integers(40, 120, (n, SIDE, SIDE), np.uint8)
    for row in np.flatnonzero(y):
        top, left = rng.integers(SIDE - 3, size=2) if moves else (TOP, LEFT)
        images[row, top : top + HEIGHT, left : left + (3 if moves else WIDTH)] = 255
    return pd.DataFrame({"image": list(images), "y": y})


def reads_the_bar(images):
    return images[..., TOP : TOP + HEIGHT, LEFT : LEFT + WIDTH].mean((1, 2, 3)) ** 3 * 0.7


def sees_white(images):
    return np.minimum((images > 0.9).sum((1, 2, 3)) / 7, 0.9) + 0.01


def searched(table, model, **domain):
    return artifact_of(
        media_audit(table, supplied(model, wrap=False, threshold=0.5, pixels="0-1"), **domain), "shortcuts"
    )


def of(artifact, metric):
    return [item for item in artifact.findings if item.metric == metric]


def pixels(png):
    return np.asarray(Image.open(io.BytesIO(base64.b64decode(png))))


@pytest.fixture(scope="module")
def fixed():
    return searched(marked(), reads_the_bar)


def test_a_mark_across_cells_is_boxed_to_the_pixel(fixed):
    (region,) = [item for item in fixed.findings if item.verdict == "suspect"]
    assert (region.metric, region.value, region.detail.surroundings) == ("region", 1, 0)
    assert region.detail.box == (LEFT, TOP, LEFT + WIDTH, TOP + HEIGHT)
    assert region.detail.frame == (SIDE, SIDE)
    assert np.flatnonzero(fixed.plot["cells"]).tolist() == [1, 2, 5, 6]


def test_it_uses_every_image_and_confirms_on_those_that_did_not_choose(fixed):
    (search,), (region,) = of(fixed, "detectable_region"), of(fixed, "region")
    assert search.n == fixed.plot["mapped"] == 600
    assert (search.detail.chosen_on, region.n) == (200, 400)


def test_painting_the_mark_over_costs_all_the_recall(fixed):
    costs = {
        item.detail.measure: (item.detail.before, item.detail.after) for item in of(fixed, "region_cost")
    }
    assert costs["recall"] == (1, 0) and costs["specificity"] == (1, 1)
    assert costs["accuracy"] == (1, pytest.approx(1 - marked().y.mean()))


def test_pictures_are_averages_that_show_the_mark(fixed):
    yes, no = (pixels(mean["png"]) for mean in fixed.plot["means"])
    assert (yes == 255).sum() == HEIGHT * WIDTH and yes[TOP, LEFT] == 255
    # One image's pixels have a standard deviation of 23.
    assert no.std() == pytest.approx(23 / 30**0.5, rel=0.15)


def test_a_decision_of_few_people_has_no_picture():
    artifact = searched(marked(400, share=0.08), reads_the_bar)
    assert [mean["decision"] for mean in artifact.plot["means"]] == [0] and "difference" not in artifact.plot
    (region,) = of(artifact, "region")
    # All flip, but some twenty people lent nearly every part: 267 independent flips would give 0.986.
    assert region.verdict == "suspect" and region.value == 1 and region.low < 0.9


def test_a_mark_that_moves_is_found_and_aligned():
    artifact = searched(marked(moves=True), sees_white)
    (mark,) = [item for item in artifact.findings if item.verdict == "suspect"]
    assert (mark.metric, mark.detail.decision) == ("moving_mark", 1) and mark.value > 0.9
    assert (pixels(artifact.plot["patches"][0]["png"]) > 230).sum() == HEIGHT * 3


def test_a_fixed_mark_is_not_reported_again_as_moving():
    artifact = searched(marked(), sees_white)
    assert [item.metric for item in artifact.findings if item.verdict == "suspect"] == ["region"]


def test_a_broad_object_is_no_mark():
    artifact = searched(blobs(900), blob_chance)
    assert not any(item.verdict for item in artifact.findings)
    assert of(artifact, "region")[0].value > 0.1 and 0.1 <= of(artifact, "detectable_region")[0].value < 0.2


def test_a_mark_of_one_class_among_several():
    table = marked(share=1 / 3)
    is_bright = (table.y == 0) & (table.index % 2 == 0)
    table.image = [
        image + 60 if bright else image for image, bright in zip(table.image, is_bright, strict=True)
    ]
    table.y = np.where(table.y, 2, is_bright * 1)

    def model(images):
        picked = np.where(reads_the_bar(images) > 0.5, 2, images.mean((1, 2, 3)) > 0.45)
        return 0.05 + 0.85 * np.eye(3)[picked]

    audit = media_audit(table, supplied(model, wrap=False), target={"column": "y", "task": "multiclass"})
    artifact = artifact_of(audit, "shortcuts")
    (region,) = of(artifact, "region")
    # The marked third all flip, and so do the half of the rest that are lent the mark.
    assert region.verdict == "suspect" and region.low < 2 / 3 < region.high
    assert artifact.plot["means"][0]["decision"] == 2
    assert of(artifact, "region_cost")[0].detail.after == pytest.approx((table.y != 2).mean())


def test_a_wide_colour_image_with_no_outcome():
    table = marked(300)
    table.image = [np.repeat(image[:10, :, None], 3, axis=2) for image in table.image]
    target = {"positive_is": "bad", "label": "referred"}
    artifact = searched(table.drop(columns="y"), reads_the_bar, target=target)
    (region,) = of(artifact, "region")
    assert (region.verdict, region.detail.frame) == ("suspect", (SIDE, 10)) and not of(
        artifact, "region_cost"
    )
    assert region.detail.box == (LEFT, TOP, LEFT + WIDTH, TOP + HEIGHT)


def test_a_low_effort_uses_a_stated_part():
    artifact = searched(marked(), reads_the_bar, effort={"rows": 30})
    (search,) = of(artifact, "detectable_region")
    assert search.n == 36 + 208 and search.detail.held_out == 600
    assert of(artifact, "region")[0].verdict == "suspect"


def test_it_needs_images_that_were_decided_differently():
    audit = media_audit(
        marked(200), supplied(lambda images: images.mean((1, 2, 3)), wrap=False, threshold=0.9)
    )
    assert artifact_of(audit, "shortcuts").status == "not_applicable"


@pytest.mark.parametrize(
    ("table", "model", "is_caught"), [(marked(), reads_the_bar, True), (blobs(600), blob_chance, False)]
)
def test_the_site_and_a_gate_agree(tmp_path, table, model, is_caught):
    write_study(
        tmp_path,
        lambda path: np.savez(path.with_suffix(".npz"), images=np.stack(table.image), labels=table.y),
        {"gates": [{"analysis": "shortcuts", "metric": "region", "verdict": "suspect"}]},
        data="table.npz",
        image="image",
        target={"column": "label", "positive_is": "bad"},
        models=[supplied(model, wrap=False, threshold=0.5)],
        analyses=["shortcuts"],
    )
    command("build", tmp_path)
    site = tmp_path / "build" / "site"
    home, page = (
        html.unescape((site / name).read_text("utf-8")) for name in ("index.html", "results/d/shortcuts.html")
    )
    assert ("relies on a small region at the top" in home) == ("data:image/png" in home) == is_caught
    assert bool(re.search(r"only this region flips 100(\.0)?% of decisions", home)) == is_caught
    # A link to the claim lands on its pictures, each of which can be enlarged.
    claim = page.partition('id="finding-1"')[2].partition("</section>")[0]
    assert re.search("<(figure|table) class=.(\\w+)", claim)[2] == "gallery"
    assert claim.count('class="enlarge"') == 4 and "assets/pictures.js" in page
    assert ("It could have missed" in page) != is_caught and page.count("data:image/png") == 4
    assert bool(command("check", tmp_path)) == is_caught
    assert (
        f"[{LEFT}, {TOP}, " in json.dumps(json.loads((site / "findings.json").read_text("utf-8")))
    ) == is_caught


@pytest.mark.parametrize(
    ("own", "band", "images", "verdict"),
    [
        (0.4, 0.05, 400, "suspect"),
        (0.23, 0.13, 107, "inconclusive"),
        (0.23, 0.13, 2000, None),
        (0.13, 0.23, 30, None),
        (0.08, 0.0, 30, None),
    ],
)
def test_a_part_that_beats_its_band_is_cleared_only_by_enough_images(own, band, images, verdict):
    assert SMALL.verdict(Rate(own, images, images), Rate(band, images, images)) == verdict


def test_each_of_several_models_has_claims_that_its_exhibits_bear_out(tmp_path):
    def chaotic(images):
        return images.sum((1, 2, 3)) * 7 % 1

    table = marked(moves=True)
    write_study(
        tmp_path,
        lambda path: np.savez(path.with_suffix(".npz"), images=np.stack(table.image), labels=table.y),
        data="table.npz",
        image="image",
        target={"column": "label", "positive_is": "bad"},
        models=[
            supplied(model, wrap=False, threshold=0.5) | {"name": name}
            for name, model in (("noisy", chaotic), ("white", sees_white))
        ],
        analyses=["shortcuts", "robustness", "saliency"],
    )
    assert command("run", tmp_path) == 0
    found = list(every_claim(tmp_path / "build/artifacts"))
    assert not [fault for results, claim in found for fault in faults_of(results, claim)]
    assert {claim.title for _, claim in found if claim.is_problem} == {
        "The model “white” relies on a small mark, wherever it appears.",
        "The model “noisy” changes many decisions under moderate noise.",
    }
    assert "(needs two thirds)" in text(tmp_path, "results/d/saliency")[0]


def test_the_images_alone_point_at_a_mark_and_at_nothing_without_one():
    table = marked(120)
    images = np.array(list(table["image"]))[:, None] / 255
    box = standout_box(images, table["y"].to_numpy())
    assert box.left <= LEFT and box.top <= TOP and box.right >= LEFT + WIDTH and box.bottom >= TOP + HEIGHT
    assert standout_box(images, np.arange(120) % 2) is None


def jittery(weight):
    """A weak model: any edit redraws its noise, and the bar moves its log-odds by `weight` each way."""

    def model(images):
        levels = (images * 255).round()
        noise = np.sin(12.9898 * (levels * np.arange(SIDE * SIDE).reshape(SIDE, SIDE)).sum((1, 2, 3)))
        has_bar = levels[..., TOP : TOP + HEIGHT, LEFT : LEFT + WIDTH].min((1, 2, 3)) == 255
        return 1 / (1 + np.exp(-(weight * (2 * has_bar - 1) + noise)))

    return model


def test_a_mark_that_a_weak_model_uses_is_confirmed_by_its_shift_in_log_odds():
    region = of(searched(marked(1500), jittery(0.8)), "region")[0]
    left, top, right, bottom = region.detail.box
    assert left < LEFT + WIDTH and right > LEFT and top < TOP + HEIGHT and bottom > TOP
    assert region.verdict == "suspect"
    assert region.value < SMALL.ratio * region.detail.surroundings
    assert region.detail.shifts[0] > SMALL.ratio * region.detail.shifts[1]


def test_a_weak_model_that_ignores_the_mark_has_no_suspect_region():
    assert "suspect" not in [item.verdict for item in of(searched(marked(1500), jittery(0)), "region")]


@pytest.mark.parametrize(
    ("rate", "control", "n", "may_pass"),
    [
        (0.22, 0.14, 100, True),
        # On so few images, a mark that flips a third of them is not ruled out.
        (0.22, 0.14, 30, False),
        # It stands out from its control, though not significantly.
        (0.22, 0.10, 100, False),
    ],
)
def test_a_gate_passes_on_an_inconclusive_moving_mark_only_if_it_is_slight(
    rate, control, n, may_pass, monkeypatch
):
    monkeypatch.setattr(marks.pictures, "mean_patch", lambda *_: (None, []))
    mark = Pasted(1, np.arange(1), [Box(0, 0, 2, 2)], np.ones(1), Rate(rate, n, n), Rate(control, n, n))
    (finding,), _, _ = marks._moving_marks(None, [mark], [])
    assert finding.verdict == "inconclusive"
    assert bool(finding.rules_out_gross_fault) == may_pass
