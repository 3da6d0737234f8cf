"""TabNet's internals: attention masks, integrated gradients, and the inputs that most activate each step."""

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

# Integrated gradients must sum to the change in prediction within this share of the output's scale.
COMPLETENESS_TOLERANCE = 1e-4
SHOWN_INPUTS = 4


def run(context: Context[WithEffort]) -> Result:
    """Return each step's mask, overall and for each case, with attributions and activating changes.

    The model must be the built-in TabNet. Steps count from 1. A multiclass model gets no attributions.
    """
    assert context.model.fast
    tabnet: Any = context.model.fast.own
    names = context.dataset.feature_names

    def forward_pass(x: np.ndarray) -> Any:
        return forward(tabnet.form.weights, tabnet.encode(x), tabnet.form.owners)

    rows = context.sample(context.settings.effort.rows)
    findings = [
        intervals.mean(shares, rows.design).clipped(0, 1).finding("mask", feature=name, at=step)
        for step, mask in enumerate(forward_pass(rows.x).masks, 1)
        for name, shares in zip(names, mask.T, strict=True)
    ]
    average = rows.design.mean(tabnet.encode(rows.x).T)
    for case in context.cases:
        for step, mask in enumerate(forward_pass(case.x[None]).masks, 1):
            findings += [
                Finding(metric="mask", row=case.row, feature=name, at=step, value=share)
                for name, share in zip(names, mask[0], strict=True)
            ]
        # A class's probability depends on every class's network, so its own gradients would not sum to it.
        if context.whole is None:
            findings += _attributions(context, tabnet, average, case)
    return Result([*findings, *_activating_changes(context, lambda x: forward_pass(x).outputs)])


def _attributions(
    context: Context[WithEffort], tabnet: Any, start: np.ndarray, case: Case
) -> Iterator[Finding]:
    """Yield a case's base value, prediction and integrated gradients, from the encoded baseline `start`.

    There is one attribution for each feature, which is the sum over its encoded columns. Raises
    ArithmeticError if they do not sum to the prediction minus the base value.
    """

    def score(encoded: np.ndarray) -> np.ndarray:
        return np.asarray(tabnet.output(tabnet.form.margins(np.ascontiguousarray(encoded))))

    end = tabnet.encode(case.x[None])[0]
    for metric, value in zip(("base", "prediction"), score(np.array([start, end])), strict=True):
        yield Finding(metric=metric, row=case.row, value=value)
    gradients = integrated_gradients(score, start, end, context.model.output.scale)
    attributions = np.bincount(tabnet.form.owners, gradients)
    for name, attribution in zip(context.dataset.feature_names, attributions, strict=True):
        yield Finding(metric="integrated_gradient", row=case.row, feature=name, value=attribution)


def integrated_gradients(
    score: Callable[[np.ndarray], np.ndarray], start: np.ndarray, end: np.ndarray, scale: float = 1
) -> np.ndarray:
    """Return each input's integrated gradient from `start` to `end` (Sundararajan et al., 2017).

    `score` maps (rows, inputs) to (rows,). Gradients are central differences, in finer steps until they sum
    to the change in score, to within COMPLETENESS_TOLERANCE times `scale`. Raises ArithmeticError if they
    never do.
    """
    change = float(np.diff(score(np.array([start, end])))[0])
    for steps in (64, 256, 1024, 4096):
        path = start + (np.arange(steps)[:, None] + 0.5) / steps * (end - start)
        attributions = np.array(
            [
                (score(path + half_step) - score(path - half_step)).sum()
                for half_step in np.diag(end - start) / (2 * steps)
            ]
        )
        if abs(attributions.sum() - change) <= COMPLETENESS_TOLERANCE * scale:
            return attributions
    raise ArithmeticError("Integrated gradients do not add up to the change in prediction.")


def _activating_changes(
    context: Context[WithEffort], outputs: Callable[[np.ndarray], list[np.ndarray]]
) -> Iterator[Finding]:
    """Yield the few changes to a typical row that most raise each step's output, by greedy search.

    The changes accumulate, so each value is the gain on top of those before it. A step gets at most
    SHOWN_INPUTS, each to a different feature, and fewer if no change raises its output further.
    """
    features = context.dataset.features
    test = context.dataset.test
    drawn = test.x if test.weights is None else test.x[test.design.draw(len(test), context.rng())]
    moves = [
        (index, point)
        for index, column in enumerate(features)
        for point in grid(column, test.x[:, index], 10, test.design)
    ]
    for step in range(STEPS):
        row = np.array([typical(column, values) for column, values in zip(features, drawn.T, strict=True)])
        remaining_moves = moves
        for rank in range(1, SHOWN_INPUTS + 1):
            x = np.tile(row, (len(remaining_moves) + 1, 1))
            for candidate, (index, point) in zip(x[1:], remaining_moves, strict=True):
                candidate[index] = point
            activations = outputs(x)[step].sum(1)
            best = int(activations.argmax())
            # The first candidate is the unchanged row.
            if best == 0:
                break
            index, point = remaining_moves[best - 1]
            row = x[best]
            remaining_moves = [move for move in remaining_moves if move[0] != index]
            detail = Change(rank=rank, to=features[index].cell(point))
            yield Finding(
                metric="excitation",
                feature=features[index].name,
                at=step + 1,
                value=activations[best] - activations[0],
                detail=detail,
            )
