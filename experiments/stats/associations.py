"""Measure the association between each pair of features, numeric or categorical."""

from itertools import product

import numpy as np
import pandas as pd

from auditfolio.experiments.data.bins import Bins
from auditfolio.experiments.data.column import Column


def associations(features: tuple[Column, ...], x: np.ndarray) -> np.ndarray:
    """Return the first canonical correlation of each pair of features, with zeros on the diagonal.

    `x` has shape (rows, features), and the result (features, features). For two numeric features this is the
    absolute Spearman correlation. A constant feature gets zeros. Only a category's commonest levels count,
    and a missing number takes the middle rank.
    """
    bases = [_basis(column, x[:, index]) for index, column in enumerate(features)]
    widths = np.array([basis.shape[1] for basis in bases])
    starts = np.cumsum(widths) - widths
    joined = np.hstack(bases)
    inner_products = joined.T @ joined
    correlations = np.zeros((len(bases), len(bases)))
    # Features with equally many directions are taken together.
    for one, other in product(np.unique(widths[widths > 0]), repeat=2):
        rows, columns = (starts[widths == width, None] + np.arange(width) for width in (one, other))
        blocks = inner_products[rows[:, None, :, None], columns[None, :, None, :]]
        correlations[np.ix_(widths == one, widths == other)] = np.linalg.norm(blocks, 2, axis=(2, 3))
    np.fill_diagonal(correlations, 0)
    return correlations.clip(0, 1)


def _basis(column: Column, values: np.ndarray) -> np.ndarray:
    """Return an orthonormal basis (rows, directions) of a feature's centred ranks or category indicators.

    Only the ten commonest categories with at least 2% of the rows count. A constant feature has no direction.
    """
    if column.is_category:
        codes = Bins.of(column, values).codes(values)
        counts = np.bincount(codes)
        largest = [
            code for code in np.argsort(-counts, kind="stable")[:10] if counts[code] >= len(values) / 50
        ]
        columns = (codes[:, None] == np.array(largest)).astype(float)
    else:
        columns = pd.Series(values).rank(pct=True).fillna(0.5).to_numpy()[:, None]
    directions, singular_values, _ = np.linalg.svd(columns - columns.mean(0), full_matrices=False)
    return directions[:, singular_values > 1e-6]
