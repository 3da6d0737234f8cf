"""How closely each two features go together."""

from itertools import product

import numpy as np
import pandas as pd

from auditfolio.experiments.data.bins import Bins
from auditfolio.experiments.data.column import Column


def associations(features: tuple[Column, ...], x: np.ndarray) -> np.ndarray:
    """Canonical correlation of each pair of features: for two numbers, the size of Spearman's."""
    bases = [_basis(column, x[:, index]) for index, column in enumerate(features)]
    widths = np.array([basis.shape[1] for basis in bases])
    starts, joined = np.cumsum(widths) - widths, np.hstack(bases)
    overlaps, strengths = joined.T @ joined, np.zeros((len(bases), len(bases)))
    # Features with equally many directions are taken together.
    for one, other in product(np.unique(widths[widths > 0]), repeat=2):
        rows, columns = (starts[widths == width, None] + np.arange(width) for width in (one, other))
        blocks = overlaps[rows[:, None, :, None], columns[None, :, None, :]]
        strengths[np.ix_(widths == one, widths == other)] = np.linalg.norm(blocks, 2, axis=(2, 3))
    np.fill_diagonal(strengths, 0)
    return strengths.clip(0, 1)


def _basis(column: Column, values: np.ndarray) -> np.ndarray:
    if column.is_category:
        codes = Bins.of(column, values).codes(values)
        counts = np.bincount(codes)
        largest = [
            code for code in np.argsort(-counts, kind="stable")[:10] if counts[code] >= len(values) / 50
        ]
        columns = (codes[:, None] == np.array(largest)).astype(float)
    else:
        columns = pd.Series(values).rank(pct=True).fillna(0.5).to_numpy()[:, None]
    directions, sizes, _ = np.linalg.svd(columns - columns.mean(0), full_matrices=False)
    return directions[:, sizes > 1e-6]
