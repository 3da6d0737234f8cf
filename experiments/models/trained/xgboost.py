"""Gradient-boosted trees, grown level by level."""

import xgboost

from auditfolio.experiments.data.dataset import Dataset
from auditfolio.experiments.models.fast.trees import flatten, xgboost_trees
from auditfolio.experiments.models.trained.encoding import TreeEncoding
from auditfolio.experiments.models.trained.training import FastForm, Fit, best_of
from auditfolio.privacy_limits import MIN_PEOPLE


def fit(dataset: Dataset, seed: int) -> Fit:
    """Fit XGBoost with early stopping at two depths, and return the better fit on the validation rows."""
    encode = TreeEncoding.fit(dataset)
    train, validation = (
        xgboost.DMatrix(encode(rows.x), rows.y, weight=rows.weights, nthread=1)
        for rows in (dataset.train, dataset.validation)
    )

    def grow(depth: int) -> Fit:
        settings = {
            "objective": "reg:squarederror" if dataset.is_amount else "binary:logistic",
            "max_depth": depth,
            "eta": 0.06,
            "subsample": 0.8,
            "colsample_bynode": 0.5,
            "lambda": 5,
            # A leaf may be published, and one of a single row would give that person's amount away.
            "min_child_weight": MIN_PEOPLE if dataset.is_amount else 1,
            "seed": seed,
            "nthread": 1,
        }
        booster = xgboost.train(
            settings,
            train,
            800,
            evals=[(validation, "validation")],
            early_stopping_rounds=40,
            verbose_eval=False,
        )
        kept = booster[: booster.best_iteration + 1]
        description = f"{kept.num_boosted_rounds()} boosted trees of depth {depth}"
        return Fit(
            lambda x: kept.inplace_predict(encode(x), predict_type="margin"),
            description,
            FastForm(encode, flatten(xgboost_trees(kept))),
        )

    return best_of(map(grow, (3, 5)), dataset)
