"""Small boosted trees on the columns that an alternative may read."""

from dataclasses import dataclass
from typing import Any

import joblib
import numpy as np
from cachetools import LRUCache

from auditfolio.experiments.analyses.alternatives.parts import Parts
from auditfolio.experiments.data.column import Column

ROUNDS = 80
FOLDS = 3
# About this many rows go to a leaf, within these limits on the leaves.
ROWS_PER_LEAF = 1000
LEAF_LIMITS = (3, 20)
# No learner depends on the audited model, so a process caches this many for its next jobs.
CACHE_SIZE = 24


@dataclass(frozen=True)
class Learnt:
    """Predicts the mean probability of some LightGBM boosters. `places` are the indices of their columns."""

    boosters: tuple[Any, ...]
    places: list[int]

    def __call__(self, x: np.ndarray) -> np.ndarray:
        return np.mean([each.predict(x[:, self.places], num_threads=1) for each in self.boosters], axis=0)


_learnt: LRUCache[str, tuple[Learnt, np.ndarray]] = LRUCache(CACHE_SIZE)


def learn(
    columns: dict[int, Column], parts: Parts, y: np.ndarray, weights: np.ndarray
) -> tuple[Learnt, np.ndarray]:
    """Return a cached classifier of `y`, and its out-of-sample probabilities for the choosing rows.

    `y` and `weights` are for the fitting rows, or for the choosing rows if there are none. The cache is
    shared by the whole process, and the array returned is not a copy.
    """
    seen = [rows and (rows.x, rows.people) for rows in (parts.fitting, parts.choosing)]
    key = str(joblib.hash((columns, seen, y, weights)))
    if key not in _learnt:
        _learnt[key] = _learn(columns, parts, y, weights)
    return _learnt[key]


def _learn(
    columns: dict[int, Column], parts: Parts, y: np.ndarray, weights: np.ndarray
) -> tuple[Learnt, np.ndarray]:
    """Fit boosted trees to `y`, and return them with their out-of-sample probabilities for the choosing rows.

    Rows with no weight are left out of the fit. Without fitting rows, it cross-fits on the choosing rows,
    split by person, and the classifier is the mean of the folds' models.
    """
    import lightgbm

    rows = parts.fitting or parts.choosing
    indices = list(columns)
    settings = {
        "objective": "binary",
        "num_leaves": int(np.clip(len(rows) // ROWS_PER_LEAF, *LEAF_LIMITS)),
        "learning_rate": 0.15 if len(rows) > 5 * ROWS_PER_LEAF else 0.07,
        "lambda_l2": 10,
        "max_bin": 63,
        "min_data_per_group": 30,
        "num_threads": 1,
        "verbosity": -1,
        "deterministic": True,
        "force_col_wise": True,
    }
    categories = [number for number, column in enumerate(columns.values()) if column.is_category]

    def fitted(kept: np.ndarray) -> Learnt:
        kept = kept & (weights > 0)
        table = lightgbm.Dataset(
            rows.x[kept][:, indices], y[kept], weight=weights[kept], categorical_feature=categories
        )
        return Learnt((lightgbm.train(settings, table, ROUNDS),), indices)

    if parts.fitting:
        learnt = fitted(np.ones(len(rows), bool))
        return learnt, learnt(parts.choosing.x)
    folds = np.unique(rows.people, return_inverse=True)[1] % FOLDS
    fold_models = [fitted(folds != fold) for fold in range(FOLDS)]
    probabilities = np.empty(len(rows))
    for fold, learnt in enumerate(fold_models):
        probabilities[folds == fold] = learnt(rows.x[folds == fold])
    return Learnt(tuple(learnt.boosters[0] for learnt in fold_models), indices), probabilities
