"""How far small changes sway a model, and how far the held-out rows have drifted from training."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from auditfolio.experiments.analyses.robustness import drift
from auditfolio.experiments.context import Context, NotApplicable, Result
from auditfolio.experiments.models.classes import ClassChance, Classifier
from auditfolio.experiments.models.model import Model
from auditfolio.experiments.stats import intervals
from auditfolio.findings import Finding
from auditfolio.specs.analyses.robustness import SLIGHT_NOISE, Moved, noise_verdict
from auditfolio.specs.settings import WithEffort

# From rows, a feature's place and lines of values for it, to what a search makes as large as it can.
Goal = Callable[[np.ndarray, int, np.ndarray], np.ndarray]
# By a feature's place, the two ends of its range in each row.
Choices = dict[int, tuple[np.ndarray, np.ndarray]]

# Each number may move by up to this many of its standard deviations.
BUDGETS = (0.02, 0.05, 0.1, 0.2)
MAX_ROWS = 500


def run(context: Context[WithEffort]) -> Result:
    context.need_model()
    if findings := [*_swayed(context), *drift.of_score(context)]:
        return Result(findings)
    raise NotApplicable(
        "No feature can change by a small amount: each is a category, a date or a small whole number."
    )


def run_on_table(context: Context[WithEffort]) -> Result:
    if not len(context.dataset.train):
        raise NotApplicable("There are no training rows to compare the held-out rows with.")
    return Result(list(drift.of_columns(context)))


def _swayed(context: Context[WithEffort]) -> Iterator[Finding]:
    model, is_amount = context.model, context.dataset.is_amount
    rows = context.sample(min(MAX_ROWS, context.settings.effort.rows))
    decisions = model.decide(rows.x) if model.rule else None
    goals = _goals(model, decisions, is_amount)
    # What a smaller budget can do, a larger can too.
    broken, furthest = np.zeros(len(rows), bool), np.zeros(len(rows))
    for budget, shaken, choices in _changes(context, rows.x):
        tried = [shaken, *(_search(goal, rows.x, choices) for goal in goals)]
        found = {}
        if decisions is not None:
            flips = [model.decide(x) != decisions for x in tried]
            broken |= np.any(flips, axis=0)
            found["noise_flips"] = intervals.rate(flips[0], rows.design)
            found["worst_flips"] = intervals.rate(broken, rows.design)
        if is_amount:
            moves = np.abs(np.array([model.predict(x) for x in tried]) - model.predict(rows.x))
            furthest = np.maximum(furthest, moves.max(0))
            found["noise_move"] = intervals.mean(moves[0], rows.design).clipped(0, np.inf)
            found["worst_move"] = intervals.mean(furthest, rows.design).clipped(0, np.inf)
        detail = Moved(moved=len(choices), features=len(context.dataset.features))
        for metric, estimate in found.items():
            is_judged = metric == "noise_flips" and budget == SLIGHT_NOISE
            verdict = noise_verdict(estimate.value, estimate.low) if is_judged else None
            yield estimate.finding(metric, at=budget, verdict=verdict, detail=detail)


def _changes(context: Context[WithEffort], x: np.ndarray) -> Iterator[tuple[float, np.ndarray, Choices]]:
    """Each budget within which a number can move, with the rows under noise and how far each may go."""
    features, test, rng = context.dataset.features, context.dataset.test, context.rng()
    numbers = [
        index for index, column in enumerate(features) if column.kind == "number" and column.low < column.high
    ]
    if not numbers:
        return
    low, high, whole = (
        np.array([getattr(features[index], name) for index in numbers]) for name in ("low", "high", "whole")
    )
    start, usual = x[:, numbers], np.clip(test.x[:, numbers], low, high).T
    known = ~np.isnan(usual)
    variances = [
        test.design[kept].variance(values[kept]) if kept.any() else 0
        for values, kept in zip(usual, known, strict=True)
    ]
    spread = np.sqrt(variances)

    def moved(shift: np.ndarray) -> np.ndarray:
        # A value outside the usual range may stay there, but none is pushed further out.
        return np.clip(
            start + np.where(whole, np.round(shift), shift), np.minimum(start, low), np.maximum(start, high)
        )

    for budget in BUDGETS:
        reach = np.where(whole, np.floor(budget * spread), budget * spread)
        shaken = x.copy()
        shaken[:, numbers] = moved(rng.uniform(-1, 1, start.shape) * reach)
        ends = moved(-reach), moved(reach)
        choices = {
            index: (ends[0][:, number], ends[1][:, number])
            for number, index in enumerate(numbers)
            if reach[number]
        }
        if choices:
            yield budget, shaken, choices


def _goals(model: Model, decisions: np.ndarray | None, is_amount: bool) -> list[Goal]:
    """An amount is pushed up and down, a score towards the other decision, and a class below its rivals."""

    def push(sign: int | np.ndarray, x: np.ndarray, index: int, values: np.ndarray) -> np.ndarray:
        return np.asarray(sign * model.predict_with(x, index, values))

    if is_amount or decisions is None:
        return [partial(push, 1), partial(push, -1)]
    if isinstance(model, Classifier) and isinstance(model.scorer, ClassChance):
        return [partial(_rivals_lead, model.scorer, decisions)]
    return [partial(push, np.where(decisions, -1, 1))]


def _rivals_lead(
    scorer: ClassChance, picked: np.ndarray, x: np.ndarray, index: int, values: np.ndarray
) -> np.ndarray:
    """Over the class picked at the start. To lower the likeliest class would walk a flipped row back."""
    changed = np.tile(x, (len(values), 1))
    changed[:, index] = values.ravel()
    chances = scorer.all(changed).reshape(*values.shape, -1)
    is_own = np.arange(chances.shape[-1]) == picked[:, None]
    return np.asarray(np.where(is_own, -np.inf, chances).max(-1) - (chances * is_own).sum(-1))


def _search(goal: Goal, start: np.ndarray, choices: Choices) -> np.ndarray:
    """Feature by feature, keep the end of its range that does most for the goal."""
    x = start.copy()
    for index, ends in choices.items():
        values = np.array([x[:, index], *ends])
        x[:, index] = values[goal(x, index, values).argmax(0), np.arange(len(x))]
    return x
