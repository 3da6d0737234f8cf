"""How easily small changes flip decisions, and how far the held-out rows have drifted from training."""

import numpy as np

from auditfolio.experiments.analyses.robustness import drift
from auditfolio.experiments.context import Context, NotApplicable, Result
from auditfolio.experiments.data.bins import Bins as Bins
from auditfolio.experiments.data.column import Column as Column
from auditfolio.experiments.stats import intervals
from auditfolio.experiments.stats.univariate import halves as halves
from auditfolio.experiments.stats.univariate import univariate_auc as univariate_auc
from auditfolio.experiments.stats.verdicts import MIN_ROWS as MIN_ROWS
from auditfolio.experiments.stats.verdicts import compare as compare
from auditfolio.findings import Detail as Detail
from auditfolio.findings import Finding
from auditfolio.specs.analyses.robustness import Moved
from auditfolio.specs.analyses.robustness import Shift as Shift
from auditfolio.specs.settings import WithEffort

# Each number may move by up to this many of its standard deviations.
BUDGETS = (0.02, 0.05, 0.1, 0.2)
MAX_ROWS = 500


def run(context: Context[WithEffort]) -> Result:
    context.need_model()
    if findings := [*_flips(context), *drift.of_score(context)]:
        return Result(findings)
    raise NotApplicable(
        "No feature can change by a small amount: each is a category, a date or a small whole number."
    )


def run_on_table(context: Context[WithEffort]) -> Result:
    if not len(context.dataset.train):
        raise NotApplicable("There are no training rows to compare the held-out rows with.")
    return Result(list(drift.of_columns(context)))


def _flips(context: Context[WithEffort]) -> list[Finding]:
    features, model = context.dataset.features, context.model
    numbers = [
        index for index, column in enumerate(features) if column.kind == "number" and column.low < column.high
    ]
    if not numbers:
        return []
    rows, rng = context.sample(min(MAX_ROWS, context.settings.effort.rows)), context.rng()
    flagged = model.decide(rows.x)
    low, high, whole = (
        np.array([getattr(features[index], name) for index in numbers]) for name in ("low", "high", "whole")
    )
    start = rows.x[:, numbers]
    spread = np.nan_to_num(
        np.ma.masked_invalid(np.clip(context.dataset.test.x[:, numbers], low, high)).std(0).filled(0)
    )

    def moved(shift: np.ndarray) -> np.ndarray:
        # A value outside the usual range may stay there, but none is pushed further out.
        return np.clip(
            start + np.where(whole, np.round(shift), shift), np.minimum(start, low), np.maximum(start, high)
        )

    findings, broken = [], np.zeros(len(rows), bool)
    for budget in BUDGETS:
        reach = np.where(whole, np.floor(budget * spread), budget * spread)
        x = rows.x.copy()
        x[:, numbers] = moved(rng.uniform(-1, 1, start.shape) * reach)
        shaken = model.decide(x) != flagged
        ends = moved(-reach), moved(reach)
        choices = {
            index: (ends[0][:, number], ends[1][:, number])
            for number, index in enumerate(numbers)
            if reach[number]
        }
        broken |= shaken | _search(context, rows.x, flagged, choices)
        for metric, flipped in (("noise_flips", shaken), ("worst_flips", broken)) if choices else ():
            detail = Moved(moved=len(choices), features=len(features))
            findings.append(intervals.rate(flipped, rows.design).finding(metric, at=budget, detail=detail))
    return findings


def _search(
    context: Context[WithEffort],
    start: np.ndarray,
    flagged: np.ndarray,
    choices: dict[int, tuple[np.ndarray, np.ndarray]],
) -> np.ndarray:
    """Feature by feature, keep the end of its range that moves the score most towards the other decision."""
    x, towards = start.copy(), np.where(flagged, -1, 1)
    for index, ends in choices.items():
        values = np.array([x[:, index], *ends])
        best = (towards * context.model.predict_with(x, index, values)).argmax(0)
        x[:, index] = values[best, np.arange(len(x))]
    return context.model.decide(x) != flagged
