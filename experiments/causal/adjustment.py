"""Build the design matrix of the covariates that a causal estimate adjusts for."""

import numpy as np

from auditfolio.experiments.data.dataset import Dataset

MIN_ROWS_PER_LEVEL = 5
ROWS_PER_SPLINE = 100


def adjustment_matrix(dataset: Dataset, names: list[str], rows: np.ndarray) -> np.ndarray:
    """Return the columns `names` at the held-out indices `rows`, as a matrix (rows, terms) with no intercept.

    Categories and numbers with few distinct values become indicators, apart from a reference level. Rare
    levels, and any beyond the 100 commonest, get none. Other numbers are standardised, and become linear
    splines with knots at their quartiles if there are enough rows. A missing number gets the median and an
    indicator.
    """
    use_splines = len(rows) >= ROWS_PER_SPLINE * len(names)
    parts = [np.empty((len(rows), 0))]
    for name in names:
        values = dataset.values(name)[rows]
        distinct, codes, counts = np.unique(values, return_inverse=True, return_counts=True)
        if dataset.column(name).is_category or len(distinct) <= (6 if use_splines else 2):
            levels = np.argsort(-counts, kind="stable")[:100]
            levels = levels[counts[levels] >= MIN_ROWS_PER_LEVEL]
            if len(levels) == len(distinct):
                # The commonest level is the reference, unless levels that were left out serve as one.
                levels = levels[1:]
            parts.append(codes[:, None] == levels)
            continue
        missing = np.isnan(values)
        filled = np.where(missing, np.nanmedian(values), values)
        knots = np.unique(np.quantile(filled, [0.25, 0.5, 0.75])) if use_splines else np.array([])
        for term in (filled, *(np.minimum(filled, knot) for knot in knots)):
            if np.ptp(term) > 0:
                parts.append(((term - term.mean()) / term.std())[:, None])
        if missing.any():
            parts.append(missing[:, None])
    return np.hstack(parts)
