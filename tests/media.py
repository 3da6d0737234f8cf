"""Small images and texts whose truth is known, and audits of them."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from auditfolio.experiments.data.readers.dataframes import as_table_source
from auditfolio.experiments.engine.audit import open_audit
from auditfolio.experiments.engine.execution import jobs
from auditfolio.study_file import validate_study

PLAIN = [
    "the",
    "a",
    "this",
    "it",
    "was",
    "is",
    "and",
    "with",
    "for",
    "of",
    "tea",
    "coffee",
    "box",
    "bag",
    "price",
    "taste",
    "order",
    "shop",
    "week",
    "time",
]
PRAISE, BLAME = ["lovely", "fresh", "superb"], ["stale", "awful", "broken"]


def blobs(n=400, side=16, seed=0):
    """Noise, with a brighter middle where y is 1. The images are bytes, H × W."""
    rng = np.random.default_rng(seed)
    y, middle = rng.integers(2, size=n), slice(side // 4, -side // 4)
    images = rng.normal(0.4, 0.08, (n, side, side))
    images[:, middle, middle] += rng.normal(0.15 * y, 0.05)[:, None, None]
    return pd.DataFrame({"image": list((images.clip(0, 1) * 255).astype(np.uint8)), "y": y})


def blob_chance(images):
    """A good model of `blobs`, as a function of N × C × H × W."""
    edge = images.shape[-1] // 4
    return 1 / (1 + np.exp(-60 * (images[..., edge:-edge, edge:-edge].mean((1, 2, 3)) - 0.475)))


def reviews(n=600, seed=0):
    rng = np.random.default_rng(seed)
    y = rng.integers(2, size=n)
    telling = [rng.choice(PRAISE if (rng.random() < 0.9) == each else BLAME) for each in y]
    texts = [" ".join(rng.permutation([word, *rng.choice(PLAIN, 9)])).capitalize() + "." for word in telling]
    return pd.DataFrame({"text": texts, "y": y})


def review_chance(texts):
    return np.array([0.9 if any(word in text.lower() for word in PRAISE) else 0.1 for text in texts])


def media_audit(table, *models, seed=0, **domain):
    """Of a frame with a column `image` or `text`. `models` are study entries; any to train are trained."""
    medium = "image" if "image" in table else "text"
    with tempfile.TemporaryDirectory() as name, as_table_source(table, "data", Path(name)) as data:
        usual = {"data": data, "target": {"column": "y", "positive_is": "bad"}, medium: medium}
        domains = {"d": usual | ({"models": list(models)} if models else {}) | domain}
        audit = open_audit(validate_study({"seed": seed, "domains": domains}, Path(name), "study"), "d", None)
    for model in (model for model in audit.domain.models if not model.supplied):
        audit.models[model.name] = jobs.train(model, audit.dataset, seed)
    audit.choose_cases()
    return audit


def artifact_of(audit, analysis):
    """For the audit's first model."""
    model = audit.domain.models[0].name
    return jobs.analyse(audit.blank(model, analysis), audit.context(model, analysis))
