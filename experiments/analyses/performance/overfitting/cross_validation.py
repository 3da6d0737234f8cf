"""Cross-validated rivals, which show how well a model's inputs predict the outcome on unseen rows."""

from collections.abc import Sequence

import numpy as np
from scipy.special import expit

from auditfolio.experiments.analyses.performance.overfitting.comparison import FOLDS, Comparison, assign_folds
from auditfolio.experiments.analyses.performance.overfitting.families import family_of
from auditfolio.experiments.causal.adjustment import adjustment_matrix
from auditfolio.experiments.data.dataset import Dataset
from auditfolio.experiments.stats import intervals

# A category with more levels is also tried as numbers, since codes often follow an order.
MANY_LEVELS = 30


def binary_outcome(dataset: Dataset, rows: np.ndarray) -> np.ndarray:
    """Return the outcome of these held-out rows or, in a regression, whether it is above their median."""
    return family_of(dataset).binary_outcome(dataset.test.y[rows], dataset.test.outcome_design[rows])


def compare(
    dataset: Dataset, inputs: Sequence[str], rows: np.ndarray, scores: np.ndarray, rng: np.random.Generator
) -> Comparison:
    """Compare the AUC of these held-out rows' `scores` with the best rival cross-validated on `inputs`.

    The rivals are LightGBM, ridge regression and their mean. A regression's AUC is for being above the
    median. With no inputs, the rival can only guess.
    """
    design = dataset.test.outcome_design[rows]
    y = binary_outcome(dataset, rows)
    family = family_of(dataset)
    if not inputs:
        return Comparison.of(y, scores, np.zeros(len(rows)), design, family)
    target = family.target(dataset.test.y[rows])
    folds = assign_folds(design, rng)
    boosted = _boosted(dataset, inputs, rows, target, folds)
    linear = _linear(dataset, inputs, rows, target, folds)
    best = max(
        (boosted, linear, (boosted + linear) / 2),
        key=lambda rival: intervals.auc_influence(y, rival, design)[0],
    )
    return Comparison.of(y, scores, best, design, family)


def _boosted(
    dataset: Dataset, inputs: Sequence[str], rows: np.ndarray, y: np.ndarray, folds: np.ndarray
) -> np.ndarray:
    """Return out-of-fold predictions of `y` from LightGBM, with early stopping.

    `y` and `folds` have an entry for each of the held-out `rows`, and the folds run from 0 to FOLDS - 1. The
    predictions are probabilities in classification. Row weights are not used.
    """
    import lightgbm

    columns = [dataset.column(name) for name in inputs]
    names = [*inputs, *(column.name for column in columns if len(column.levels) > MANY_LEVELS)]
    x = np.column_stack([dataset.values(name)[rows] for name in names])
    settings = {
        "objective": family_of(dataset).objective,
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
    results = lightgbm.cv(settings, table, 300, splits, callbacks=[stopping], return_cvbooster=True)
    fitted = results["cvbooster"]
    predictions = np.empty(len(y))
    for booster, (_, scored) in zip(fitted.boosters, splits, strict=True):  # type: ignore[union-attr]
        predictions[scored] = booster.predict(x[scored], num_threads=1)
    return predictions


def _linear(
    dataset: Dataset, inputs: Sequence[str], rows: np.ndarray, y: np.ndarray, folds: np.ndarray
) -> np.ndarray:
    """Return out-of-fold predictions of `y` from ridge regression, mapped to between 0 and 1.

    It ranks as well as logistic regression does, and has a closed form. `y` must have a mean strictly between
    0 and 1, and the folds must run from 0 to FOLDS - 1. Row weights are not used.
    """
    matrix = np.column_stack([np.ones(len(rows)), adjustment_matrix(dataset, list(inputs), rows)])
    y = y.astype(float)
    predictions = np.empty(len(rows))
    gram = matrix.T @ matrix + np.eye(matrix.shape[1])
    sums = (y - y.mean()) @ matrix
    for fold in range(FOLDS):
        fold_matrix = matrix[folds == fold]
        fold_outcomes = y[folds == fold] - y.mean()
        fitted = fold_matrix @ np.linalg.solve(
            gram - fold_matrix.T @ fold_matrix, sums - fold_outcomes @ fold_matrix
        )
        predictions[folds == fold] = expit(np.log(y.mean() / (1 - y.mean())) + fitted / y.var())
    return predictions
