"""Detect a model that is given pixels on another scale than it was fitted on, which raises no error."""

from contextlib import suppress

import numpy as np
import pandas as pd

from auditfolio.errors import UserError
from auditfolio.experiments.adapters.media import PIXELS
from auditfolio.experiments.data.dataset import Dataset
from auditfolio.experiments.models.media.wrapper import SuppliedMedia
from auditfolio.experiments.models.supplied.decoding import are_probabilities
from auditfolio.experiments.stats import intervals

WORDS = {
    "0-1": "lies between 0 and 1",
    "0-255": "lies between 0 and 255",
    "signed": "lies between −1 and 1",
    "imagenet": "is normalised as ImageNet's are",
}
TRIED_ROWS = 200
# Another scale must be right this much more often, and surely so.
CLEAR_GAIN = 0.1


def require_testable_scale(supplied: SuppliedMedia, dataset: Dataset) -> None:
    """Raise UserError if the pixel scale is assumed, and no outcomes or production scores can test it."""
    can_be_tested = dataset.test.labelled.any() or supplied.settings.production_scores
    if _is_assumed(supplied) and not can_be_tested:
        raise UserError(
            "nothing shows on what scale it takes pixels, and with no outcome the audit cannot test that. "
            "Set pixels (init: --pixels) to the scale that it was trained on: 0-1, 0-255, signed or "
            "imagenet. For any other, give it a preprocess."
        )


def _is_assumed(supplied: SuppliedMedia) -> bool:
    """Whether neither the study nor the model fixes the pixel scale."""
    settings = supplied.settings
    return not (
        settings.pixels or settings.preprocess or supplied.has_processor or supplied.adapter.takes_bytes
    )


def check_scale(supplied: SuppliedMedia, answer: np.ndarray, dataset: Dataset) -> None:
    """Raise UserError if the model is clearly more accurate on another common pixel scale.

    `answer` is its output for the held-out rows, of which up to TRIED_ROWS are tried. The gain must be
    significant and above CLEAR_GAIN. Nothing is tested if the study or the model fixes the scale, or if no
    row has an outcome.
    """
    test = dataset.test
    rows = np.random.default_rng(0).permutation(np.flatnonzero(test.labelled))[:TRIED_ROWS]
    if not (_is_assumed(supplied) and len(rows)):
        return
    assert supplied.shape
    frame = pd.DataFrame({"place": test.places[rows]})
    y = test.y[rows]
    current = supplied.pixels
    baseline = _agreement(answer[rows], y)
    gains = {}
    for pixels in (name for name in PIXELS if len(PIXELS[name][0]) <= supplied.shape.channels):
        supplied.pixels = pixels
        # A model may well refuse a scale that is not its own.
        with suppress(UserError), np.errstate(all="ignore"):
            tried = baseline if pixels == current else _agreement(supplied.scores(frame), y)
            gains[pixels] = intervals.mean(tried - baseline, test.outcome_design[rows])
    supplied.pixels = current
    best, gain = max(gains.items(), key=lambda item: item[1].value)
    if gain.value > CLEAR_GAIN and gain.low > 0:
        raise UserError(
            f"it is right about {baseline.mean():.0%} of {len(rows)} images if each pixel {WORDS[current]}, "
            f"and {baseline.mean() + gain.value:.0%} if each {WORDS[best]}. Give it pixels: {best}, or a "
            "preprocess, so that it gets what it was fitted on. If it does take 0 to 1, give it pixels: "
            f"{current}."
        )


def _agreement(answer: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Return 1 or 0 for each row: whether its outcome is the commonest among rows with its predicted class.

    The mean is the cluster purity, an accuracy that needs no match between the model's classes and the
    table's. A single float predicts a class by a threshold: 0.5 for probabilities, and otherwise 0.
    """
    picked = answer.argmax(1) if answer.ndim > 1 else answer
    if picked.dtype.kind == "f":
        picked = picked >= (0.5 if are_probabilities(picked) else 0)
    commonest = pd.Series(y).groupby(picked).transform(lambda outcomes: outcomes.mode()[0])
    return np.asarray(commonest.to_numpy() == y, float)
