"""Small boosted trees on the columns that an alternative may read."""

from dataclasses import dataclass
from typing import Any

import joblib
import numpy as np

from auditfolio.experiments.analyses.alternatives.parts import Parts
from auditfolio.experiments.data.column import Column

ROUNDS = 80
FOLDS = 3
# About this many rows go to a leaf, within these limits on the leaves.
ROWS_A_LEAF, LEAVES = 1000, (3, 20)
# No learner depends on the audited model, so a process keeps the last few for its next jobs.
KEPT = 24


@dataclass(frozen=True)
class Learnt:
    """The mean chance from some boosters, which read these places of a Dataset's rows."""

    boosters: tuple[Any, ...]
    places: list[int]

    def __call__(self, x: np.ndarray) -> np.ndarray:
        return np.mean([each.predict(x[:, self.places], num_threads=1) for each in self.boosters], axis=0)


_learnt: dict[str, tuple[Learnt, np.ndarray]] = {}


def learn(
    columns: dict[int, Column], parts: Parts, y: np.ndarray, weights: np.ndarray
) -> tuple[Learnt, np.ndarray]:
    """A learner of `y`, and its chances for the choosing rows, none of which saw its own row.

    `y` and `weights` are of the fitting rows, or of the choosing rows where there are none.
    """
    seen = [rows and (rows.x, rows.people) for rows in (parts.fitting, parts.choosing)]
    key = str(joblib.hash((columns, seen, y, weights)))
    _learnt[key] = _learnt.pop(key) if key in _learnt else _learn(columns, parts, y, weights)
    if len(_learnt) > KEPT:
        del _learnt[next(iter(_learnt))]
    return _learnt[key]


def _learn(
    columns: dict[int, Column], parts: Parts, y: np.ndarray, weights: np.ndarray
) -> tuple[Learnt, np.ndarray]:
    import lightgbm

    rows, places = parts.fitting or parts.choosing, list(columns)
    settings = {
        "objective": "binary",
        "num_leaves": int(np.clip(len(rows) // ROWS_A_LEAF, *LEAVES)),
        "learning_rate": 0.15 if len(rows) > 5 * ROWS_A_LEAF else 0.07,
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
            rows.x[kept][:, places], y[kept], weight=weights[kept], categorical_feature=categories
        )
        return Learnt((lightgbm.train(settings, table, ROUNDS),), places)

    if parts.fitting:
        learnt = fitted(np.ones(len(rows), bool))
        return learnt, learnt(parts.choosing.x)
    folds = np.unique(rows.people, return_inverse=True)[1] % FOLDS
    each, chances = [fitted(folds != fold) for fold in range(FOLDS)], np.empty(len(rows))
    for fold, learnt in enumerate(each):
        chances[folds == fold] = learnt(rows.x[folds == fold])
    return Learnt(tuple(learnt.boosters[0] for learnt in each), places), chances
