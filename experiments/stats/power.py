"""The size that a search could have found, so that finding nothing says something."""

from typing import Any

import numpy as np
from scipy import special

from auditfolio.experiments.data.design import Design
from auditfolio.experiments.stats import intervals
from auditfolio.experiments.stats.univariate import MIN_OF_EACH
from auditfolio.findings import Finding

POWER = 0.8
# In the steps that pages show, so that rounding never claims a smaller size.
_AUCS = np.arange(51, 100) / 100


def least_found(sizes: np.ndarray, chances: np.ndarray) -> float | None:
    """The first of the rising `sizes` that is found with the chance POWER, if any is."""
    enough = sizes[chances >= POWER]
    return float(enough[0]) if len(enough) else None


def detectable(metric: str, size: float | None, large: float, **fields: Any) -> Finding:
    """A search that could miss something `large` is inconclusive."""
    verdict = "inconclusive" if size is None or size > large else None
    return Finding(metric=metric, value=size, verdict=verdict, **fields)


def detectable_auc(
    y: np.ndarray, design: Design, surely_over: float, at_least: float = 0.5, errors: float = 0
) -> float | None:
    """The least true AUC of a normal column for `y` that a search finds with the chance POWER.

    The search asks for an interval above `surely_over`, and an estimate of `at_least` that is also `errors`
    standard errors above one half. One person's rows are taken to be wholly alike.
    """
    if min(y.sum(), (~y).sum()) < MIN_OF_EACH:
        return None
    one, other = design[y].effective_rows, design[~y].effective_rows
    # Hanley and McNeil's variance. `both` is the chance that a row outranks two of the other kind.
    both = _AUCS - 2 * special.owens_t(special.ndtri(_AUCS), 3**-0.5)
    error = np.sqrt((_AUCS * (1 - _AUCS) + (one + other - 2) * (both - _AUCS**2)) / (one * other))
    on_logit = error / (_AUCS * (1 - _AUCS))
    sure = special.expit(special.logit(surely_over) + special.ndtri(1 - intervals.ALPHA / 2) * on_logit)
    needed = np.maximum(sure, np.maximum(at_least, 0.5 + errors * error))
    return least_found(_AUCS, special.ndtr((_AUCS - needed) / error))
