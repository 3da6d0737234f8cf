"""Direct evidence that a model was fitted on given rows, from what it stores about them.

New rows fall into a tree's small leaves, or use a vocabulary's rare words, in counts that follow a mixture of
Poisson distributions. Training rows do not: a leaf that was grown for one row gets exactly that row.
"""

from typing import Any

import numpy as np
from scipy.stats import chi2

from auditfolio.experiments.adapters.base import Adapter
from auditfolio.experiments.adapters.memorised import NEIGHBOURS, memorised
from auditfolio.experiments.stats.intervals import clopper_pearson
from auditfolio.experiments.user_code import USER_FAULTS

# The level of each of three intervals. All are taken at their worst end, so the test is far stricter.
ALPHA = 0.02
MAX_PEAK = 10
# New rows have a Pearson dispersion of about 1 or more. The training rows plus a fifth more have about 0.2.
MAX_DISPERSION = 0.8
# The level is strict because the counts may not be independent.
DISPERSION_ALPHA = 1e-4
# A distance is zero if it is under this share of the usual distance to a third neighbour.
ZERO_DISTANCE = 1e-4


def is_underdispersed(counts: np.ndarray) -> bool:
    """Whether the counts peak more sharply than any mixture of Poisson distributions can.

    Every such mixture has k P(k)² ≤ (k + 1) P(k - 1) P(k + 1), by the Cauchy-Schwarz inequality. Only a
    significant peak at 1 to MAX_PEAK counts, and no counts give False.
    """
    if len(counts) == 0:
        return False
    shares = np.bincount(counts, minlength=MAX_PEAK + 2)[: MAX_PEAK + 2] / len(counts)
    low, high = np.transpose([clopper_pearson(share, len(counts), ALPHA) for share in shares])
    return any(k * low[k] ** 2 > (k + 1) * high[k - 1] * high[k + 1] for k in range(1, MAX_PEAK + 1))


def fits_too_well(pearson_terms: np.ndarray, fitted_parameters: int) -> bool:
    """Whether counts lie closer to their expected values than sampling noise allows.

    This is the lower tail of Pearson's chi-squared test. Each term is a squared residual over its variance.
    Their sum must be significantly low, and also under MAX_DISPERSION times the degrees of freedom. It is
    False if there are no more terms than `fitted_parameters`.
    """
    freedom = len(pearson_terms) - fitted_parameters
    statistic = pearson_terms.sum()
    return bool(statistic < MAX_DISPERSION * freedom and chi2.cdf(statistic, freedom) < DISPERSION_ALPHA)


def stores_rows(adapter: Adapter, inputs: Any) -> bool:
    """Whether a model of trees or of nearest neighbours was fitted on these rows. False for other models.

    `inputs` are the rows in the form that the model takes. It is also False if inspecting the model raises an
    error.
    """
    try:
        stored = adapter.run(memorised, inputs)
    except USER_FAULTS:
        # A subclass or a step may not behave as the library's own do. Other evidence then decides.
        return False
    if stored.distances is not None:
        return is_underdispersed(_count_stored_copies(stored.distances))
    if stored.leaf_sizes is None or stored.leaf_counts is None:
        return False
    return _fill_leaves_as_in_training(stored.leaf_sizes, stored.leaf_counts)


def _fill_leaves_as_in_training(sizes: np.ndarray, counts: np.ndarray) -> bool:
    """Whether the audited rows' `counts` per leaf match the training `sizes` too well for a new sample.

    They do if the counts are underdispersed among the leaves of the commonest size, or if they are too nearly
    proportional to `sizes` by `fits_too_well`.
    """
    distinct_sizes, leaf_counts = np.unique(sizes, return_counts=True)
    if is_underdispersed(counts[sizes == distinct_sizes[leaf_counts.argmax()]]):
        return True
    expected = sizes * counts.sum() / sizes.sum()
    is_usable = expected >= 1
    return fits_too_well((counts - expected)[is_usable] ** 2 / expected[is_usable], fitted_parameters=1)


def _count_stored_copies(distances: np.ndarray) -> np.ndarray:
    """Return, for each row, the number of its nearest training rows that are at distance zero.

    `distances` has shape (rows, NEIGHBOURS), nearest first. Zero means at most ZERO_DISTANCE times the median
    of the last column. If all NEIGHBOURS are at zero, the count is MAX_PEAK + 2 instead, which
    `is_underdispersed` ignores.
    """
    counts = (distances <= ZERO_DISTANCE * np.median(distances[:, -1])).sum(1)
    # Three stands for any higher count too, so it must not be taken for a peak.
    return np.where(counts == NEIGHBOURS, MAX_PEAK + 2, counts)
