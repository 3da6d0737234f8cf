"""Accumulated local effects: move each row only as far as its neighbouring grid values."""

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

# Gaps and reversals smaller than these shares of the output's scale are not worth a reader's time.
NOTABLE_GAP = 0.02
NOTABLE_REVERSAL = 0.01


def check(dataset: Dataset, settings: Expectations, domain: Domain) -> None:
    if settings.expect and dataset.task == "multiclass" and not domain.target.positive:
        raise UserError(
            "expect: not every class's chance can rise. Set target.positive to those it is about."
        )
    for name in settings.expect:
        if name not in dataset.feature_names or dataset.column(name).is_category:
            raise UserError(f"expect: {name!r} must be a feature that holds numbers or dates. Remove it.")


def run(context: Context[Expectations]) -> Result:
    context.need_model()
    rows, findings = context.sample(context.settings.effort.rows), []
    test = context.dataset.test
    for index, column in enumerate(context.dataset.features):
        if column.is_category:
            continue
        edges = grid(column, test.x[:, index], context.settings.effort.grid, test.design)
        edges, values = edges[~np.isnan(edges)], rows.x[:, index]
        known = ~np.isnan(values)
        if len(edges) < 2 or known.sum() < 30:
            continue
        # One pass gives every row's score at every edge: its neighbours for ALE, and all for comparison.
        curves = context.model.predict_with(rows.x, index, edges)[:, known]
        findings += _curve(context, column, edges, curves, values[known], rows.design[known])
    if not findings:
        raise NotApplicable("No feature is a number with two or more values.")
    return Result(findings)


def _curve(
    context: Context[Expectations],
    column: Column,
    edges: np.ndarray,
    curves: np.ndarray,
    values: np.ndarray,
    design: Design,
) -> list[Finding]:
    n, steps = len(values), np.arange(len(edges) - 1)
    output, relative = context.model.output, design.relative
    # A row on an edge speaks for both steps that meet there; one beyond the ends, for the last.
    clipped = np.clip(values, edges[0], edges[-1])
    inside = (clipped >= edges[:-1, None]) & (clipped <= edges[1:, None])
    counts = np.where(inside.any(1), inside @ relative, 1)
    local = np.diff(curves, axis=0)
    slopes = (local * inside * relative).sum(1) / counts
    effects = np.append(0, np.cumsum(slopes))
    influences = np.vstack(
        [np.zeros(n), np.cumsum((local - slopes[steps, None]) * inside * n / counts[:, None], axis=0)]
    )
    nearness = np.array([np.interp(values, edges, line) for line in np.eye(len(edges))])
    weights = design.mean(nearness)
    at_rows = np.interp(values, edges, effects) - weights @ effects
    # A row sways the centre twice: through the steps, and by where it lies.
    effects, influences = effects - weights @ effects, influences - weights @ influences - at_rows
    estimates = [
        intervals.from_influence(effect, influence, design)
        for effect, influence in zip(effects, influences, strict=True)
    ]
    findings = [
        estimate.finding("effect", at=column.cell(edge))
        for estimate, edge in zip(estimates, edges, strict=True)
    ]
    size = np.abs(at_rows) + (nearness @ (np.sign(at_rows) * relative) / n) @ influences
    findings.append(
        intervals.from_influence(design.mean(np.abs(at_rows)), size, design)
        .clipped(0, output.span)
        .finding("importance")
    )

    dependence = curves - weights @ curves
    average = design.mean(dependence)
    worst = np.abs(effects - average).argmax()
    gap = intervals.from_influence(
        effects[worst] - average[worst], influences[worst] + at_rows - dependence[worst], design
    )
    notable = max(NOTABLE_GAP * output.scale, np.ptp(effects) / 4, np.ptp(average) / 4)
    if min(abs(gap.low), abs(gap.high)) > notable and gap.low * gap.high > 0:
        findings.append(gap.finding("dependence_gap", at=column.cell(edges[worst]), verdict="differs"))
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
    """The stretch of the curve that runs most surely the wrong way, if any does; else the whole curve."""
    sign = 1 if expected == "rises" else -1
    stretches = list(combinations(range(len(edges)), 2))
    z = -special.ndtri(intervals.ALPHA / 2 / len(stretches))

    def best_case(stretch: tuple[int, int]) -> float:
        start, end = stretch
        change = sign * (effects[end] - effects[start])
        return float(
            change
            if change >= 0
            else change + z * intervals.standard_error(influences[end] - influences[start], design)[0]
        )

    worst = min(stretches, key=best_case)
    contradicted = best_case(worst) < -NOTABLE_REVERSAL * scale
    start, end = worst if contradicted else (0, len(edges) - 1)
    change = intervals.from_influence(
        effects[end] - effects[start], influences[end] - influences[start], design
    )
    agrees = min(sign * change.low, sign * change.high) > 1e-9 * scale
    verdict = "contradicted" if contradicted else "consistent" if agrees else "inconclusive"
    detail = Stretch(
        expected=expected,
        start=column.cell(edges[start]),
        to=column.cell(edges[end]),
        overall=effects[-1] - effects[0],
    )
    return change.finding("expectation", verdict=verdict, detail=detail)
