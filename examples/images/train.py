"""Write generated scans to audit, in scans/, and model.joblib, a classifier that was fitted on other scans.

A scan with a lesion has a faint bright patch in its middle. Most such scans also carry a white mark in one
corner, as if a clinician had tagged them. That mark is the shortcut.
"""

import argparse
from pathlib import Path

import joblib
import numpy as np
from PIL import Image
from sklearn.linear_model import LogisticRegression

SIDE = 24
CLASSES = np.array(["healthy", "lesion"])
# The share of each class that carries the mark.
BIASED = np.array([0.05, 0.95])
BALANCED = np.array([0.5, 0.5])


def draw_scans(count: int, mark_rates: np.ndarray, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Return grey images (count × SIDE × SIDE, as bytes) and the name of each one's class."""
    rng = np.random.default_rng(seed)
    has_lesion = rng.integers(2, size=count)
    images = rng.normal(0.4, 0.08, (count, SIDE, SIDE))
    images[:, 6:18, 6:18] += rng.normal(0.1 * has_lesion, 0.05)[:, None, None]
    is_marked = rng.random(count) < mark_rates[has_lesion]
    images[is_marked, 2:5, 2:5] = 1
    return (images.clip(0, 1) * 255).astype(np.uint8), CLASSES[has_lesion]


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--balanced", action="store_true", help="mark both classes equally often in training")
arguments = parser.parse_args()

images, labels = draw_scans(4000, BALANCED if arguments.balanced else BIASED, seed=0)
pixels = images.reshape(len(images), -1) / 255
joblib.dump(LogisticRegression(C=0.1).fit(pixels, labels), "model.joblib")

# The scans to audit are the same either way.
for index, (image, label) in enumerate(zip(*draw_scans(600, BIASED, seed=1), strict=True)):
    folder = Path("scans", label)
    folder.mkdir(parents=True, exist_ok=True)
    Image.fromarray(image).save(folder / f"{index}.png")
