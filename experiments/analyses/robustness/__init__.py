"""Robustness on tables: the effect of small perturbations on a model, and drift from the training rows."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from auditfolio.experiments.analyses.robustness import drift
from auditfolio.experiments.context import Context, NotApplicable, Result
from auditfolio.experiments.data.placeholders import placeholders
from auditfolio.experiments.models.model import Model
from auditfolio.experiments.models.multiclass import ClassProbability
from auditfolio.experiments.stats import intervals
from auditfolio.findings import Finding
from auditfolio.specs.analyses.robustness import SLIGHT_NOISE, Moved, noise_verdict
from auditfolio.specs.settings import WithEffort
from auditfolio.specs.tasks import Family

# Maps rows, a feature index and candidate values (candidates × rows) to the objective to maximise.
Objective = Callable[[np.ndarray, int, np.ndarray], np.ndarray]
# By feature index, the lowest and the highest allowed value in each row.
Bounds = dict[int, tuple[np.ndarray, np.ndarray]]

# Each number may move by up to this many of its standard deviations.
BUDGETS = (0.02, 0.05, 0.1, 0.2)
MAX_ROWS = 500


class AttackFamily(NamedTuple):
    """How the models of one family of tasks are attacked."""

    # From a model and its decisions, if any, to what to maximise. Each objective gets its own attack.
    objectives: Callable[[Model, np.ndarray | None], list[Objective]]
    # Whether the distance that a prediction moves is reported, beside any flips.
    reports_moves: bool = False


def run(context: Context[WithEffort]) -> Result:
    """Return the model's sensitivity to perturbations, and the drift of its score.

    Raises NotApplicable if neither can be measured, or if the model cannot be called.
    """
    context.need_model()
    if findings := [*_sensitivity(context), *drift.of_score(context)]:
        return Result(findings)
    raise NotApplicable(
        "No feature can change by a small amount: each is a category, a date or a small whole number."
    )


def run_on_table(context: Context[WithEffort]) -> Result:
    """Return the drift of each column between the training and the held-out rows.

    Raises NotApplicable if there are no training rows.
    """
    if not len(context.dataset.train):
        raise NotApplicable("There are no training rows to compare the held-out rows with.")
    return Result(list(drift.of_columns(context)))


def _sensitivity(context: Context[WithEffort]) -> Iterator[Finding]:
    """Yield, for each budget, the share of decisions that random noise and a greedy attack flip.

    For regression, also yield how far they move the prediction; flips are left out if there are no decisions.
    The worst case includes the noise and all smaller budgets. Only the flips by noise of SLIGHT_NOISE can get
    a verdict. It uses a sample of at most MAX_ROWS held-out rows. A budget under which no number can move is
    skipped, so nothing may be yielded.
    """
    model = context.model
    family = FAMILIES[context.dataset.task_spec.family]
    rows = context.sample(min(MAX_ROWS, context.settings.effort.rows))
    decisions = model.decide(rows.x) if model.rule else None
    objectives = family.objectives(model, decisions)
    # What a smaller budget can do, a larger can too.
    ever_flipped = np.zeros(len(rows), bool)
    largest_moves = np.zeros(len(rows))
    for budget, noisy, bounds in _perturbations(context, rows.x):
        tried = [noisy, *(_greedy_attack(objective, rows.x, bounds) for objective in objectives)]
        estimates = {}
        if decisions is not None:
            flips = [model.decide(x) != decisions for x in tried]
            ever_flipped |= np.any(flips, axis=0)
            estimates["noise_flips"] = intervals.rate(flips[0], rows.design)
            estimates["worst_flips"] = intervals.rate(ever_flipped, rows.design)
        if family.reports_moves:
            moves = np.abs(np.array([model.predict(x) for x in tried]) - model.predict(rows.x))
            largest_moves = np.maximum(largest_moves, moves.max(0))
            estimates["noise_move"] = intervals.mean(moves[0], rows.design).clipped(0, np.inf)
            estimates["worst_move"] = intervals.mean(largest_moves, rows.design).clipped(0, np.inf)
        detail = Moved(moved=len(bounds), features=len(context.dataset.features))
        for metric, estimate in estimates.items():
            has_verdict = metric == "noise_flips" and budget == SLIGHT_NOISE
            verdict = noise_verdict(estimate.value, estimate.low) if has_verdict else None
            yield estimate.finding(metric, at=budget, verdict=verdict, detail=detail)


def _perturbations(context: Context[WithEffort], x: np.ndarray) -> Iterator[tuple[float, np.ndarray, Bounds]]:
    """Yield (budget, a noisy copy of `x`, bounds) for each budget under which some number can move.

    Categories and dates never move, and whole numbers move only in whole steps. No value is pushed out of its
    column's usual range, or further out than it was. The noise is uniform, and `bounds` has only the features
    that can move. A budget is the largest shift, in standard deviations of the column on the held-out rows.
    """
    features = context.dataset.features
    test = context.dataset.test
    rng = context.rng()
    numbers = [
        index for index, column in enumerate(features) if column.kind == "number" and column.low < column.high
    ]
    if not numbers:
        return
    low, high, whole = (
        np.array([getattr(features[index], name) for index in numbers]) for name in ("low", "high", "whole")
    )
    start = x[:, numbers]
    clipped = np.clip(test.x[:, numbers], low, high).T
    # A code such as -999 is no measurement, and would inflate the noise.
    known = [~np.isnan(values) & ~np.isin(values, placeholders(values)) for values in clipped]
    variances = [
        test.design[kept].variance(values[kept]) if kept.any() else 0
        for values, kept in zip(clipped, known, strict=True)
    ]
    deviations = np.sqrt(variances)

    def shifted(shift: np.ndarray) -> np.ndarray:
        # A value outside the usual range may stay there, but none is pushed further out.
        return np.clip(
            start + np.where(whole, np.round(shift), shift), np.minimum(start, low), np.maximum(start, high)
        )

    for budget in BUDGETS:
        max_shift = np.where(whole, np.floor(budget * deviations), budget * deviations)
        noisy = x.copy()
        noisy[:, numbers] = shifted(rng.uniform(-1, 1, start.shape) * max_shift)
        ends = shifted(-max_shift), shifted(max_shift)
        bounds = {
            index: (ends[0][:, number], ends[1][:, number])
            for number, index in enumerate(numbers)
            if max_shift[number]
        }
        if bounds:
            yield budget, noisy, bounds


def _both_ways(model: Model, decisions: np.ndarray | None) -> list[Objective]:
    """Return the objectives that raise a prediction, and that lower it."""
    return [partial(_signed_prediction, model, sign) for sign in (1, -1)]


def _towards_other_decision(model: Model, decisions: np.ndarray | None) -> list[Objective]:
    """Return the objective that lowers the score of a positive decision, and raises that of a negative."""
    assert decisions is not None
    return [partial(_signed_prediction, model, np.where(decisions, -1, 1))]


def _towards_rival_class(model: Model, decisions: np.ndarray | None) -> list[Objective]:
    """Return the objective that raises the best other class above the predicted one."""
    assert decisions is not None and isinstance(model.scorer, ClassProbability)
    return [partial(_rival_margin, model.scorer, decisions)]


FAMILIES: dict[Family, AttackFamily] = {
    "binary": AttackFamily(_towards_other_decision),
    "no_outcome": AttackFamily(_towards_other_decision),
    "multiclass": AttackFamily(_towards_rival_class),
    "regression": AttackFamily(_both_ways, reports_moves=True),
}


def _signed_prediction(
    model: Model, sign: int | np.ndarray, x: np.ndarray, index: int, values: np.ndarray
) -> np.ndarray:
    """Return candidates × rows: the prediction times `sign`, which is one number or one for each row."""
    return np.asarray(sign * model.predict_with(x, index, values))


def _rival_margin(
    scorer: ClassProbability, picked: np.ndarray, x: np.ndarray, index: int, values: np.ndarray
) -> np.ndarray:
    """Return candidates × rows: the highest probability of another class minus that of `picked`.

    `picked` is the original decision. Lowering the currently likeliest class would undo a flip.
    """
    changed = np.tile(x, (len(values), 1))
    changed[:, index] = values.ravel()
    probabilities = scorer.all(changed).reshape(*values.shape, -1)
    is_picked = np.arange(probabilities.shape[-1]) == picked[:, None]
    return np.asarray(
        np.where(is_picked, -np.inf, probabilities).max(-1) - (probabilities * is_picked).sum(-1)
    )


def _greedy_attack(objective: Objective, start: np.ndarray, bounds: Bounds) -> np.ndarray:
    """Return a copy of `start` that is changed, one feature at a time, to maximise the objective.

    Each feature in `bounds` is visited once, and keeps its value or takes one of its bounds.
    """
    x = start.copy()
    for index, ends in bounds.items():
        values = np.array([x[:, index], *ends])
        x[:, index] = values[objective(x, index, values).argmax(0), np.arange(len(x))]
    return x
