"""Ridge logistic regression."""

import numpy as np
from sklearn.linear_model import LogisticRegression


def logistic(
    x: np.ndarray, y: np.ndarray, penalty: float, solver: str = "lbfgs", weights: np.ndarray | None = None
) -> LogisticRegression:
    """The penalty is set through the rows' weights, as its parameter's name varies with the version."""
    return LogisticRegression(solver=solver).fit(
        x, y, sample_weight=(np.ones(len(y)) if weights is None else weights) / penalty
    )
