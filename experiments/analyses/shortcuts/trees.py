"""Small cross-fitted boosted trees, which measure what several columns predict together."""

from typing import NamedTuple

import numpy as np

from auditfolio.experiments.data.column import Column
from auditfolio.experiments.data.design import Design
from auditfolio.experiments.stats.verdicts import MIN_ROWS

SETTINGS = {
    "num_leaves": 8,
    "num_threads": 1,
    "verbosity": -1,
    "deterministic": True,
    "force_col_wise": True,
}
ROUNDS = 50
MIN_OF_EACH_PER_HALF = 5


class CrossFit(NamedTuple):
    # Each row's raw score, from the trees fitted on the other half.
    scores: np.ndarray
    # How much the trees gained from each column, by feature index.
    gains: dict[int, float]


def can_fit(y: np.ndarray, half: np.ndarray) -> bool:
    """Return whether both halves have enough rows, and for a boolean `y` enough of each outcome.

    That is MIN_ROWS rows in each half or, for a boolean `y`, only MIN_OF_EACH_PER_HALF of each outcome.
    """
    if y.dtype != bool:
        return bool(min(half.sum(), (~half).sum()) >= MIN_ROWS)
    return all(min((y & side).sum(), (~y & side).sum()) >= MIN_OF_EACH_PER_HALF for side in (half, ~half))


def cross_fitted(
    x: np.ndarray, columns: dict[int, Column], y: np.ndarray, design: Design, half: np.ndarray
) -> CrossFit:
    """Fit LightGBM on each half and score the other.

    `columns` are the columns of `x` to use, by index, and `y` is boolean or numeric. The gains are summed
    over both fits. The rows are weighted, and the scores of a boolean `y` are log-odds.
    """
    import lightgbm

    x = x[:, list(columns)]
    categories = [number for number, column in enumerate(columns.values()) if column.is_category]
    scores = np.empty(len(y))
    gains = np.zeros(len(columns))
    for side in (half, ~half):
        rows = lightgbm.Dataset(x[side], y[side], weight=design[side].weights, categorical_feature=categories)
        booster = lightgbm.train(
            SETTINGS | {"objective": "binary" if y.dtype == bool else "l2"}, rows, ROUNDS
        )
        scores[~side] = booster.predict(x[~side], raw_score=True, num_threads=1)
        gains += booster.feature_importance("gain")
    return CrossFit(scores, dict(zip(columns, gains, strict=True)))
