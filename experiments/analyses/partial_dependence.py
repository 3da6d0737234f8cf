"""Partial dependence: set one feature to each grid value in all rows, and average the prediction."""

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
from auditfolio.specs.plots.partial_dependence import PartialDependencePlot
from auditfolio.specs.settings import WithEffort

MIN_CORRELATION = 0.5
MAX_BUNDLES = 10
# The decimals of a bundle, for an output whose scale is 1.
DECIMALS = 4


def run(context: Context[WithEffort]) -> Result:
    """Return each feature's partial dependence curve and importance, with bundled ICE curves to plot.

    A feature with no grid points is skipped, and only a numeric one with two or more gets ICE curves. An
    importance names the most correlated other feature, if that reaches MIN_CORRELATION. Raises NotApplicable
    if the model cannot be called.
    """
    context.need_model()
    rows = context.sample(context.settings.effort.rows)
    features = context.dataset.features
    test = context.dataset.test
    output = context.model.output
    strengths = associations(features, rows.x)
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
                detail=detail if detail.correlation >= MIN_CORRELATION else Detail(),
            )
        )
    return Result(findings, PartialDependencePlot(bundles=bundles))


def _bundles(curves: np.ndarray, rows: Rows, scale: float) -> list[list[float]]:
    """Return means of similar centred ICE curves, since one row's own curve would reveal that row.

    `curves` has shape (points, rows), and only each person's first row is used. Each mean starts at 0, and
    the lowest comes first. There are at most MAX_BUNDLES, and none if there are too few people. A bundle with
    under MIN_PEOPLE effective people is dropped. The means are weighted, and rounded to DECIMALS digits below
    the magnitude of `scale`.
    """
    first_rows = np.unique(rows.people, return_index=True)[1]
    centred = (curves - curves[0])[:, first_rows]
    design = rows.design[first_rows]
    # The effective number of people is used, so that a few heavily weighted rows cannot dominate a curve.
    count = min(MAX_BUNDLES, int(design.effective_people) // COMPOSITE_OF)
    parts = np.array_split(np.argsort(centred.mean(0), kind="stable"), count) if count else []
    decimals = DECIMALS - math.floor(math.log10(scale))
    return [
        design[part].mean(centred[:, part]).round(decimals).tolist()
        for part in parts
        if design[part].effective_people >= MIN_PEOPLE
    ]


def _importance(column: Column, curves: np.ndarray, rows: Rows, scale: float) -> intervals.Estimate:
    """Return the curve's standard deviation or, for a category, a quarter of its range.

    Both are weighted sums of the curve, so the ICE `curves`, of shape (points, rows), give the interval. The
    standard deviation is that of a sample of equally weighted points, and is 0 if the curve's range is
    negligible beside `scale`.
    """
    means = rows.design.mean(curves)
    weights = np.zeros(len(means))
    if column.is_category:
        weights[means.argmax()] += 0.25
        weights[means.argmin()] -= 0.25
    elif np.ptp(means) > 1e-12 * scale:
        weights = (means - means.mean()) / ((len(means) - 1) * means.std(ddof=1))
    return intervals.mean(weights @ curves, rows.design)
