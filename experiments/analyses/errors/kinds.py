"""The kinds of error: which rows can have one, and how large it is."""

import numpy as np

from auditfolio.experiments.data.dataset import Rows
from auditfolio.specs.analyses.errors import OF_AMOUNTS, Kind


def can_err(kind: Kind, rows: Rows) -> np.ndarray:
    """Marks the rows whose outcome is known, and allows this error."""
    if kind in OF_AMOUNTS:
        return rows.labelled
    return rows.labelled & (rows.y if kind == "false_negative" else ~rows.y)


def error_sizes(kind: Kind, answers: np.ndarray, y: np.ndarray) -> np.ndarray:
    """How far each decision or prediction is off in this kind's direction, and else 0. A decision is 1
    off."""
    excess = answers.astype(float) - y
    return np.maximum(excess if kind in ("false_positive", "over_prediction") else -excess, 0)
