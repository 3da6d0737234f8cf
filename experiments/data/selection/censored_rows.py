"""Weight the known outcomes of a time-to-event study, and decide which censored rows are audited."""

import numpy as np
import pandas as pd

from auditfolio.errors import UserError
from auditfolio.experiments.data.censoring import FollowUp, weights_within_groups
from auditfolio.experiments.data.parsing.cells import Cells


def estimate_censoring(
    cells: Cells, follow_up: FollowUp, weights: np.ndarray | None, kept: np.ndarray, is_held_out: np.ndarray
) -> np.ndarray:
    """Return every row's censoring weight, which is 0 if it is not kept or has no usable outcome.

    Every array has an entry for each row of the table. Censoring is estimated separately for the held-out
    rows and for the others, and within the strata and sensitive groups of each. Raises UserError if no
    held-out row has a usable outcome.
    """
    sampling = np.ones(len(kept)) if weights is None else weights
    names = dict.fromkeys([*cells.domain.strata, *cells.domain.sensitive])
    groupings = [_group_codes(cells, name, kept) for name in names]
    censoring = np.zeros(len(kept))
    for part in (kept & is_held_out, kept & ~is_held_out):
        within = [codes[part[kept]] for codes in groupings]
        censoring[part] = weights_within_groups(follow_up[part], sampling[part], within)
    if not censoring[is_held_out].any():
        raise UserError(
            "target.horizon: the held-out rows were not followed for long enough to estimate their outcomes. "
            "Choose a shorter horizon."
        )
    return censoring


def _group_codes(cells: Cells, name: str, kept: np.ndarray) -> np.ndarray:
    """Return a code for each kept row's value of the column or, if the study cuts it into bands, its band."""
    values = cells.select(kept, [name]).typed(name)
    settings = cells.domain.sensitive.get(name)
    if settings and settings.bands and pd.api.types.is_float_dtype(values):
        return np.where(values.isna(), -1, np.digitize(values, settings.bands))
    return pd.factorize(values)[0]
