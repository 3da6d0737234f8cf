"""The lead that a model has over cross-validation on synthetic rows, which it cannot have seen.

Their outcomes follow the model's scores as closely as the real outcomes do. An honest model whose function is
hard to learn leads as far there as on the real rows. A model that memorised the real rows leads by less.
"""

from dataclasses import replace

import numpy as np

from auditfolio.errors import UserError
from auditfolio.experiments.analyses.performance.overfitting import cross_validation
from auditfolio.experiments.analyses.performance.overfitting.comparison import MIN_OF_EACH
from auditfolio.experiments.data.dataset import Dataset
from auditfolio.experiments.models.model import Model

# The control is repeated until it has used about this many rows, within these limits.
TOTAL_ROWS = 8000
MIN_REPEATS = 3
MAX_REPEATS = 8
# An outcome is copied from a real row whose score is within this many ranks.
NEAREST_RANKS = 3
# With few distinct inputs, most synthetic rows are copies of real ones, and are no control.
MAX_COPIED_SHARE = 0.5


def leads(dataset: Dataset, model: Model, rows: np.ndarray, rng: np.random.Generator) -> list[float]:
    """Return the model's lead in AUC over cross-validation in each of several sets of synthetic rows.

    The list is empty if in any set most rows are copies of real ones, the model refuses a row, or an outcome
    is too rare.
    """
    real = dataset.test.take(rows)
    columns = [dataset.feature_names.index(name) for name in model.inputs]
    every_row = np.arange(len(rows))
    control_leads = []
    for _ in range(np.clip(TOTAL_ROWS // len(rows), MIN_REPEATS, MAX_REPEATS)):
        x = mix_rows(real.x, columns, rng)
        if _copied_share(x[:, columns], real.x[:, columns]) > MAX_COPIED_SHARE:
            return []
        try:
            scores = model.predict(x)
        except UserError:
            # A model may refuse a combination of values that no real row has.
            return []
        y = real.y[match_by_score(scores, model.scores[rows], rng)]
        synthetic = replace(dataset, test=replace(real, x=x, y=y))
        is_positive = cross_validation.binary_outcome(synthetic, every_row)
        if min(is_positive.sum(), (~is_positive).sum()) < MIN_OF_EACH / 2:
            return []
        control_leads.append(
            cross_validation.compare(synthetic, model.inputs, every_row, scores, rng).lead.value
        )
    return control_leads


def mix_rows(x: np.ndarray, columns: list[int], rng: np.random.Generator) -> np.ndarray:
    """A copy of `x` in which each row takes a random half of `columns` from one other row.

    The half is rounded down, so a single column is never changed. The donors are a permutation of the rows,
    so a row can be its own.
    """
    half = np.arange(len(columns)) < len(columns) // 2
    is_replaced = np.zeros(x.shape, bool)
    is_replaced[:, columns] = rng.permuted(np.tile(half, (len(x), 1)), axis=1)
    return np.where(is_replaced, x[rng.permutation(len(x))], x)


def match_by_score(scores: np.ndarray, real_scores: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """For each score, the index of a random real row with about the same score.

    Copying that row's outcome calibrates the scores on any scale, for classification and regression alike.
    """
    shuffled = rng.permutation(len(real_scores))
    order = shuffled[np.argsort(real_scores[shuffled], kind="stable")]
    lowest = np.searchsorted(real_scores[order], scores, "left") - NEAREST_RANKS
    highest = np.searchsorted(real_scores[order], scores, "right") + NEAREST_RANKS
    return order[rng.integers(lowest.clip(min=0), highest.clip(max=len(order)))]


def _copied_share(synthetic: np.ndarray, real: np.ndarray) -> float:
    """Return the share of the synthetic rows that are identical to a real row."""
    known = {row.tobytes() for row in real}
    return float(np.mean([row.tobytes() in known for row in synthetic]))
