"""Any scikit-learn classifier or regressor as a trained model."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import logit
from sklearn.base import is_regressor
from sklearn.utils.validation import has_fit_parameter

from auditfolio.experiments.data.dataset import Dataset
from auditfolio.experiments.models.trained.encoding import SmoothEncoding
from auditfolio.experiments.models.trained.training import Fit

# Forests and neighbours give probabilities of exactly 0 and 1, whose log-odds are infinite.
SHRINKAGE = 1e-3


@dataclass(frozen=True)
class EstimatorMargin:
    """Gives an estimator's margin: its prediction, its decision function, or else its log-odds."""

    encode: SmoothEncoding
    estimator: Any

    def __call__(self, x: np.ndarray) -> np.ndarray:
        """Return a regressor's predictions, or a classifier's decision function, for a Dataset's rows.

        A classifier that has none gives the log-odds of its second class, kept finite by SHRINKAGE.
        """
        if is_regressor(self.estimator):
            return np.asarray(self.estimator.predict(self.encode(x)))
        if hasattr(self.estimator, "decision_function"):
            return np.asarray(self.estimator.decision_function(self.encode(x)))
        return logit(SHRINKAGE + (1 - 2 * SHRINKAGE) * self.estimator.predict_proba(self.encode(x))[:, 1])


def fit_estimator(estimator: Any, dataset: Dataset, description: str) -> Fit:
    """Fit `estimator`, in place, to the training rows as standardised numbers with no missing values.

    If it takes no `sample_weight`, weighted rows are resampled. The Fit has no fast form.
    """
    encode = SmoothEncoding.fit(dataset)
    rows = dataset.train
    fit_params = {}
    if rows.weights is not None and has_fit_parameter(estimator, "sample_weight"):
        fit_params["sample_weight"] = rows.weights
    elif rows.weights is not None:
        rows = rows.take(rows.design.draw(len(rows), np.random.default_rng(0)))
    return Fit(EstimatorMargin(encode, estimator.fit(encode(rows.x), rows.y, **fit_params)), description)
