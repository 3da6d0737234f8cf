"""Pairwise feature interactions, from two-way partial dependence less both main effects."""

import numpy as np

from auditfolio.experiments.context import Context, NotApplicable, Result
from auditfolio.experiments.data.column import Column
from auditfolio.experiments.data.design import Design
from auditfolio.experiments.data.points import grid
from auditfolio.experiments.stats import intervals
from auditfolio.specs.plots.interactions import InteractionsPlot, Surface
from auditfolio.specs.settings import WithEffort

FEATURES = 6
GRID_POINTS = 6
MAX_SURFACES = 3
MAX_ROWS = 200


def run(context: Context[WithEffort]) -> Result:
    """Return the interaction strength of each pair of the most important features, and the top surfaces.

    At most FEATURES features are paired, and MAX_SURFACES surfaces plotted. The strength is the root mean
    square of the interaction over the grid, in the output's units. A finding's `group` is its second feature.
    Raises NotApplicable if under two features vary, or if the model cannot be called.
    """
    context.need_model()
    rows = context.sample(min(MAX_ROWS, context.settings.effort.rows))
    features = context.dataset.features
    model = context.model
    grids = {}
    importance = {}
    for index, column in enumerate(features):
        points, shares = _weighted_grid(column, context.dataset.test.x[:, index], context.dataset.test.design)
        if len(points) > 1:
            # Row by row, so that a feature whose effects cancel on average still counts.
            curves = model.predict_with(rows.x, index, points)
            grids[index] = points, shares
            importance[index] = rows.design.mean(shares @ np.abs(curves - shares @ curves))
    if len(grids) < 2:
        raise NotApplicable("There are fewer than two features that vary.")
    strongest = sorted(sorted(importance, key=lambda index: -importance[index])[:FEATURES])
    scores = {}
    for first in strongest[:-1]:
        x = np.tile(rows.x, (len(grids[first][0]), 1))
        x[:, first] = np.repeat(grids[first][0], len(rows))
        for second in strongest[strongest.index(first) + 1 :]:
            scores[first, second] = model.predict_with(x, second, grids[second][0]).reshape(
                len(grids[second][0]), -1, len(rows)
            )
    findings = []
    surfaces = []
    for (first, second), scores_on_grid in scores.items():
        second_weights = grids[second][1]
        first_weights = grids[first][1]
        # `scores_on_grid` has shape (second's points, first's points, rows). Remove both main effects.
        interaction = scores_on_grid - np.einsum("s,sfr->fr", second_weights, scores_on_grid)
        interaction -= np.einsum("f,sfr->sr", first_weights, interaction)[:, None]
        average = rows.design.mean(interaction)
        weighted = np.outer(second_weights, first_weights) * average
        strength = np.sqrt((weighted * average).sum())
        by_row = np.einsum("sf,sfr->r", weighted, interaction) / max(strength, 1e-12 * model.output.scale)
        mean = intervals.mean(by_row, rows.design).clipped(0, model.output.span)
        findings.append(mean.finding("strength", feature=features[first].name, group=features[second].name))
        surface = Surface(
            feature=features[first].name,
            group=features[second].name,
            x=[features[first].cell(point) for point in grids[first][0]],
            y=[features[second].cell(point) for point in grids[second][0]],
            z=rows.design.mean(scores_on_grid).tolist(),
            strength=strength,
        )
        surfaces.append(surface)
    surfaces.sort(key=lambda surface: -surface["strength"])
    return Result(findings, InteractionsPlot(surfaces=surfaces[:MAX_SURFACES]))


def _weighted_grid(column: Column, values: np.ndarray, design: Design) -> tuple[np.ndarray, np.ndarray]:
    """Return a feature's grid points, and the weighted share of rows at or nearest to each.

    Missing values are left out, and so are categories that are not on the grid. The shares are of the
    remaining rows.
    """
    points = grid(column, values, GRID_POINTS, design)
    points = points[~np.isnan(points)]
    known = values[~np.isnan(values)]
    weights = design[~np.isnan(values)].relative
    if column.is_category:
        counts = weights @ (known[:, None] == points)
    else:
        counts = np.bincount(
            np.searchsorted((points[1:] + points[:-1]) / 2, known), weights, minlength=len(points)
        )
    return points, counts / (counts.sum() or 1)
