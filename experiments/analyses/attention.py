"""Inside TabNet: what its steps attend to, what its gradients credit, and what excites each step."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from auditfolio.experiments.context import Case, Context, Result
from auditfolio.experiments.data.points import grid, typical
from auditfolio.experiments.models.fast.tabnet_network import STEPS, forward
from auditfolio.experiments.stats import intervals
from auditfolio.findings import Finding
from auditfolio.specs.analyses.attention import Change
from auditfolio.specs.settings import WithEffort

# As a share of the output's scale.
COMPLETENESS = 1e-4
SHOWN_INPUTS = 4


def run(context: Context[WithEffort]) -> Result:
    assert context.model.fast
    tabnet: Any = context.model.fast.own
    names = context.dataset.feature_names

    def inside(x: np.ndarray) -> Any:
        return forward(tabnet.form.weights, tabnet.encode(x), tabnet.form.owners)

    rows = context.sample(context.settings.effort.rows)
    findings = [
        intervals.mean(shares, rows.design).clipped(0, 1).finding("mask", feature=name, at=step)
        for step, mask in enumerate(inside(rows.x).masks, 1)
        for name, shares in zip(names, mask.T, strict=True)
    ]
    average = rows.design.mean(tabnet.encode(rows.x).T)
    for case in context.cases:
        for step, mask in enumerate(inside(case.x[None]).masks, 1):
            findings += [
                Finding(metric="mask", row=case.row, feature=name, at=step, value=share)
                for name, share in zip(names, mask[0], strict=True)
            ]
        # A class's chance rests on every class's network, so the gradients of its own would not lead to it.
        if context.whole is None:
            findings += _credits(context, tabnet, average, case)
    return Result([*findings, *_exciting(context, lambda x: inside(x).outputs)])


def _credits(context: Context[WithEffort], tabnet: Any, start: np.ndarray, case: Case) -> Iterator[Finding]:
    def score(encoded: np.ndarray) -> np.ndarray:
        return np.asarray(tabnet.output(tabnet.form.margins(np.ascontiguousarray(encoded))))

    end = tabnet.encode(case.x[None])[0]
    for metric, value in zip(("base", "prediction"), score(np.array([start, end])), strict=True):
        yield Finding(metric=metric, row=case.row, value=value)
    gradients = integrated_gradients(score, start, end, context.model.output.scale)
    credits = np.bincount(tabnet.form.owners, gradients)
    for name, credit in zip(context.dataset.feature_names, credits, strict=True):
        yield Finding(metric="integrated_gradient", row=case.row, feature=name, value=credit)


def integrated_gradients(
    score: Callable[[np.ndarray], np.ndarray], start: np.ndarray, end: np.ndarray, scale: float = 1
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
        if abs(credits.sum() - change) <= COMPLETENESS * scale:
            return credits
    raise ArithmeticError("Integrated gradients do not add up to the change in prediction.")


def _exciting(
    context: Context[WithEffort], outputs: Callable[[np.ndarray], list[np.ndarray]]
) -> Iterator[Finding]:
    """From a typical row, make the few changes that most raise a step's output."""
    features, test = context.dataset.features, context.dataset.test
    drawn = test.x if test.weights is None else test.x[test.design.draw(len(test), context.rng())]
    moves = [
        (index, point)
        for index, column in enumerate(features)
        for point in grid(column, test.x[:, index], 10, test.design)
    ]
    for step in range(STEPS):
        row = np.array([typical(column, values) for column, values in zip(features, drawn.T, strict=True)])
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
