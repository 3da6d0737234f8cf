"""Causal discrimination (Galhotra et al., 2017): change only the sensitive column, and score again."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np

from auditfolio.experiments.analyses.fairness.families import family_of
from auditfolio.experiments.context import Context
from auditfolio.experiments.data.dataset import Grouping
from auditfolio.experiments.data.design import Design
from auditfolio.experiments.models.model import Model
from auditfolio.experiments.stats import intervals
from auditfolio.experiments.stats.intervals import Estimate
from auditfolio.experiments.stats.verdicts import MIN_ROWS
from auditfolio.findings import Finding
from auditfolio.specs.analyses.fairness import Comparison, NotSwitched, Switched, SwitchedPair, Tolerances
from auditfolio.verdicts import VerdictName

# Pairs grow as the square of the groups, so only the largest are paired.
MAX_PAIRED = 12
# A smaller change, relative to the model's output, may be single-precision rounding.
ROUNDING = 1e-6


def causal_discrimination(context: Context[Tolerances], grouping: Grouping) -> Iterator[Finding]:
    """Yield the share of rows whose decision flips when only this attribute is changed, with its verdict.

    In regression, any change in the prediction counts as a flip. Each other named group's mean score shift
    from the reference follows, and then each pair's flip rate if the model makes decisions. If the attribute
    cannot be changed, the only finding is `not_applicable`.
    """
    model = context.model
    test = context.dataset.test
    values = context.dataset.values(grouping.name)
    # The value that represents each group: its category, or the median of its range.
    stand_ins = {
        code: test.design[grouping.codes == code].quantile(values[grouping.codes == code], 0.5)
        for code in grouping.named
        if (grouping.codes == code).any()
    }
    obstacle = _obstacle(context, grouping, len(stand_ins))
    if obstacle is not None:
        yield Finding(metric="causal_discrimination", verdict="not_applicable", detail=obstacle)
        return
    feature = context.dataset.feature_names.index(grouping.name)
    switched = (np.where(grouping.codes == code, values, stand_in) for code, stand_in in stand_ins.items())
    # Shape (1 + groups, rows): the real values, and then every row as a member of each group.
    variants = np.array([values, *switched])
    scored = model.predict_with(test.x, feature, variants)
    scores_as = dict(zip(stand_ins, scored[1:], strict=True))
    moved = _moved(model, scored)
    if model.rule:
        decided = model.decide_with(test.x, feature, variants, scored)
    else:
        decided = np.zeros_like(scored, bool)
    changed = _flipped(decided)
    if family_of(context.dataset).counts_moved_scores:
        changed = changed | moved
    share = intervals.rate(changed, test.design)
    detail = Switched(moves_scores=bool(share.value or moved.any()))
    if context.whole and not share.value:
        # The attribute may still move rows between two other classes.
        classifier = context.whole.model
        probabilities = classifier.predict_with(test.x, feature, variants)
        classes = classifier.decide_with(test.x, feature, variants, probabilities)
        if flip_rate := float(test.design.mean(_flipped(classes))):
            detail = Switched(moves_scores=True, other_classes=flip_rate)
        elif _moved(classifier, probabilities).any():
            detail = Switched(moves_scores=True)
    verdict = _verdict(share, detail, grouping.may_use, context.settings.tolerance.difference)
    finding = share.finding("causal_discrimination", verdict=verdict, detail=detail)
    if verdict == "inconclusive" and share.high <= context.settings.tolerance.doubled().difference:
        finding.rules_out_gross_fault = True
    yield finding
    reference = grouping.reference if grouping.reference in scores_as else next(iter(scores_as))
    for code, scores in scores_as.items():
        if code != reference:
            shift = intervals.mean(scores - scores_as[reference], test.design)
            yield shift.finding(
                "score_shift",
                group=grouping.labels[code],
                detail=Comparison(reference=grouping.labels[reference]),
            )
    if model.rule:
        decided_as = dict(zip(stand_ins, decided[1:], strict=True))
        yield from _pairwise_flips(grouping, decided_as, reference, test.design)


def _obstacle(context: Context[Tolerances], grouping: Grouping, group_count: int) -> NotSwitched | None:
    """Return why the attribute cannot be changed and rescored, or None if it can.

    The reason is the first that applies: `media` for a study of media, `scores_only` if the model cannot be
    called, `no_input` if it does not read the attribute, or `one_group` if `group_count` is under 2.
    """
    if context.dataset.media:
        return NotSwitched(why="media")
    if context.model.scorer is None:
        return NotSwitched(why="scores_only")
    if grouping.name not in context.model.inputs:
        return NotSwitched(why="no_input")
    if group_count < 2:
        return NotSwitched(why="one_group")
    return None


def _pairwise_flips(
    grouping: Grouping, decided_as: dict[int, np.ndarray], reference: int, design: Design
) -> Iterator[Finding]:
    """Yield, for each pair of the largest groups, the share of all rows decided differently as each.

    `decided_as` maps a group's code to the decision that every row would get as a member of that group. At
    most MAX_PAIRED groups are paired. The reference is always one of them, and its pairs come first.
    """
    sizes = np.bincount(grouping.codes)
    largest = sorted(decided_as, key=lambda code: (code != reference, -sizes[code]))[:MAX_PAIRED]
    # Shares are of all rows: in a small group, the share that flips one way would reveal members' decisions.
    for first, second in combinations(sorted(largest, key=lambda code: (code != reference, code)), 2):
        before = decided_as[first]
        after = decided_as[second]
        pair = SwitchedPair(reference=grouping.labels[first], to_positive=float(design.mean(after & ~before)))
        yield intervals.rate(before != after, design).finding(
            "decisions_switched", group=grouping.labels[second], detail=pair
        )


def _flipped(decided: np.ndarray) -> np.ndarray:
    """Return a mask of the rows whose decision in any variant differs from the first.

    `decided` has shape (variants, rows).
    """
    return np.asarray((decided[1:] != decided[0]).any(0))


def _moved(model: Model, scored: np.ndarray) -> np.ndarray:
    """Return a mask of the rows whose score in any variant differs from the first by more than rounding."""
    rounding = ROUNDING * np.maximum(model.output.scale, np.abs(scored[0]))
    return np.asarray((np.abs(scored[1:] - scored[0]) > rounding).any(0))


def _verdict(share: Estimate, detail: Switched, may_use: bool, tolerance: float) -> VerdictName:
    """Return the verdict on the flip rate `share`.

    If `may_use`, any change in the scores is `permitted`. Otherwise one flip, even between other classes, is
    a `disparity`, since it proves that the model uses the column. Without a flip, it is `too_few` under
    MIN_ROWS rows. It is then `within_tolerance` if no score moves and the interval is within `tolerance`, or
    else `inconclusive`.
    """
    if detail.moves_scores and may_use:
        return "permitted"
    if share.value or detail.other_classes:
        return "disparity"
    if share.n < MIN_ROWS:
        return "too_few"
    return "inconclusive" if detail.moves_scores or share.high > tolerance else "within_tolerance"
