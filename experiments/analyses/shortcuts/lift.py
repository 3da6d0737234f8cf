"""A leak need not be near-perfect: how much of the lift over guessing rests on one column."""

from collections.abc import Iterator

import numpy as np

from auditfolio.experiments.analyses.shortcuts.trees import can_fit, cross_fitted
from auditfolio.experiments.context import Context
from auditfolio.experiments.stats import intervals
from auditfolio.experiments.stats.univariate import halves
from auditfolio.findings import Finding
from auditfolio.specs.analyses.shortcuts import Lift
from auditfolio.specs.settings import WithEffort

MAX_ROWS = 15_000
# Each column that is tried costs two more fits.
TRIED = 2
# The top feature of a wide, honest table seldom carries more. Call duration in UCI's bank marketing has 34%.
DOMINANT = 0.2
# Below this AUC there is too little lift to share out.
SOME_LIFT = 0.55


def lift_shares(context: Context[WithEffort]) -> Iterator[Finding]:
    """For the columns that boosted trees gain most from, the share of AUC − 0.5 lost on refitting without."""
    rng = context.rng()
    rows = context.dataset.sample_of_all(MAX_ROWS, rng)
    half = halves(rows.design.people, rng)
    columns = {
        index: column
        for index, column in enumerate(context.dataset.features)
        if context.inputs.may_include(column.name)
    }
    if len(columns) < 2 or not can_fit(rows.y, half):
        return
    whole = cross_fitted(rows.x, columns, rows.y, half)
    if intervals.auc(rows.y, whole.scores, rows.design).low <= SOME_LIFT:
        return
    auc, influence = intervals.auc_influence(rows.y, whole.scores, rows.design)
    for index in sorted(columns, key=lambda index: -whole.gains[index])[:TRIED]:
        rest = {place: column for place, column in columns.items() if place != index}
        without, its_influence = intervals.auc_influence(
            rows.y, cross_fitted(rows.x, rest, rows.y, half).scores, rows.design
        )
        kept = (without - 0.5) / (auc - 0.5)
        share = intervals.from_influence(
            1 - kept, (kept * influence - its_influence) / (auc - 0.5), rows.design
        )
        value, low, high = np.clip([share.value, share.low, share.high], 0, 1)
        yield intervals.Estimate(value, low, high, share.n).finding(
            "lift_share",
            feature=columns[index].name,
            verdict="dominant" if share.low > DOMINANT else None,
            detail=Lift(auc_with=auc, auc_without=without),
        )
