"""Target leakage in regression: one column tracks the target, or it is a linear combination of a few."""

import numpy as np
from scipy import special

from auditfolio.experiments.data.design import Design
from auditfolio.experiments.stats import intervals
from auditfolio.experiments.stats.intervals import Estimate
from auditfolio.experiments.stats.measures import R2
from auditfolio.experiments.stats.power import minimum_detectable
from auditfolio.experiments.stats.univariate import learnt_scores
from auditfolio.experiments.stats.verdicts import MIN_ROWS

# A rank correlation, and the lower end of its interval, from which a column is suspect. Honest ones come
# near: a diamond's weight has 0.96 with its price.
GIVEAWAY = 0.975, 0.96
# The same for the order of the rows. It is higher than honest growth over time commonly gives.
SORTED = 0.9, 0.85
# A search that could miss even a column with this correlation is inconclusive.
LARGE = 0.99
# A sum explains this share of the variance, which leaves room only for rounding, with so few columns.
MIN_R_SQUARED = 0.999
MAX_PARTS = 6
# Keeps columns that repeat each other from making the fit singular.
RIDGE = 1e-8
_CORRELATIONS = np.arange(90, 100) / 100
_CRITICAL_Z = special.ndtri(1 - intervals.ALPHA / 2)


def ranks(values: np.ndarray, design: Design) -> np.ndarray:
    """Return weighted mid-ranks from 0 to 1: the share of weight below each value, plus half that at it."""
    levels = np.unique(values, return_inverse=True)[1]
    weights = np.bincount(levels, design.relative)
    return np.asarray((np.cumsum(weights) - weights / 2)[levels] / len(values))


def correlation_influence(y: np.ndarray, scores: np.ndarray, design: Design) -> tuple[float, np.ndarray]:
    """Return Spearman's correlation, and each row's influence on it with the ranks held fixed.

    The correlation is weighted, and is 0 if either array is constant.
    """
    centred = (ranks(values, design) - 0.5 for values in (y, scores))
    one, other = (values / (design.variance(values) ** 0.5 or 1) for values in centred)
    value = float(np.clip(design.mean(one * other), -1, 1))
    return value, one * other - value * (one**2 + other**2) / 2


def correlation(y: np.ndarray, scores: np.ndarray, design: Design) -> Estimate:
    """Return Spearman's correlation, with an interval from Fisher's z-transformation.

    It is weighted, and is 0 if either array is constant.
    """
    value = correlation_influence(y, scores, design)[0]
    centre = np.arctanh(np.clip(value, -1 + 1e-9, 1 - 1e-9))
    margin = _CRITICAL_Z * _standard_error(value, design)
    low, high = np.tanh([centre - margin, centre + margin])
    return Estimate(value, min(value, low), max(value, high), len(y))


def _standard_error(value: float | np.ndarray, design: Design) -> np.ndarray:
    """Return Bonett and Wright's standard error of a Spearman correlation, on Fisher's z scale.

    One person's rows are taken to be perfectly correlated.
    """
    return np.sqrt((1 + value**2 / 2) / max(design.effective_rows - 3, 1))


def correlation_alone(
    values: np.ndarray, is_category: bool, y: np.ndarray, design: Design, half: np.ndarray
) -> Estimate | None:
    """Return one column's rank correlation with `y`, or None if there are too few rows.

    It is that of cross-fitted predictions or, for a number, of its non-missing values in either direction,
    whichever has the highest lower bound.
    """
    if len(y) < MIN_ROWS:
        return None
    learnt = correlation(y, learnt_scores(values, is_category, ranks(y, design), design, half, 0), design)
    known = ~np.isnan(values)
    if is_category or known.sum() < MIN_ROWS:
        return learnt
    ordered = (correlation(y[known], sign * values[known], design[known]) for sign in (1, -1))
    return max(learnt, *ordered, key=lambda estimate: estimate.low)


def detectable_correlation(design: Design) -> float | None:
    """Return the smallest rank correlation that would reliably be flagged, or None if none would."""
    error = _standard_error(_CORRELATIONS, design)
    needed = np.maximum(np.arctanh(GIVEAWAY[0]), np.arctanh(GIVEAWAY[1]) + _CRITICAL_Z * error)
    return minimum_detectable(_CORRELATIONS, special.ndtr((np.arctanh(_CORRELATIONS) - needed) / error))


def exact_sum(
    x: np.ndarray, y: np.ndarray, design: Design, half: np.ndarray
) -> tuple[list[int], Estimate] | None:
    """Return the indices of 2 to MAX_PARTS columns of which `y` is a linear combination, and its R²; or None.

    The R² must reach MIN_R_SQUARED on the half that did not choose them, and each half needs MIN_ROWS rows. A
    missing value counts as zero. It uses backward elimination, since columns may predict only together, as a
    stay's two dates do its length.
    """
    if min(half.sum(), (~half).sum()) < MIN_ROWS:
        return None
    table = np.column_stack([np.nan_to_num(x), y])
    deviations = table[half].std(0)
    table = (table - design[half].mean(table[half].T)) / np.where(deviations, deviations, 1)
    moments = (table[half].T * design[half].relative) @ table[half] / half.sum()
    inverse = np.linalg.inv(moments[:-1, :-1] + RIDGE * np.eye(x.shape[1]))
    with_y = moments[:-1, -1]
    parts = np.arange(x.shape[1])
    while len(parts) > 1:
        slopes = inverse @ with_y[parts]
        costs = slopes**2 / np.diag(inverse)
        if slopes @ with_y[parts] - costs.min() < MIN_R_SQUARED * moments[-1, -1]:
            break
        weakest = costs.argmin()
        kept = np.arange(len(parts)) != costs.argmin()
        # Update the inverse for the dropped column, to avoid a refit.
        inverse = (inverse - np.outer(inverse[weakest], inverse[weakest]) / inverse[weakest, weakest])[kept][
            :, kept
        ]
        parts = parts[kept]
    if not 1 < len(parts) <= MAX_PARTS:
        return None
    fitted = table[~half][:, parts] @ np.linalg.lstsq(moments[np.ix_(parts, parts)], with_y[parts])[0]
    explained = intervals.from_influence(
        *R2.influence(table[~half, -1], fitted, design[~half]), design[~half]
    )
    return (parts.tolist(), explained.clipped(0, 1)) if explained.value >= MIN_R_SQUARED else None
