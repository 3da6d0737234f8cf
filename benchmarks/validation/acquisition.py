"""Missed and false cues of acquisition, for networks that are really trained on images from two scanners.

The images are those of `shortcuts_image`, with no mark. The second scanner changes them in one way.
"""

import importlib.util
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from PIL import Image
from scipy import ndimage

from benchmarks.validation.audits import Trial, found
from benchmarks.validation.shortcuts_image import ABSENT, DECIDING, HARMLESS, SIDE, drawn, trained

Scanner = Callable[[np.ndarray, np.random.Generator], np.ndarray]


def _framed(image: np.ndarray, _: np.random.Generator) -> np.ndarray:
    return np.pad(image[1:-1, 1:-1], 1, constant_values=0.05)


def _larger(image: np.ndarray, _: np.random.Generator) -> np.ndarray:
    return np.asarray(Image.fromarray(image).resize((2 * SIDE, 2 * SIDE), Image.Resampling.NEAREST))


SCANNERS: dict[str, Scanner] = {
    "brightness": lambda image, _: image + 0.12,
    "contrast": lambda image, _: image.mean() + 1.8 * (image - image.mean()),
    "sharpness": lambda image, _: ndimage.gaussian_filter(image, 0.7),
    "noise": lambda image, rng: image + rng.normal(0, 0.06, image.shape),
    "colour": lambda image, _: image[..., None] + np.array([0.05, 0, -0.05]),
    "border": _framed,
    "dimensions": _larger,
}
# Blur, noise and contrast each change the measurements of the other two.
TEXTURE = {"contrast", "sharpness", "noise"}


def trial(cue: str, shares: tuple[float, float], seed: int) -> Iterator[Trial]:
    table, _ = drawn(ABSENT, False, seed)
    rng = np.random.default_rng([seed, 1])
    is_second = rng.random(len(table)) < np.array(shares)[table["y"]]
    table["image"] = [
        (SCANNERS[cue](np.float32(image / 255), rng).clip(0, 1) * 255).astype(np.uint8) if changes else image
        for image, changes in zip(table["image"], is_second, strict=True)
    ]
    audit = trained(table, seed, image={"column": "image", "size": SIDE})
    suspects = [finding for finding in found(audit, "cnn", "shortcuts") if finding.verdict == "suspect"]
    if shares == HARMLESS:
        yield "false alarm: any shortcut", bool(suspects)
        return
    named = {"border" if finding.metric == "border" else finding.at for finding in suspects}
    yield "cue found", bool(named & (TEXTURE if cue in TEXTURE else {cue}))
    yield "cue found, under its own name", cue in named


TRIALS = {
    f"a {kind} cue: {cue}": partial(trial, cue, shares)
    for kind, shares in (("deciding", DECIDING), ("harmless", HARMLESS))
    for cue in SCANNERS
    if importlib.util.find_spec("torch")
}
