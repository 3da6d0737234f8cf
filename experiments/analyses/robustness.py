"""How easily small changes flip decisions, and how far the held-out rows have drifted from training."""

import numpy as np

from auditfolio.experiments.context import Context, NotApplicable, Result
from auditfolio.experiments.data.bins import Bins
from auditfolio.experiments.data.column import Column
from auditfolio.experiments.stats import intervals
from auditfolio.experiments.stats.univariate import halves, univariate_auc
from auditfolio.experiments.stats.verdicts import MIN_ROWS, compare
from auditfolio.findings import Detail, Finding
from auditfolio.specs.analyses.robustness import Moved, Shift
from auditfolio.specs.settings import WithEffort

# Each number may move by up to this many of its standard deviations.
BUDGETS = (0.02, 0.05, 0.1, 0.2)
MAX_ROWS = 500
DRIFT_ROWS = 20_000
# The lower end of the interval of an AUC, above which a column has drifted.
DRIFT = 0.56
# A state's share has shifted if it surely moves by more than this, or to under this part of itself or back.
SHIFT, SHIFT_RATIO = 0.12, 2 / 3


def run(context: Context[WithEffort]) -> Result:
    context.need_model()
    features, model = context.dataset.features, context.model
    numbers = [
        index for index, column in enumerate(features) if column.kind == "number" and column.low < column.high
    ]
    if not numbers:
        raise NotApplicable("No feature is a number, so none can change by a small amount.")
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
            findings.append(intervals.rate(flipped, rows.people).finding(metric, at=budget, detail=detail))
    if not findings:
        raise NotApplicable("Every number is whole, and a single step is more than a small change.")
    return Result(findings)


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


def run_on_table(context: Context[WithEffort]) -> Result:
    dataset, rng = context.dataset, context.rng()
    if not len(dataset.train):
        raise NotApplicable("There are no training rows to compare the held-out rows with.")
    sides = [rows.at_most(DRIFT_ROWS, rng) for rows in (dataset.train, dataset.test)]
    table = np.vstack([np.column_stack([rows.x, rows.y]) for rows in sides])
    held_out, people = np.arange(len(table)) >= len(sides[0]), np.concatenate([rows.people for rows in sides])
    half = halves(people, rng)
    findings: list[Finding] = []
    for column, values in zip((*dataset.features, dataset.column(dataset.target)), table.T, strict=True):
        if auc := univariate_auc(values, column.is_category, held_out, people, half):
            shift = _shifted_share(column, values, held_out, people, intervals.ALPHA / table.shape[1])
            verdict = "drifted" if auc.low > DRIFT or shift else None
            findings.append(
                auc.finding("drift", feature=column.name, verdict=verdict, detail=shift or Detail())
            )
    return Result(findings)


def _shifted_share(
    column: Column, values: np.ndarray, held_out: np.ndarray, people: np.ndarray, alpha: float
) -> Shift | None:
    """The AUC hardly moves when a rare state triples, so shares are also compared, as groups' rates are."""
    bins = Bins.of(column, values)
    codes = bins.codes(values)
    states = np.flatnonzero(np.bincount(codes) >= max(MIN_ROWS, len(codes) / 100))
    shifts = []
    for code in states:
        after, before = (
            intervals.Rate.of(codes[side] == code, people[side]).estimate(alpha / len(states))
            for side in (held_out, ~held_out)
        )
        if compare(after, before, SHIFT, SHIFT_RATIO).verdict == "disparity":
            shifts.append(Shift(state=bins.state(int(code)), before=before.value, after=after.value))
    return max(shifts, key=lambda shift: abs(shift.after - shift.before), default=None)
