"""The kinds of error: which rows can have one, and how large it is."""

import numpy as np

from auditfolio.experiments.data.dataset import Rows
from auditfolio.specs.analyses.errors import REGRESSION_KINDS, Kind


def can_err(kind: Kind, rows: Rows) -> np.ndarray:
    """Return a mask of the labelled rows that can have this error, such as positives for false negatives.

    In a regression, every labelled row can. In classification, `rows.y` must be boolean.
    """
    if kind in REGRESSION_KINDS:
        return rows.labelled
    return rows.labelled & (rows.y if kind == "false_negative" else ~rows.y)


def error_sizes(kind: Kind, predictions: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Return the size of each prediction's error in this kind's direction, and otherwise 0.

    A wrong decision has size 1.
    """
    excess = predictions.astype(float) - y
    return np.maximum(excess if kind in ("false_positive", "over_prediction") else -excess, 0)
