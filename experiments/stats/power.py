"""Minimum detectable effects, which say how much a search that found nothing could have missed."""

from typing import Any

import numpy as np
from scipy import special

from auditfolio.experiments.data.design import Design
from auditfolio.experiments.stats import intervals
from auditfolio.experiments.stats.univariate import MIN_OF_EACH
from auditfolio.findings import Finding
from auditfolio.verdicts import VerdictName

POWER = 0.8
# In the steps that pages show, so that rounding never claims a smaller size.
_AUCS = np.arange(51, 100) / 100


def minimum_detectable(sizes: np.ndarray, powers: np.ndarray) -> float | None:
    """Return the first of the ascending `sizes` whose entry in `powers` is at least POWER, or None."""
    enough = sizes[powers >= POWER]
    return float(enough[0]) if len(enough) else None


def detectable(metric: str, size: float | None, large: float, **fields: Any) -> Finding:
    """Return a finding of a minimum detectable effect, inconclusive if that is None or above `large`."""
    verdict: VerdictName | None = "inconclusive" if size is None or size > large else None
    return Finding(metric=metric, value=size, verdict=verdict, **fields)


def detectable_auc(
    y: np.ndarray, design: Design, surely_over: float, at_least: float = 0.5, errors: float = 0
) -> float | None:
    """Return the smallest true AUC that a search detects with probability POWER, under a binormal model.

    The search requires an interval above `surely_over`, and an estimate of `at_least` that is also `errors`
    standard errors above one half. One person's rows count as perfectly correlated. None means that an
    outcome has too few rows, or that no AUC up to 0.99 would do. `y` is a boolean mask.
    """
    if min(y.sum(), (~y).sum()) < MIN_OF_EACH:
        return None
    n_positive = design[y].effective_rows
    n_negative = design[~y].effective_rows
    # Hanley and McNeil's variance. `both` is the probability that a row outranks two of the other class.
    both = _AUCS - 2 * special.owens_t(special.ndtri(_AUCS), 3**-0.5)
    error = np.sqrt(
        (_AUCS * (1 - _AUCS) + (n_positive + n_negative - 2) * (both - _AUCS**2)) / (n_positive * n_negative)
    )
    logit_error = error / (_AUCS * (1 - _AUCS))
    significant = special.expit(
        special.logit(surely_over) + special.ndtri(1 - intervals.ALPHA / 2) * logit_error
    )
    needed = np.maximum(significant, np.maximum(at_least, 0.5 + errors * error))
    return minimum_detectable(_AUCS, special.ndtr((_AUCS - needed) / error))
