"""The digests that identify a supplied model on its card and in findings.json."""

import hashlib
import json

import numpy as np

from auditfolio.experiments.adapters.identity import weights_digest
from auditfolio.experiments.data.dataset import Dataset
from auditfolio.experiments.data.readers.sources import sha256
from auditfolio.experiments.models.supplied.wrapper import Supplied
from auditfolio.results.provenance import FINGERPRINT

# The objects of these libraries hold all their weights, so the digest of a file that has only those suffices.
LIBRARIES = {"datetime", "formulaic", "keras", "patsy", "statsmodels", "torch", "transformers"}
# A fingerprint keeps this many binary digits of each score, so that rounding errors seldom change it.
FINGERPRINT_BITS = 12


def digests(supplied: Supplied, dataset: Dataset, scores: np.ndarray) -> dict[str, str]:
    """Return the SHA-256 of the model's files and, if it has no saved file, its weights, by a label for each.

    A model with no saved file, a preprocess or the user's own code may read weights that cannot be seen. It
    also gets a fingerprint of `scores`, which are its scores for the held-out rows.
    """
    settings = supplied.settings
    found = {name: sha256(path) for name, path in supplied.own_files().items()}
    if not settings.file and (weights := supplied.adapter.run(weights_digest)):
        found["its weights"] = weights
    has_own_code = any(name.partition(".")[0] not in LIBRARIES for name in supplied.foreign_code)
    if not settings.file or settings.preprocess or has_own_code:
        found[f"{FINGERPRINT} {_rows_id(supplied, dataset)}"] = _fingerprint(scores)
    return found


def _rows_id(supplied: Supplied, dataset: Dataset) -> str:
    """Return a short hash of the rows and settings. Only fingerprints with equal ids can be compared.

    The settings that only name or locate the model are left out. So is an unset `label`, which keeps the ids
    of audits from before that key, and `softmax`, which changes no score.
    """
    left_out = {"name", "file", "python", "huggingface", "environment", "softmax"}
    if supplied.settings.label is None:
        left_out.add("label")
    settings = supplied.settings.model_dump(exclude=left_out)
    described = [
        settings,
        dataset.feature_names,
        dataset.outcome.levels,
        dataset.media and dataset.media.digest,
    ]
    digest = hashlib.sha256(json.dumps(described, default=str).encode())
    digest.update(dataset.test.x.tobytes() + dataset.test.places.tobytes())
    return digest.hexdigest()[:8]


def _fingerprint(scores: np.ndarray) -> str:
    """Return the SHA-256 of the scores, each rounded to FINGERPRINT_BITS significant binary digits."""
    mantissas, exponents = np.frexp(scores)
    rounded = np.ldexp(np.round(mantissas * 2**FINGERPRINT_BITS), exponents)
    return hashlib.sha256(rounded.astype("<f8").tobytes()).hexdigest()
