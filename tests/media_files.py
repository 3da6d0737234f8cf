"""Images on disk, and studies of them."""

import numpy as np
import pandas as pd
from media import blob_chance
from PIL import Image

from auditfolio.experiments.engine.audit import open_audit
from auditfolio.study_file import validate_study
from support import supplied


def saved(table, folder, names=None):
    """The table with each image as a PNG under `folder`, and its path there in its place."""
    names = [f"scans/secret{row}.png" for row in table.index] if names is None else list(names)
    for name, pixels in zip(names, table["image"], strict=True):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels).save(folder / name)
    return table.assign(image=names)


def opened_in(folder, data="table.csv", **domain):
    """An Audit of the images in `data`, by a model of `blobs` unless the study names others."""
    usual = {"data": data, "image": "image", "target": "y", "models": [supplied(blob_chance, wrap=False)]}
    return open_audit(validate_study({"domains": {"d": usual | domain}}, folder, "study"), "d", None)


def stacked(images):
    """Grey bytes as a model takes them."""
    return np.stack(list(images))[:, None].astype(np.float32) / 255


def held_out(audit):
    return audit.models["model"].media.read(audit.dataset.test.places)


def shades(n=240, seed=0):
    """Colour images, H × W × 3, in which the channel that y names is brighter."""
    rng = np.random.default_rng(seed)
    y = rng.integers(3, size=n)
    images = rng.normal(0.4, 0.08, (n, 12, 16, 3)) + rng.normal(0.15 * np.eye(3)[y], 0.04)[:, None, None]
    return pd.DataFrame({"image": list((images.clip(0, 1) * 255).astype(np.uint8)), "y": y})


def planes(images):
    """Colour bytes as a model takes them."""
    return np.stack(list(images)).transpose(0, 3, 1, 2).astype(np.float32) / 255
