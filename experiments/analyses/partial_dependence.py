"""Set one feature to each grid value in all rows, and average the prediction."""

import numpy as np

from auditfolio.artifacts import Finding
from auditfolio.experiments import intervals
from auditfolio.experiments.analyses.case import Case, Result
from auditfolio.experiments.associations import associations
from auditfolio.experiments.data.column import Column
from auditfolio.experiments.data.dataset import Rows
from auditfolio.experiments.data.points import grid
from auditfolio.experiments.people import COMPOSITE_OF

CORRELATED = 0.5
BUNDLES = 10


def run(case: Case) -> Result:
    case.need_model()
    rows, features = case.sample(case.settings.effort.rows), case.dataset.features
    strengths = associations(features, rows.x)
    findings: list[Finding] = []
    bundles = {}
    for place, column in enumerate(features):
        points = grid(column, case.dataset.test.x[:, place], case.settings.effort.grid)
        if not len(points):
            continue
        curves = case.model.predict_with(rows.x, place, points)
        for point, curve in zip(points, curves, strict=True):
            mean = intervals.mean(curve, rows.people).clipped(0, 1)
            findings.append(mean.finding("mean_prediction", feature=column.name, at=column.cell(point)))
        if not column.is_category and (known := ~np.isnan(points)).sum() > 1:
            bundles[column.name] = _bundles(curves[known], rows)
        partner = int(strengths[place].argmax())
        detail = {"correlated_with": features[partner].name, "correlation": strengths[place, partner]}
        findings.append(
            _importance(column, curves, rows).finding(
                "importance",
                feature=column.name,
                detail=detail if strengths[place, partner] >= CORRELATED else {},
            )
        )
    return Result(findings, {"bundles": bundles})


def _bundles(curves: np.ndarray, rows: Rows) -> list[list[float]]:
    """Centred ICE curves. One row's curve would publish that row, so each is the mean of 30 or more alike."""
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
    return intervals.mean(weights @ curves, rows.people).clipped(0, 1)
