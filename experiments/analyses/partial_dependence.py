"""Set one feature to each grid value in all rows, and average the prediction."""

import math

import numpy as np

from auditfolio.experiments.context import Context, Result
from auditfolio.experiments.data.column import Column
from auditfolio.experiments.data.dataset import Rows
from auditfolio.experiments.data.points import grid
from auditfolio.experiments.stats import intervals
from auditfolio.experiments.stats.associations import associations
from auditfolio.findings import Detail, Finding
from auditfolio.privacy_limits import COMPOSITE_OF, MIN_PEOPLE
from auditfolio.specs.analyses.partial_dependence import Correlated
from auditfolio.specs.settings import WithEffort

CORRELATED = 0.5
BUNDLES = 10
# The decimals of a bundle, for an output whose scale is 1.
PLACES = 4


def run(context: Context[WithEffort]) -> Result:
    context.need_model()
    rows, features = context.sample(context.settings.effort.rows), context.dataset.features
    test = context.dataset.test
    output, strengths = context.model.output, associations(features, rows.x)
    findings: list[Finding] = []
    bundles = {}
    for index, column in enumerate(features):
        points = grid(column, test.x[:, index], context.settings.effort.grid, test.design)
        if not len(points):
            continue
        curves = context.model.predict_with(rows.x, index, points)
        for point, curve in zip(points, curves, strict=True):
            mean = intervals.mean(curve, rows.design).clipped(output.low, output.high)
            findings.append(mean.finding("mean_prediction", feature=column.name, at=column.cell(point)))
        if not column.is_category and (known := ~np.isnan(points)).sum() > 1:
            bundles[column.name] = _bundles(curves[known], rows, output.scale)
        partner = int(strengths[index].argmax())
        detail = Correlated(correlated_with=features[partner].name, correlation=strengths[index, partner])
        importance = _importance(column, curves, rows, output.scale).clipped(0, output.span)
        findings.append(
            importance.finding(
                "importance",
                feature=column.name,
                detail=detail if detail.correlation >= CORRELATED else Detail(),
            )
        )
    return Result(findings, {"bundles": bundles})


def _bundles(curves: np.ndarray, rows: Rows, scale: float) -> list[list[float]]:
    """Centred ICE curves. One row's curve would publish that row, so each is the mean of many alike."""
    firsts = np.unique(rows.people, return_index=True)[1]
    centred, design = (curves - curves[0])[:, firsts], rows.design[firsts]
    # A few heavy rows must not be all that a line shows, so it is the effective number that counts.
    count = min(BUNDLES, int(design.effective_people) // COMPOSITE_OF)
    parts = np.array_split(np.argsort(centred.mean(0), kind="stable"), count) if count else []
    places = PLACES - math.floor(math.log10(scale))
    return [
        design[part].mean(centred[:, part]).round(places).tolist()
        for part in parts
        if design[part].effective_people >= MIN_PEOPLE
    ]


def _importance(column: Column, curves: np.ndarray, rows: Rows, scale: float) -> intervals.Estimate:
    """Both definitions are weighted sums of the curve, so each row's own curve gives the interval."""
    means = rows.design.mean(curves)
    weights = np.zeros(len(means))
    if column.is_category:
        weights[means.argmax()] += 0.25
        weights[means.argmin()] -= 0.25
    elif np.ptp(means) > 1e-12 * scale:
        weights = (means - means.mean()) / ((len(means) - 1) * means.std(ddof=1))
    return intervals.mean(weights @ curves, rows.design)
