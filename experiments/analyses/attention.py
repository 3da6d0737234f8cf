"""Inside TabNet: what its steps attend to, what its gradients credit, and what excites each step."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from scipy.special import expit

from auditfolio.artifacts import Finding
from auditfolio.experiments import intervals
from auditfolio.experiments.analyses.case import Case, Result
from auditfolio.experiments.data.points import grid, typical
from auditfolio.experiments.models.tabnet_network import STEPS, forward, sparsemax

COMPLETENESS = 1e-4
SHOWN_INPUTS = 4


def run(case: Case) -> Result:
    tabnet: Any = case.model.fast
    names, owners = case.dataset.feature_names, tabnet.form.owners

    def inside(x: np.ndarray) -> Any:
        return forward(tabnet.form.weights, tabnet.encode(x), owners, np, sparsemax)

    def chance(encoded: np.ndarray) -> np.ndarray:
        return expit(tabnet.slope * tabnet.form.margins(np.ascontiguousarray(encoded)) + tabnet.intercept)

    rows = case.sample(case.settings.effort.rows)
    findings = [
        intervals.mean(shares, rows.people).clipped(0, 1).finding("mask", feature=name, at=step)
        for step, mask in enumerate(inside(rows.x).masks, 1)
        for name, shares in zip(names, mask.T, strict=True)
    ]
    start = tabnet.encode(rows.x).mean(0)
    for subject in case.subjects:
        for step, mask in enumerate(inside(subject.x[None]).masks, 1):
            findings += [
                Finding(metric="mask", row=subject.row, feature=name, at=step, value=share)
                for name, share in zip(names, mask[0], strict=True)
            ]
        end = tabnet.encode(subject.x[None])[0]
        credits = np.bincount(owners, weights=integrated_gradients(chance, start, end))
        for metric, value in zip(("base", "prediction"), chance(np.array([start, end])), strict=True):
            findings.append(Finding(metric=metric, row=subject.row, value=value))
        findings += [
            Finding(metric="integrated_gradient", row=subject.row, feature=name, value=credit)
            for name, credit in zip(names, credits, strict=True)
        ]
    return Result([*findings, *_exciting(case, lambda x: inside(x).outputs)])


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


def _exciting(case: Case, outputs: Callable[[np.ndarray], list[np.ndarray]]) -> Iterator[Finding]:
    """From a typical row, make the few changes that most raise a step's output."""
    features, test = case.dataset.features, case.dataset.test.x
    moves = [
        (place, point) for place, column in enumerate(features) for point in grid(column, test[:, place], 10)
    ]
    for step in range(STEPS):
        row = np.array([typical(column, values) for column, values in zip(features, test.T, strict=True)])
        open_moves = moves
        for rank in range(1, SHOWN_INPUTS + 1):
            x = np.tile(row, (len(open_moves) + 1, 1))
            for line, (place, point) in zip(x[1:], open_moves, strict=True):
                line[place] = point
            heights = outputs(x)[step].sum(1)
            if not (best := int(heights.argmax())):
                break
            (place, point), row = open_moves[best - 1], x[best]
            open_moves = [move for move in open_moves if move[0] != place]
            detail = {"rank": rank, "to": features[place].cell(point)}
            yield Finding(
                metric="excitation",
                feature=features[place].name,
                at=step + 1,
                value=heights[best] - heights[0],
                detail=detail,
            )
