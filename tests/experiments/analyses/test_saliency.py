"""What needs no gradients: Shapley values of regions, the two tests, and the pictures."""

import base64
import io
import itertools

import numpy as np
import pytest
from media import artifact_of, blob_chance, blobs, media_audit
from PIL import Image
from scipy.stats import binomtest

from auditfolio.experiments.analyses.saliency import trials
from auditfolio.experiments.analyses.saliency.regions import Regions
from auditfolio.experiments.data.design import Design
from support import supplied


def audit_of(table=None, model=blob_chance, **domain):
    return media_audit(blobs() if table is None else table, supplied(model, wrap=False), **domain)


def pixels(png):
    return np.asarray(Image.open(io.BytesIO(base64.b64decode(png))), float)


def verdicts(artifact):
    return {(finding.metric, finding.at): finding.verdict for finding in artifact.findings}


@pytest.fixture(scope="module")
def audit():
    return audit_of()


def test_shapley_values_are_exact_for_regions_that_act_in_pairs():
    def score(images, owners):
        a, b, c = images[:, 0, 0, 0], images[:, 0, 0, 3], images[:, 0, 3, 0]
        return 2 * a + 6 * b * c

    regions = Regions.grid(4, 4, 2, 1, np.random.default_rng(0))
    maps = regions.shapley(score, np.ones((1, 1, 4, 4)), np.zeros((1, 4, 4)))
    assert maps[0] == pytest.approx(np.kron([[2, 3], [3, 0]], np.ones((2, 2))))


def test_a_deleted_mark_takes_the_shade_around_it():
    images = np.full((1, 3, 20, 20), 0.3, np.float32)
    images[..., :9, :9] = 1
    assert trials.filled(images, images[:, 0] == 1) == pytest.approx(0.3, abs=1e-4)


def test_deletion_passes_the_true_map_and_neither_a_wrong_nor_a_random_one(audit):
    model, rng = audit.models["model"].media, np.random.default_rng(0)
    images = model.read(audit.dataset.test.places[audit.models["model"].decisions][:100])
    true = np.zeros((100, 16, 16))
    true[:, 4:12, 4:12] = 1

    def tested(maps):
        wins = trials.deletion_wins(model, images, np.ones(100, int), maps, rng)
        return trials.deletion("any", wins, Design(np.arange(100)))

    assert [tested(maps).verdict for maps in (true, -true)] == ["passed", "unreliable"]
    for maps in (rng.random(true.shape), 0 * true):
        assert tested(maps).low < 0.5 < tested(maps).high


def test_the_interval_of_deletion_is_the_sign_tests():
    finding = trials.deletion("any", (np.arange(40) < 31) * 1.0, Design(np.arange(40)))
    assert finding.interval == pytest.approx(tuple(binomtest(31, 40).proportion_ci()))


def test_a_map_that_ignores_the_weights_fails_randomisation():
    maps, others = np.random.default_rng(0).normal(size=(2, 20, 8, 8))
    pairs = (maps, maps), (maps, -maps), (0 * maps, 0 * maps), (maps, others)
    found = [
        trials.randomisation("any", trials.similarity(*pair), Design(np.arange(20) // 2)) for pair in pairs
    ]
    assert [finding.verdict for finding in found] == ["unreliable"] * 3 + ["passed"]


def test_a_plain_function_gets_shapley_values_and_reasons_for_the_rest(audit):
    artifact = artifact_of(audit, "saliency")
    found = verdicts(artifact)
    assert found.pop(("deletion", "shapley")) == "passed"
    assert set(found.values()) == {"not_applicable"}
    assert all(finding.text for finding in artifact.findings if finding.value is None)
    drawn = pixels(artifact.plot["cases"][0]["maps"]["shapley"])
    redness = drawn[..., 0] - drawn[..., 2]
    assert redness[6:10, 6:10].min() > 100 and not redness[:3].any()


def test_a_real_image_is_shown_only_if_rows_are_published(audit):
    real = np.array(list(blobs().image), float)

    def are_real(audit):
        cases = artifact_of(audit, "saliency").plot["cases"]
        return {(real == pixels(case["image"])).all((1, 2)).any() for case in cases if "image" in case}

    assert are_real(audit) == {False}
    assert are_real(audit_of(publish={"rows": True})) == {True}


def test_few_people_get_no_picture_however_many_images_they_have():
    table = blobs().assign(person=list(itertools.islice(itertools.cycle(range(25)), 400)))
    artifact = artifact_of(audit_of(table, id="person"), "saliency")
    assert not any("image" in case for case in artifact.plot["cases"])
    assert artifact.findings[0].n == 25


def test_a_map_is_marked_for_a_decision_that_deletion_cannot_bear_out():
    table = blobs()
    images = np.array(list(table.image))
    images[table.y == 1, :3, :3] = 255

    def marked(images):
        return np.where(images[:, 0, :3, :3].min((1, 2)) > 0.9, 0.9, 0.1)

    cases = artifact_of(audit_of(table.assign(image=list(images)), marked), "saliency").plot["cases"]
    assert {case["decision"]: case["weak"] for case in cases} == {True: [], False: ["shapley"]}
