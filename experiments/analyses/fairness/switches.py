"""Causal discrimination: change only the sensitive column, and score again."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np

from auditfolio.experiments.context import Context
from auditfolio.experiments.data.dataset import Grouping
from auditfolio.experiments.models.model import Model
from auditfolio.experiments.stats import intervals
from auditfolio.experiments.stats.intervals import Estimate
from auditfolio.experiments.stats.verdicts import MIN_ROWS
from auditfolio.findings import Finding
from auditfolio.specs.analyses.fairness import Comparison, NotSwitched, Switched, SwitchedPair, Tolerances

# Pairs grow as the square of the groups, so only the largest are paired.
MAX_PAIRED = 12
# A smaller change, for the size of the model's output, may be rounding in single precision.
ROUNDING = 1e-6


def causal_discrimination(context: Context[Tolerances], grouping: Grouping) -> Iterator[Finding]:
    model, test = context.model, context.dataset.test
    values = context.dataset.values(grouping.name)
    stand_ins = {
        code: test.design[grouping.codes == code].quantile(values[grouping.codes == code], 0.5)
        for code in grouping.named
        if (grouping.codes == code).any()
    }
    if context.dataset.media:
        yield Finding(
            metric="causal_discrimination", verdict="not_applicable", detail=NotSwitched(why="media")
        )
        return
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
    others = (np.where(grouping.codes == code, values, stand_in) for code, stand_in in stand_ins.items())
    lines = np.array([values, *others])
    scored = model.predict_with(test.x, feature, lines)
    as_group, moved = dict(zip(stand_ins, scored[1:], strict=True)), _moved(model, scored)
    decided = model.decide_with(test.x, feature, lines, scored) if model.rule else np.zeros_like(scored, bool)
    # A predicted amount is itself what a person gets, such as a price.
    share = intervals.rate(_turned(decided) | (moved & context.dataset.is_amount), test.design)
    detail = Switched(moves_scores=bool(share.value or moved.any()))
    if context.whole and not share.value:
        whole = context.whole.model
        chances = whole.predict_with(test.x, feature, lines)
        if picks := float(test.design.mean(_turned(whole.decide_with(test.x, feature, lines, chances)))):
            detail = Switched(moves_scores=True, other_classes=picks)
        elif _moved(whole, chances).any():
            detail = Switched(moves_scores=True)
    verdict = _verdict(share, detail, grouping.may_use, context.settings.tolerance.difference)
    finding = share.finding("causal_discrimination", verdict=verdict, detail=detail)
    if verdict == "inconclusive" and share.high <= context.settings.tolerance.doubled().difference:
        finding.rules_out_gross_fault = True
    yield finding
    start = grouping.reference if grouping.reference in as_group else next(iter(as_group))
    for code, scores in as_group.items():
        if code != start:
            shift = intervals.mean(scores - as_group[start], test.design)
            yield shift.finding(
                "score_shift",
                group=grouping.labels[code],
                detail=Comparison(reference=grouping.labels[start]),
            )
    if not model.rule:
        return
    decided_as, sizes = dict(zip(stand_ins, decided[1:], strict=True)), np.bincount(grouping.codes)
    largest = sorted(stand_ins, key=lambda code: (code != start, -sizes[code]))[:MAX_PAIRED]
    # Over all rows: within a small group, a share that turns one way would tell its members' decisions.
    for first, second in combinations(sorted(largest, key=lambda code: (code != start, code)), 2):
        before, after = decided_as[first], decided_as[second]
        pair = SwitchedPair(
            reference=grouping.labels[first], to_positive=float(test.design.mean(after & ~before))
        )
        yield intervals.rate(before != after, test.design).finding(
            "decisions_switched", group=grouping.labels[second], detail=pair
        )


def _turned(decided: np.ndarray) -> np.ndarray:
    """Marks the rows whose decision in the first line differs in any other."""
    return np.asarray((decided[1:] != decided[0]).any(0))


def _moved(model: Model, scored: np.ndarray) -> np.ndarray:
    rounding = ROUNDING * np.maximum(model.output.scale, np.abs(scored[0]))
    return np.asarray((np.abs(scored[1:] - scored[0]) > rounding).any(0))


def _verdict(share: Estimate, detail: Switched, may_use: bool, tolerance: float) -> str:
    """One changed decision proves that the column is used, so there is no chance to allow for."""
    if detail.moves_scores and may_use:
        return "permitted"
    if share.value or detail.other_classes:
        return "disparity"
    if share.n < MIN_ROWS:
        return "too_few"
    return "inconclusive" if detail.moves_scores or share.high > tolerance else "within_tolerance"
