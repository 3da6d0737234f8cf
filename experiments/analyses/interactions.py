"""Pairs of features whose joint effect is more than the sum of their own."""

from typing import Any

import numpy as np

from auditfolio.experiments.context import Context, NotApplicable, Result
from auditfolio.experiments.data.column import Column
from auditfolio.experiments.data.design import Design
from auditfolio.experiments.data.points import grid
from auditfolio.experiments.stats import intervals
from auditfolio.specs.settings import WithEffort

FEATURES = 6
POINTS = 6
SURFACES = 3
MAX_ROWS = 200


def run(context: Context[WithEffort]) -> Result:
    context.need_model()
    rows, features, model = (
        context.sample(min(MAX_ROWS, context.settings.effort.rows)),
        context.dataset.features,
        context.model,
    )
    grids, sway = {}, {}
    for index, column in enumerate(features):
        points, shares = _weighted_grid(column, context.dataset.test.x[:, index], context.dataset.test.design)
        if len(points) > 1:
            # Row by row, so that a feature whose effects cancel on average still counts.
            curves = model.predict_with(rows.x, index, points)
            grids[index] = points, shares
            sway[index] = rows.design.mean(shares @ np.abs(curves - shares @ curves))
    if len(grids) < 2:
        raise NotApplicable("There are fewer than two features that vary.")
    strongest = sorted(sorted(sway, key=lambda index: -sway[index])[:FEATURES])
    scores = {}
    for first in strongest[:-1]:
        x = np.tile(rows.x, (len(grids[first][0]), 1))
        x[:, first] = np.repeat(grids[first][0], len(rows))
        for second in strongest[strongest.index(first) + 1 :]:
            scores[first, second] = model.predict_with(x, second, grids[second][0]).reshape(
                len(grids[second][0]), -1, len(rows)
            )
    findings = []
    surfaces: list[dict[str, Any]] = []
    for (first, second), cube in scores.items():
        down, across = grids[second][1], grids[first][1]
        joint = cube - np.einsum("s,sfr->fr", down, cube)
        joint -= np.einsum("f,sfr->sr", across, joint)[:, None]
        average = rows.design.mean(joint)
        weighted = np.outer(down, across) * average
        strength = np.sqrt((weighted * average).sum())
        by_row = np.einsum("sf,sfr->r", weighted, joint) / max(strength, 1e-12 * model.output.scale)
        names = {"feature": features[first].name, "group": features[second].name}
        findings.append(
            intervals.mean(by_row, rows.design).clipped(0, model.output.span).finding("strength", **names)
        )
        axes = {
            axis: [features[index].cell(point) for point in grids[index][0]]
            for axis, index in (("x", first), ("y", second))
        }
        surfaces.append(names | axes | {"z": rows.design.mean(cube).tolist(), "strength": strength})
    return Result(
        findings, {"surfaces": sorted(surfaces, key=lambda surface: -surface["strength"])[:SURFACES]}
    )


def _weighted_grid(column: Column, values: np.ndarray, design: Design) -> tuple[np.ndarray, np.ndarray]:
    """Each point counts as much as the rows nearest to it."""
    points = grid(column, values, POINTS, design)
    points, known = points[~np.isnan(points)], values[~np.isnan(values)]
    weights = design[~np.isnan(values)].relative
    if column.is_category:
        counts = weights @ (known[:, None] == points)
    else:
        counts = np.bincount(
            np.searchsorted((points[1:] + points[:-1]) / 2, known), weights, minlength=len(points)
        )
    return points, counts / (counts.sum() or 1)
