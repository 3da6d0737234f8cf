"""How well a model's inputs predict the outcome, for learners that never see the row that they score."""

from collections.abc import Sequence

import numpy as np
from scipy.special import expit
from scipy.stats import rankdata

from auditfolio.experiments.analyses.performance.overfitting.comparison import FOLDS, Comparison, assign_folds
from auditfolio.experiments.causal.adjustment import adjustment_matrix
from auditfolio.experiments.data.dataset import Dataset
from auditfolio.experiments.stats import intervals

# A category with more levels is also tried as numbers, since codes often follow an order.
MANY_LEVELS = 30


def binary_outcome(dataset: Dataset, rows: np.ndarray) -> np.ndarray:
    """The outcome of these held-out rows or, in a regression, whether it is above their median."""
    y = dataset.test.y[rows]
    return y > dataset.test.design[rows].median(y) if dataset.is_amount else y


def compare(
    dataset: Dataset, inputs: Sequence[str], rows: np.ndarray, scores: np.ndarray, rng: np.random.Generator
) -> Comparison:
    """The `scores` of these held-out rows against the best of our learners, cross-validated on `inputs`."""
    design = dataset.test.design[rows]
    y = binary_outcome(dataset, rows)
    # Ranks keep more than the two sides do, and no extreme amount can mislead a learner.
    target = rankdata(dataset.test.y[rows]) / len(rows) if dataset.is_amount else y
    folds = assign_folds(design, rng)
    boosted = _boosted(dataset, inputs, rows, target, folds)
    linear = _linear(dataset, inputs, rows, target, folds)
    best = max(
        (boosted, linear, (boosted + linear) / 2),
        key=lambda rival: intervals.auc_influence(y, rival, design)[0],
    )
    return Comparison.of(y, scores, best, design, dataset.is_amount)


def _boosted(
    dataset: Dataset, inputs: Sequence[str], rows: np.ndarray, y: np.ndarray, folds: np.ndarray
) -> np.ndarray:
    import lightgbm

    columns = [dataset.column(name) for name in inputs]
    names = [*inputs, *(column.name for column in columns if len(column.levels) > MANY_LEVELS)]
    x = np.column_stack([dataset.values(name)[rows] for name in names])
    settings = {
        "objective": "regression" if dataset.is_amount else "binary",
        "num_leaves": 12,
        "min_data_in_leaf": 10,
        "min_data_per_group": 10,
        "lambda_l2": 5,
        "num_threads": 1,
        "verbosity": -1,
        "deterministic": True,
        "force_col_wise": True,
    }
    table = lightgbm.Dataset(
        x,
        y,
        categorical_feature=[index for index, column in enumerate(columns) if column.is_category],
        params=settings,
    )
    splits = [(np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)) for fold in range(FOLDS)]
    stopping = lightgbm.early_stopping(20, verbose=False)
    fitted = lightgbm.cv(settings, table, 300, splits, callbacks=[stopping], return_cvbooster=True)[
        "cvbooster"
    ]
    predictions = np.empty(len(y))
    for booster, (_, scored) in zip(fitted.boosters, splits, strict=True):  # type: ignore[union-attr]
        predictions[scored] = booster.predict(x[scored], num_threads=1)
    return predictions


def _linear(
    dataset: Dataset, inputs: Sequence[str], rows: np.ndarray, y: np.ndarray, folds: np.ndarray
) -> np.ndarray:
    """Ridge regression on the outcome, which ranks as well as a logistic one, and in closed form."""
    design = np.column_stack([np.ones(len(rows)), adjustment_matrix(dataset, list(inputs), rows)])
    y = y.astype(float)
    predictions = np.empty(len(rows))
    gram, sums = design.T @ design + np.eye(design.shape[1]), (y - y.mean()) @ design
    for fold in range(FOLDS):
        own, outcomes = design[folds == fold], y[folds == fold] - y.mean()
        fitted = own @ np.linalg.solve(gram - own.T @ own, sums - outcomes @ own)
        predictions[folds == fold] = expit(np.log(y.mean() / (1 - y.mean())) + fitted / y.var())
    return predictions
