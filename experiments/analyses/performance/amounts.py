"""How far the predictions of an amount lie from the real ones."""

from collections.abc import Iterator

import numpy as np

from auditfolio.experiments.analyses.performance.bands import bands
from auditfolio.experiments.context import Context
from auditfolio.experiments.data.outliers import dominant_rows
from auditfolio.experiments.privacy.withholding import set_aside, withheld
from auditfolio.experiments.stats import intervals
from auditfolio.experiments.stats.intervals import Estimate
from auditfolio.experiments.stats.measures import MAE, R2, RMSE
from auditfolio.findings import Finding
from auditfolio.specs.analyses.performance import GROSS_BIAS, Constant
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
    r2_finding = r2.finding("r2", verdict=_against_the_mean(r2))
    bias = intervals.mean(predicted - y, design)
    findings += [r2_finding, bias.finding("bias", verdict=_bias_verdict(bias, context.dataset.spread))]
    typical = ~(dominant_rows(y, design) | dominant_rows(predicted - y, design))
    if not typical.all():
        rest = R2.estimate(y[typical], predicted[typical], design[typical])
        # Rounded, since its difference from the R² of all rows would tell the extreme rows' errors.
        value, low, high = (context.privacy.rounded(end, 2) for end in (rest.value, rest.low, rest.high))
        verdict = _against_the_mean(rest)
        findings.append(Estimate(value, low, high, rest.n).finding("r2_without_outliers", verdict=verdict))
        if verdict:
            r2_finding.rules_out_gross_fault = False
    return [finding.updated(**set_aside(release)) if release else withheld(finding) for finding in findings]


def _bias_verdict(bias: Estimate, spread: float | None) -> str | None:
    assert spread
    limit = GROSS_BIAS * spread
    is_surely_large = bias.low > limit / 2 or bias.high < -limit / 2
    return "suspect" if abs(bias.value) >= limit and is_surely_large else None


def _against_the_mean(r2: Estimate) -> str | None:
    if r2.high < 0:
        return "suspect"
    return None if r2.low > 0 else "inconclusive"


def by_band(context: Context[Settings]) -> Iterator[Finding]:
    test, column = context.dataset.test, context.dataset.outcome
    for rows, fields in bands(context):
        y, predicted, design = (
            column.moderated(test.y[rows], context.privacy),
            context.model.scores[rows],
            test.design[rows],
        )
        yield intervals.mean(y, design).finding("band_outcome", **fields)
        yield intervals.mean(predicted - y, design).finding("band_bias", **fields)
        yield MAE.estimate(y, predicted, design).finding("band_mae", **fields)
