"""Causal discrimination: change only the sensitive column, and score again."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np

from auditfolio.experiments.context import Context
from auditfolio.experiments.data.dataset import Grouping
from auditfolio.experiments.stats import intervals
from auditfolio.experiments.stats.intervals import Estimate
from auditfolio.experiments.stats.verdicts import MIN_ROWS
from auditfolio.findings import Finding
from auditfolio.specs.analyses.fairness import Comparison, NotSwitched, Switched, SwitchedPair, Tolerances

# Pairs grow as the square of the groups, so only the largest are paired.
MAX_PAIRED = 12
# A smaller change of a score may be rounding in single precision.
ROUNDING = 1e-6


def causal_discrimination(context: Context[Tolerances], grouping: Grouping) -> Iterator[Finding]:
    model, test = context.model, context.dataset.test
    values = context.dataset.values(grouping.name)
    stand_ins = {
        code: np.quantile(values[grouping.codes == code], 0.5, method="lower")
        for code in grouping.named
        if (grouping.codes == code).any()
    }
    if model.scorer is None or grouping.name not in model.inputs or len(stand_ins) < 2:
        why = (
            "scores_only"
            if model.scorer is None
            else "one_group"
            if grouping.name in model.inputs
            else "no_input"
        )
        yield Finding(
            metric="causal_discrimination",
            verdict="not_applicable",
            detail=NotSwitched.model_validate({"why": why}),
        )
        return
    feature = context.dataset.feature_names.index(grouping.name)
    lines = [np.where(grouping.codes == code, values, stand_in) for code, stand_in in stand_ins.items()]
    scored = model.predict_with(test.x, feature, np.array([values, *lines]))
    as_group = dict(zip(stand_ins, scored[1:], strict=True))
    decided = model.decide_with(test.x, feature, np.array([values, *lines]), scored)
    share = intervals.rate((decided[1:] != decided[0]).any(0), test.design)
    moves = bool(share.value or np.abs(scored[1:] - scored[0]).max() > ROUNDING)
    yield share.finding(
        "causal_discrimination",
        verdict=_verdict(share, moves, grouping.may_use, context.settings.tolerance.difference),
        detail=Switched(moves_scores=moves),
    )
    start = grouping.reference if grouping.reference in as_group else next(iter(as_group))
    for code, scores in as_group.items():
        if code != start:
            shift = intervals.mean(scores - as_group[start], test.design)
            yield shift.finding(
                "score_shift",
                group=grouping.labels[code],
                detail=Comparison(reference=grouping.labels[start]),
            )
    decided_as, sizes = dict(zip(stand_ins, decided[1:], strict=True)), np.bincount(grouping.codes)
    largest = sorted(stand_ins, key=lambda code: (code != start, -sizes[code]))[:MAX_PAIRED]
    # Over all rows: within a small group, a share that turns one way would tell its members' decisions.
    for first, second in combinations(sorted(largest, key=lambda code: (code != start, code)), 2):
        before, after = decided_as[first], decided_as[second]
        detail = SwitchedPair(reference=grouping.labels[first], to_positive=float((after & ~before).mean()))
        yield intervals.rate(before != after, test.design).finding(
            "decisions_switched", group=grouping.labels[second], detail=detail
        )


def _verdict(share: Estimate, moves_scores: bool, may_use: bool, tolerance: float) -> str:
    """One changed decision proves that the column is used, so there is no chance to allow for."""
    if moves_scores and may_use:
        return "permitted"
    if share.value:
        return "disparity"
    if share.n < MIN_ROWS:
        return "too_few"
    return "inconclusive" if moves_scores or share.high > tolerance else "within_tolerance"
