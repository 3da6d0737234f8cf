"""Weight the known outcomes of a time-to-event study."""

from dataclasses import replace

import numpy as np
import pandas as pd

from auditfolio.errors import UserError
from auditfolio.experiments.data.censoring import FollowUp, needs_own_weights, weights_within_groups
from auditfolio.experiments.data.parsing.cells import Cells


def estimate_censoring(
    cells: Cells, follow_up: FollowUp, weights: np.ndarray | None, kept: np.ndarray, is_held_out: np.ndarray
) -> tuple[np.ndarray, FollowUp]:
    """Return every row's censoring weight, and the follow-up with the held-out rows' `differs_by`.

    Every array has an entry for each row of the table. A weight is 0 if the row is not kept or has no known
    outcome. Censoring is estimated separately for the held-out rows and for the others, and within the strata
    and sensitive groups that need it. Raises UserError if either part's follow-up is too short.
    """
    sampling = np.ones(len(kept)) if weights is None else weights
    names = dict.fromkeys([*cells.domain.strata, *cells.domain.sensitive])
    groupings = {name: _group_codes(cells, name, kept) for name in names}
    censoring = np.zeros(len(kept))
    differs_by = {}
    for which, part in (("held-out", kept & is_held_out), ("training", kept & ~is_held_out)):
        if not part.any():
            continue
        own = follow_up[part]
        needed = {name: codes for name, codes in groupings.items() if needs_own_weights(own, codes[part])}
        censoring[part] = weights_within_groups(own, sampling[part], [each[part] for each in needed.values()])
        if not censoring[part].any():
            raise UserError(
                f"target.horizon: the {which} rows were not followed for long enough to estimate their "
                "outcomes. Choose a shorter horizon."
            )
        if which == "held-out":
            differs_by = needed
    return censoring, replace(follow_up, differs_by=differs_by)


def _group_codes(cells: Cells, name: str, kept: np.ndarray) -> np.ndarray:
    """Return a code for each row's value of the column or, if the study cuts it into bands, its band.

    It is -1 for a missing value, and in rows that are not kept.
    """
    values = cells.select(kept, [name]).typed(name)
    settings = cells.domain.sensitive.get(name)
    codes = np.full(len(kept), -1)
    if settings and settings.bands and pd.api.types.is_float_dtype(values):
        codes[kept] = np.where(values.isna(), -1, np.digitize(values, settings.bands))
    else:
        codes[kept] = pd.factorize(values)[0]
    return codes
