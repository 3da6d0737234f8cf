"""Representative values of a column, such as a grid or a median, that may be published."""

import math

import numpy as np

from auditfolio.experiments.data.column import Column
from auditfolio.experiments.data.design import Design
from auditfolio.privacy_limits import MIN_PEOPLE


def grid(column: Column, values: np.ndarray, size: int, design: Design | None = None) -> np.ndarray:
    """Return a sorted, publishable grid of about `size` values at most.

    It holds a category's commonest levels, or all distinct numbers if they are few, or else quantiles from 2%
    to 98%, which `design` weights. A single number gets the ends of the published range beside it. Without
    such a range there are no numbers. NaN is appended if at least MIN_PEOPLE rows are missing. Levels are
    given as their codes, and only those in `column.common` are used.
    """
    known = values[~np.isnan(values)]
    if column.is_category:
        points = np.sort(np.array(column.common[:size], float))
    elif np.isnan(column.low) or not len(known):
        points = np.array([])
    else:
        points = np.unique(column.publishable(known))
        if len(points) > size:
            shares = np.linspace(0.02, 0.98, size)
            if design is None or design.weights is None:
                points = np.quantile(known, shares, method="nearest")
            else:
                points = design[~np.isnan(values)].quantile(known, shares)
            points = np.unique(column.publishable(points))
        if len(points) == 1:
            # Nearly all rows share one value, and the model may treat the few others very differently.
            points = np.unique([column.low, points[0], column.high])
    return np.append(points, np.nan) if len(values) - len(known) >= MIN_PEOPLE else points


def typical(column: Column, values: np.ndarray) -> float:
    """Return the publishable median, or a category's mode among its common levels (all, if none is).

    It is NaN if half or more of the values are missing. Where values repeat a lot, the lower median is taken,
    so that the result is a value that occurs. A mode is given as its level's code.
    """
    known = values[~np.isnan(values)]
    if len(known) <= len(values) / 2:
        return np.nan
    if not column.is_category:
        known.sort()
        few_values = 1 + np.count_nonzero(known[1:] != known[:-1]) <= len(known) / 3
        lower = known[(len(known) - 1) // 2]
        upper = known[len(known) // 2]
        # Between 1 and 1.5 bathrooms there is no 1.25.
        return float(column.publishable(lower if few_values else upper - (upper - lower) / 2))
    counts = np.bincount(known.astype(int), minlength=len(column.levels))
    return float(max(column.common or range(len(counts)), key=lambda code: counts[code]))


def round_step(span: float, whole: bool) -> float:
    """Return a step of 1, 2 or 5 times a power of ten that divides `span` into about 20 to 50.

    It is at least 1 if `whole`. A span of 0 gives 1.
    """
    if not span:
        return 1
    power = 10.0 ** math.floor(math.log10(span / 20))
    step = max(size * power for size in (1, 2, 5) if size * power <= span / 20 * (1 + 1e-9))
    return max(1, step) if whole else step
