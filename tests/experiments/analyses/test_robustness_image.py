import base64
import io

import numpy as np
import pytest
from media import artifact_of, blob_chance, blobs, media_audit
from PIL import Image
from scipy.special import expit
from scipy.stats import norm

from auditfolio.experiments.analyses.robustness_image.corruptions import corrupted
from support import supplied


def audited(model=blob_chance, table=None, threshold=0.5, **domain):
    entry = supplied(model, wrap=False, threshold=threshold)
    audit = media_audit(blobs() if table is None else table, entry, **domain)
    images = audit.models["model"].media.read(audit.dataset.test.places)
    return artifact_of(audit, "robustness"), images, audit.dataset.test.y


def figure(artifact, metric, group, at):
    [found] = [
        item for item in artifact.findings if (item.metric, item.group, item.at) == (metric, group, at)
    ]
    return found


@pytest.mark.parametrize(("kind", "factor"), [("darker", 0.9), ("brighter", 1.1)])
def test_brightness_agrees_with_the_model_at_its_own_threshold(kind, factor):
    artifact, images, y = audited(threshold=0.8)
    before, after = (blob_chance((images * each).clip(0, 1)) >= 0.8 for each in (1, factor))
    assert (before != after).any()
    assert figure(artifact, "corruption_flips", kind, 10).value == pytest.approx((before != after).mean())
    assert figure(artifact, "corruption_accuracy", kind, 10).value == pytest.approx((after == y).mean())


def test_noise_flips_a_rule_on_one_pixel_as_the_normal_law_says():
    artifact, images, _ = audited(lambda images: expit(30 * (images[:, 0, 8, 8] - 0.47)), blobs(1500))
    due = norm.sf(np.abs(images[:, 0, 8, 8] - 0.47) / (16 / 255)).mean()
    found = figure(artifact, "corruption_flips", "noise", 16)
    assert 0.1 < found.low < due < found.high


def test_blur_spreads_a_point_by_its_stated_width_and_keeps_images_and_channels_apart():
    images = np.zeros((2, 3, 50, 100), np.float32)
    images[0, 1, 25, 50] = 1
    blurred = corrupted(images, "blur", 4, images)
    assert blurred[0, 1].sum() == pytest.approx(1, abs=1e-5)
    assert blurred[0, 1].sum(0) @ (np.arange(100) - 50) ** 2 == pytest.approx(2**2, rel=0.01)


def test_a_function_says_why_it_was_not_attacked():
    found = figure(audited()[0], "attack_flips", None, None)
    assert (found.value, found.verdict) == (None, "not_applicable")
    assert "PyTorch" in found.text


@pytest.mark.parametrize("publishes", [False, True])
def test_a_real_image_is_shown_only_if_rows_are_published(publishes):
    artifact, images, _ = audited(publish={"rows": publishes})
    shown = np.asarray(Image.open(io.BytesIO(base64.b64decode(artifact.plot["unchanged"])))) / 255
    assert (np.abs(images - shown).max((1, 2, 3)).min() < 0.05) == publishes


def test_a_sample_never_leaves_out_only_a_few_people():
    count = len(audited()[1])
    for asked, used in ((count - 3, count), (count - 10, count - 10)):
        assert figure(audited(effort={"rows": asked})[0], "corruption_accuracy", None, 0).n == used
