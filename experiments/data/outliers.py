"""A scale that a few extreme values cannot set, and the rows whose values dominate a mean."""

import numpy as np

from auditfolio.experiments.data.design import Design

# The distance from the 10th to the 90th percentile of a normal distribution, in standard deviations.
INTERDECILE_RANGE = 2.563
# Values are winsorized this many scales from the median, which leaves normal data as they are.
FENCE = 5
# A value is extreme beyond this many robust standard deviations from the median.
EXTREME = 20
# Extreme rows are few if there are at most so many, or at most this share of all rows.
FEW_ROWS = 9
FEW_SHARE = 0.001


def robust_deviation(values: np.ndarray, design: Design) -> float:
    """Return the weighted standard deviation after winsorizing at FENCE scales from the median.

    The scale comes from the interdecile range or, where that is 0, from the values that differ from the
    median. So the result is 0 only if all values are equal.
    """
    median = design.median(values)
    low, high = design.quantile(values, np.array([0.1, 0.9]))
    scale = (high - low) / INTERDECILE_RANGE
    if scale == 0 and (differs := values != median).any():
        # Nearly all rows share one value, as with insurance claims, so the others give the scale.
        scale = design[differs].median(np.abs(values[differs] - median))
    return float(design.variance(values.clip(median - FENCE * scale, median + FENCE * scale)) ** 0.5)


def dominant_rows(values: np.ndarray, design: Design) -> np.ndarray:
    """A mask of the extreme rows. It is all false unless they are few and hold most of the variance.

    A row is extreme beyond EXTREME robust standard deviations from the median. Few means at most FEW_ROWS, or
    at most FEW_SHARE of the rows.
    """
    distances = np.abs(values - design.median(values))
    extreme = distances > EXTREME * robust_deviation(values, design)
    squares = design.relative * distances**2
    are_few = extreme.sum() <= max(FEW_ROWS, FEW_SHARE * len(values))
    return extreme if are_few and squares[extreme].sum() > squares.sum() / 2 else np.zeros(len(values), bool)
