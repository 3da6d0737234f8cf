"""Accumulated local effects (ALE; Apley and Zhu, 2020), which move each row only to nearby grid values."""

from itertools import combinations
from typing import Literal

import numpy as np
from scipy import special

from auditfolio.errors import UserError
from auditfolio.experiments.context import Context, NotApplicable, Result
from auditfolio.experiments.data.column import Column
from auditfolio.experiments.data.dataset import Dataset
from auditfolio.experiments.data.design import Design
from auditfolio.experiments.data.points import grid
from auditfolio.experiments.stats import intervals
from auditfolio.findings import Finding
from auditfolio.specs.analyses.ale import Expectations, Stretch
from auditfolio.study import Domain
from auditfolio.verdicts import VerdictName

# Differences from partial dependence, and reversals, are reported only above these shares of the output's
# scale.
NOTABLE_DIFFERENCE = 0.02
NOTABLE_REVERSAL = 0.01


def check(dataset: Dataset, settings: Expectations, domain: Domain) -> None:
    """Raise UserError unless `expect` names numeric features and, if multiclass, has positive classes.

    An empty `expect` always passes.
    """
    if settings.expect and dataset.is_multiclass and not domain.target.positive:
        raise UserError(
            "expect: not every class's chance can rise. Set target.positive to those it is about."
        )
    for name in settings.expect:
        if name not in dataset.feature_names or dataset.column(name).is_category:
            raise UserError(f"expect: {name!r} must be a feature that holds numbers or dates. Remove it.")


def run(context: Context[Expectations]) -> Result:
    """Return the ALE curve and importance of each numeric feature, with any verdicts on the curve.

    A feature is skipped if it has under two grid values, or under 30 sampled rows with a value. Raises
    NotApplicable if none is left, or if the model cannot be called.
    """
    context.need_model()
    rows = context.sample(context.settings.effort.rows)
    findings = []
    test = context.dataset.test
    for index, column in enumerate(context.dataset.features):
        if column.is_category:
            continue
        edges = grid(column, test.x[:, index], context.settings.effort.grid, test.design)
        edges = edges[~np.isnan(edges)]
        values = rows.x[:, index]
        known = ~np.isnan(values)
        if len(edges) < 2 or known.sum() < 30:
            continue
        # Every row is scored at every edge: ALE needs its neighbouring edges, and partial dependence all.
        curves = context.model.predict_with(rows.x, index, edges)[:, known]
        findings += _curve(context, column, edges, curves, values[known], rows.design[known])
    if not findings:
        raise NotApplicable("No numeric feature has enough rows and two or more values.")
    return Result(findings)


def _curve(
    context: Context[Expectations],
    column: Column,
    edges: np.ndarray,
    curves: np.ndarray,
    values: np.ndarray,
    design: Design,
) -> list[Finding]:
    """Return one feature's centred ALE curve and importance, with any verdicts on the curve.

    One verdict is added if it differs notably from partial dependence. Another tests its direction if
    `expect` names the feature, and in multiclass only for the positive classes. `curves` has shape (edges,
    rows): each row's score at each edge. `values` are the rows' own, without NaN. The importance is the
    weighted mean of the curve's absolute value at those rows.
    """
    n = len(values)
    steps = np.arange(len(edges) - 1)
    output = context.model.output
    row_weights = design.relative
    # A row on an edge counts in both intervals that meet there. A row beyond the grid counts in the nearest.
    clipped = np.clip(values, edges[0], edges[-1])
    inside = (clipped >= edges[:-1, None]) & (clipped <= edges[1:, None])
    counts = np.where(inside.any(1), inside @ row_weights, 1)
    local_effects = np.diff(curves, axis=0)
    mean_local_effects = (local_effects * inside * row_weights).sum(1) / counts
    effects = np.append(0, np.cumsum(mean_local_effects))
    influences = np.vstack(
        [
            np.zeros(n),
            np.cumsum(
                (local_effects - mean_local_effects[steps, None]) * inside * n / counts[:, None], axis=0
            ),
        ]
    )
    interpolation = np.array([np.interp(values, edges, basis) for basis in np.eye(len(edges))])
    edge_weights = design.mean(interpolation)
    at_rows = np.interp(values, edges, effects) - edge_weights @ effects
    # Centre the curve. A row influences the centre twice: through the local effects, and by where it lies.
    effects = effects - edge_weights @ effects
    influences = influences - edge_weights @ influences - at_rows
    estimates = [
        intervals.from_influence(effect, influence, design)
        for effect, influence in zip(effects, influences, strict=True)
    ]
    findings = [
        estimate.finding("effect", at=column.cell(edge))
        for estimate, edge in zip(estimates, edges, strict=True)
    ]
    importance_influence = (
        np.abs(at_rows) + (interpolation @ (np.sign(at_rows) * row_weights) / n) @ influences
    )
    findings.append(
        intervals.from_influence(design.mean(np.abs(at_rows)), importance_influence, design)
        .clipped(0, output.span)
        .finding("importance")
    )

    # Compare with the centred partial dependence, at the edge where the two differ most.
    centred_ice = curves - edge_weights @ curves
    partial_dependence = design.mean(centred_ice)
    worst = np.abs(effects - partial_dependence).argmax()
    difference = intervals.from_influence(
        effects[worst] - partial_dependence[worst], influences[worst] + at_rows - centred_ice[worst], design
    )
    notable = max(NOTABLE_DIFFERENCE * output.scale, np.ptp(effects) / 4, np.ptp(partial_dependence) / 4)
    if min(abs(difference.low), abs(difference.high)) > notable and difference.low * difference.high > 0:
        findings.append(difference.finding("dependence_gap", at=column.cell(edges[worst]), verdict="differs"))
    if context.is_positive and (expected := context.settings.expect.get(column.name)):
        findings.append(
            _against_expectation(expected, column, edges, effects, influences, design, output.scale)
        )
    for finding in findings:
        finding.feature = column.name
    return findings


def _against_expectation(
    expected: Literal["rises", "falls"],
    column: Column,
    edges: np.ndarray,
    effects: np.ndarray,
    influences: np.ndarray,
    design: Design,
    scale: float,
) -> Finding:
    """Test whether the curve rises or falls as expected, with a Bonferroni correction over its stretches.

    It is `contradicted` if a stretch runs the wrong way by significantly more than NOTABLE_REVERSAL of
    `scale`, and the finding is then about the clearest such stretch. Otherwise it is about the whole curve,
    which is `consistent` if it moves significantly as expected, or else `inconclusive`. `influences` has
    shape (edges, rows).
    """
    sign = 1 if expected == "rises" else -1
    stretches = list(combinations(range(len(edges)), 2))
    z = -special.ndtri(intervals.ALPHA / 2 / len(stretches))

    def best_case(stretch: tuple[int, int]) -> float:
        """Return the change in the expected direction, or its upper confidence limit if it is negative."""
        start, end = stretch
        change = sign * (effects[end] - effects[start])
        if change >= 0:
            return float(change)
        return float(change + z * intervals.standard_error(influences[end] - influences[start], design)[0])

    worst = min(stretches, key=best_case)
    contradicted = best_case(worst) < -NOTABLE_REVERSAL * scale
    start, end = worst if contradicted else (0, len(edges) - 1)
    change = intervals.from_influence(
        effects[end] - effects[start], influences[end] - influences[start], design
    )
    agrees = min(sign * change.low, sign * change.high) > 1e-9 * scale
    verdict: VerdictName
    if contradicted:
        verdict = "contradicted"
    elif agrees:
        verdict = "consistent"
    else:
        verdict = "inconclusive"
    detail = Stretch(
        expected=expected,
        start=column.cell(edges[start]),
        to=column.cell(edges[end]),
        overall=effects[-1] - effects[0],
    )
    return change.finding("expectation", verdict=verdict, detail=detail)
