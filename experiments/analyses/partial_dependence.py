"""Set one feature to each grid value in all rows, and average the prediction."""

import numpy as np

from auditfolio.experiments.context import Context, Result
from auditfolio.experiments.data.column import Column
from auditfolio.experiments.data.dataset import Rows
from auditfolio.experiments.data.points import grid
from auditfolio.experiments.stats import intervals
from auditfolio.experiments.stats.associations import associations
from auditfolio.findings import Detail, Finding
from auditfolio.privacy_limits import COMPOSITE_OF
from auditfolio.specs.analyses.partial_dependence import Correlated
from auditfolio.specs.settings import WithEffort

CORRELATED = 0.5
BUNDLES = 10


def run(context: Context[WithEffort]) -> Result:
    context.need_model()
    rows, features = context.sample(context.settings.effort.rows), context.dataset.features
    output, strengths = context.model.output, associations(features, rows.x)
    findings: list[Finding] = []
    bundles = {}
    for index, column in enumerate(features):
        points = grid(column, context.dataset.test.x[:, index], context.settings.effort.grid)
        if not len(points):
            continue
        curves = context.model.predict_with(rows.x, index, points)
        for point, curve in zip(points, curves, strict=True):
            mean = intervals.mean(curve, rows.design).clipped(output.low, output.high)
            findings.append(mean.finding("mean_prediction", feature=column.name, at=column.cell(point)))
        if not column.is_category and (known := ~np.isnan(points)).sum() > 1:
            bundles[column.name] = _bundles(curves[known], rows)
        partner = int(strengths[index].argmax())
        detail = Correlated(correlated_with=features[partner].name, correlation=strengths[index, partner])
        importance = _importance(column, curves, rows).clipped(0, output.span)
        findings.append(
            importance.finding(
                "importance",
                feature=column.name,
                detail=detail if detail.correlation >= CORRELATED else Detail(),
            )
        )
    return Result(findings, {"bundles": bundles})


def _bundles(curves: np.ndarray, rows: Rows) -> list[list[float]]:
    """Centred ICE curves. One row's curve would publish that row, so each is the mean of many alike."""
    centred = (curves - curves[0])[:, np.unique(rows.people, return_index=True)[1]]
    count = min(BUNDLES, centred.shape[1] // COMPOSITE_OF)
    order = np.argsort(centred.mean(0), kind="stable")
    return (
        [centred[:, part].mean(1).round(4).tolist() for part in np.array_split(order, count)] if count else []
    )


def _importance(column: Column, curves: np.ndarray, rows: Rows) -> intervals.Estimate:
    """Both definitions are weighted sums of the curve, so each row's own curve gives the interval."""
    means = curves.mean(1)
    weights = np.zeros(len(means))
    if column.is_category:
        weights[means.argmax()] += 0.25
        weights[means.argmin()] -= 0.25
    elif np.ptp(means) > 1e-12:
        weights = (means - means.mean()) / ((len(means) - 1) * means.std(ddof=1))
    return intervals.mean(weights @ curves, rows.design)
