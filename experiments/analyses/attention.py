"""Inside TabNet: what its steps attend to, what its gradients credit, and what excites each step."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from scipy.special import expit

from auditfolio.experiments.context import Context, Result
from auditfolio.experiments.data.points import grid, typical
from auditfolio.experiments.models.fast.tabnet_network import STEPS, forward
from auditfolio.experiments.stats import intervals
from auditfolio.findings import Finding
from auditfolio.specs.analyses.attention import Change
from auditfolio.specs.settings import WithEffort

COMPLETENESS = 1e-4
SHOWN_INPUTS = 4


def run(context: Context[WithEffort]) -> Result:
    tabnet: Any = context.model.fast
    names, owners = context.dataset.feature_names, tabnet.form.owners

    def inside(x: np.ndarray) -> Any:
        return forward(tabnet.form.weights, tabnet.encode(x), owners)

    def chance(encoded: np.ndarray) -> np.ndarray:
        return expit(tabnet.slope * tabnet.form.margins(np.ascontiguousarray(encoded)) + tabnet.intercept)

    rows = context.sample(context.settings.effort.rows)
    findings = [
        intervals.mean(shares, rows.design).clipped(0, 1).finding("mask", feature=name, at=step)
        for step, mask in enumerate(inside(rows.x).masks, 1)
        for name, shares in zip(names, mask.T, strict=True)
    ]
    start = tabnet.encode(rows.x).mean(0)
    for case in context.cases:
        for step, mask in enumerate(inside(case.x[None]).masks, 1):
            findings += [
                Finding(metric="mask", row=case.row, feature=name, at=step, value=share)
                for name, share in zip(names, mask[0], strict=True)
            ]
        end = tabnet.encode(case.x[None])[0]
        credits = np.bincount(owners, weights=integrated_gradients(chance, start, end))
        for metric, value in zip(("base", "prediction"), chance(np.array([start, end])), strict=True):
            findings.append(Finding(metric=metric, row=case.row, value=value))
        findings += [
            Finding(metric="integrated_gradient", row=case.row, feature=name, value=credit)
            for name, credit in zip(names, credits, strict=True)
        ]
    return Result([*findings, *_exciting(context, lambda x: inside(x).outputs)])


def integrated_gradients(
    score: Callable[[np.ndarray], np.ndarray], start: np.ndarray, end: np.ndarray
) -> np.ndarray:
    """Gradients by central differences along the straight path, in finer steps until they add up."""
    change = float(np.diff(score(np.array([start, end])))[0])
    for steps in (64, 256, 1024, 4096):
        path = start + (np.arange(steps)[:, None] + 0.5) / steps * (end - start)
        credits = np.array(
            [
                (score(path + nudge) - score(path - nudge)).sum()
                for nudge in np.diag(end - start) / (2 * steps)
            ]
        )
        if abs(credits.sum() - change) <= COMPLETENESS:
            return credits
    raise ArithmeticError("Integrated gradients do not add up to the change in prediction.")


def _exciting(
    context: Context[WithEffort], outputs: Callable[[np.ndarray], list[np.ndarray]]
) -> Iterator[Finding]:
    """From a typical row, make the few changes that most raise a step's output."""
    features, test = context.dataset.features, context.dataset.test.x
    moves = [
        (index, point) for index, column in enumerate(features) for point in grid(column, test[:, index], 10)
    ]
    for step in range(STEPS):
        row = np.array([typical(column, values) for column, values in zip(features, test.T, strict=True)])
        open_moves = moves
        for rank in range(1, SHOWN_INPUTS + 1):
            x = np.tile(row, (len(open_moves) + 1, 1))
            for line, (index, point) in zip(x[1:], open_moves, strict=True):
                line[index] = point
            heights = outputs(x)[step].sum(1)
            if not (best := int(heights.argmax())):
                break
            (index, point), row = open_moves[best - 1], x[best]
            open_moves = [move for move in open_moves if move[0] != index]
            detail = Change(rank=rank, to=features[index].cell(point))
            yield Finding(
                metric="excitation",
                feature=features[index].name,
                at=step + 1,
                value=heights[best] - heights[0],
                detail=detail,
            )
