"""The time and peak memory of the whole default audit of a ResNet-50 on 10,000 images of 224 pixels."""

import tempfile
from pathlib import Path

from benchmarks.networks import SIDE, TRAINING_IMAGES, write_crops, write_study
from benchmarks.scale import watch

IMAGES = 10_000


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        study = write_study("resnet", write_crops(folder / "crops", IMAGES + TRAINING_IMAGES), folder, IMAGES)
        seconds, peak = watch("build", study, "--out", folder / "build")
    pixels = IMAGES * 3 * SIDE**2 * 4 / 1e9
    print(f"{IMAGES:,} images: {seconds:.0f} s and {peak:.1f} GB. Their pixels would fill {pixels:.1f} GB.")


if __name__ == "__main__":
    main()
