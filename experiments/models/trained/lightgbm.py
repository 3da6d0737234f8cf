"""Gradient-boosted trees, grown leaf by leaf."""

import lightgbm
import numpy as np

from auditfolio.experiments.data.dataset import Dataset
from auditfolio.experiments.models.fast.trees import flatten, lightgbm_trees
from auditfolio.experiments.models.trained.encoding import TreeEncoding
from auditfolio.experiments.models.trained.training import FastForm, Fit, best_of


def fit(dataset: Dataset, seed: int) -> Fit:
    """Fit LightGBM with early stopping at two tree sizes, and return the better on the validation rows."""
    encode = TreeEncoding.fit(dataset)

    def grow(leaves: int) -> Fit:
        settings = {
            "objective": "regression" if dataset.is_amount else "binary",
            "num_leaves": leaves,
            "learning_rate": 0.06,
            "min_data_in_leaf": int(np.clip(len(dataset.train) // 200, 10, 100)),
            "bagging_fraction": 0.8,
            "bagging_freq": 1,
            "feature_fraction_bynode": 0.5,
            "lambda_l2": 5,
            "seed": seed,
            "num_threads": 1,
            "deterministic": True,
            "force_col_wise": True,
            "verbosity": -1,
        }
        train = lightgbm.Dataset(encode(dataset.train.x), dataset.train.y, weight=dataset.train.weights)
        validation = train.create_valid(
            encode(dataset.validation.x), dataset.validation.y, dataset.validation.weights
        )
        stopping = lightgbm.early_stopping(40, verbose=False)
        booster = lightgbm.train(settings, train, 800, [validation], callbacks=[stopping])
        description = f"{booster.num_trees()} boosted trees of up to {leaves} leaves"
        return Fit(
            lambda x: np.asarray(booster.predict(encode(x), raw_score=True, num_threads=1)),
            description,
            FastForm(encode, flatten(lightgbm_trees(booster))),
        )

    return best_of(map(grow, (6, 24)), dataset)
