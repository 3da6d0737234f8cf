"""Ridge logistic regression."""

import numpy as np
from sklearn.linear_model import LogisticRegression


def logistic(
    x: np.ndarray, y: np.ndarray, penalty: float, solver: str = "lbfgs", weights: np.ndarray | None = None
) -> LogisticRegression:
    """Fit a logistic regression with an L2 `penalty`, which is scikit-learn's 1 / C.

    The penalty is applied by scaling the sample weights, since its parameter varies with the version.
    """
    if weights is None:
        weights = np.ones(len(y))
    return LogisticRegression(solver=solver).fit(x, y, sample_weight=weights / penalty)
