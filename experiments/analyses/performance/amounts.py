"""How far the predictions of an amount lie from the real ones."""

from collections.abc import Iterator

import numpy as np

from auditfolio.experiments.analyses.performance.bands import bands
from auditfolio.experiments.context import Context
from auditfolio.experiments.privacy.withholding import set_aside, withheld
from auditfolio.experiments.stats import intervals
from auditfolio.experiments.stats.measures import MAE, R2, RMSE
from auditfolio.findings import Finding
from auditfolio.specs.analyses.performance import Constant
from auditfolio.specs.settings import Settings


def errors(context: Context[Settings]) -> list[Finding]:
    test, release = context.dataset.test, context.disclosure.everyone.by_score
    rows = release.rows if release else np.flatnonzero(test.labelled)
    y, predicted, design = test.y[rows], context.model.scores[rows], test.design[rows]
    mean = np.full(len(y), design.mean(y))
    findings = [
        measure.estimate(y, predicted, design).finding(
            measure.name, detail=Constant(constant=measure.influence(y, mean, design)[0])
        )
        for measure in (MAE, RMSE)
    ]
    r2 = R2.estimate(y, predicted, design)
    findings += [
        r2.finding("r2", verdict=None if r2.low > 0 else "suspect" if r2.high < 0 else "inconclusive"),
        intervals.mean(predicted - y, design).finding("bias"),
    ]
    return [finding.updated(**set_aside(release)) if release else withheld(finding) for finding in findings]


def by_band(context: Context[Settings]) -> Iterator[Finding]:
    test, column = context.dataset.test, context.dataset.outcome
    for rows, fields in bands(context):
        y, predicted, design = column.moderated(test.y[rows]), context.model.scores[rows], test.design[rows]
        yield intervals.mean(y, design).finding("band_outcome", **fields)
        yield intervals.mean(predicted - y, design).finding("band_bias", **fields)
        yield MAE.estimate(y, predicted, design).finding("band_mae", **fields)
