"""Regression metrics: MAE, RMSE, R² and bias, overall and by band of predictions."""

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
from auditfolio.verdicts import VerdictName


def errors(context: Context[Settings]) -> list[Finding]:
    """Return the MAE, RMSE, R² and bias. If a few outliers dominate, R² is also given without them.

    An R² has a verdict unless it is significantly positive, and a gross bias is `suspect`. If the R² without
    outliers has a verdict, the plain R² gets `rules_out_gross_fault=False`. All the findings are withheld if
    figures by score may not be published.
    """
    test = context.dataset.test
    release = context.disclosure.everyone.by_score
    rows = release.rows if release else np.flatnonzero(test.labelled)
    y = test.y[rows]
    predicted = context.model.scores[rows]
    design = test.design[rows]
    mean_baseline = np.full(len(y), design.mean(y))
    findings = [
        measure.estimate(y, predicted, design).finding(
            measure.name, detail=Constant(constant=measure.influence(y, mean_baseline, design)[0])
        )
        for measure in (MAE, RMSE)
    ]
    r2 = R2.estimate(y, predicted, design)
    r2_finding = r2.finding("r2", verdict=_against_the_mean(r2))
    bias = intervals.mean(predicted - y, design)
    findings += [r2_finding, bias.finding("bias", verdict=_bias_verdict(bias, context.dataset.spread))]
    typical = ~(dominant_rows(y, design) | dominant_rows(predicted - y, design))
    if not typical.all():
        typical_r2 = R2.estimate(y[typical], predicted[typical], design[typical])
        # Rounded, since its difference from the R² of all rows would reveal the extreme rows' errors.
        value, low, high = (
            context.privacy.rounded(end, 2) for end in (typical_r2.value, typical_r2.low, typical_r2.high)
        )
        verdict = _against_the_mean(typical_r2)
        findings.append(
            Estimate(value, low, high, typical_r2.n).finding("r2_without_outliers", verdict=verdict)
        )
        if verdict:
            r2_finding.rules_out_gross_fault = False
    return [finding.updated(**set_aside(release)) if release else withheld(finding) for finding in findings]


def _bias_verdict(bias: Estimate, spread: float | None) -> VerdictName | None:
    """Return `suspect` if the bias is gross and significantly over half that limit, and otherwise None.

    Gross is at least GROSS_BIAS times `spread`, in either direction. `spread` is the target's robust standard
    deviation, and must not be None or 0.
    """
    assert spread
    limit = GROSS_BIAS * spread
    is_significantly_large = bias.low > limit / 2 or bias.high < -limit / 2
    return "suspect" if abs(bias.value) >= limit and is_significantly_large else None


def _against_the_mean(r2: Estimate) -> VerdictName | None:
    """Return None if R² is significantly positive, `suspect` if significantly negative, or `inconclusive`."""
    if r2.high < 0:
        return "suspect"
    return None if r2.low > 0 else "inconclusive"


def by_band(context: Context[Settings]) -> Iterator[Finding]:
    """Yield the mean outcome, bias and MAE in each band of predictions, unless those are withheld.

    For privacy, a band's outcomes are clipped to the published range if their mean is outside it.
    """
    test = context.dataset.test
    column = context.dataset.outcome
    for rows, fields in bands(context):
        y = column.moderated(test.y[rows], context.privacy)
        predicted = context.model.scores[rows]
        design = test.design[rows]
        yield intervals.mean(y, design).finding("band_outcome", **fields)
        yield intervals.mean(predicted - y, design).finding("band_bias", **fields)
        yield MAE.estimate(y, predicted, design).finding("band_mae", **fields)
