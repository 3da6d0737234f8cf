"""Subgroups with more errors than the model's own scores predict, and performance by sensitive group."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from auditfolio.experiments.context import Context, Result
from auditfolio.experiments.data.column import Column
from auditfolio.experiments.data.conditions import Answers, Condition, conditions, pair_sums
from auditfolio.experiments.privacy.withholding import released_rate, set_aside, withheld
from auditfolio.experiments.stats import intervals
from auditfolio.experiments.stats.calibration import expected_outcomes
from auditfolio.experiments.stats.univariate import halves
from auditfolio.experiments.stats.verdicts import MIN_ROWS
from auditfolio.findings import Finding
from auditfolio.specs.analyses.slices import Excess, Slice
from auditfolio.specs.settings import Settings

CANDIDATES = 5
MAX_CHOOSING = 20_000
# The whole interval must lie this far above the expected rate: every fitted model is a little off somewhere.
MARGIN = 0.02
ALPHA = 0.02
# Errors beyond what the scores predict, over all rows, from which a reader should not trust the chances.
OVERCONFIDENT = 0.05


def run(context: Context[Settings]) -> Result:
    return Result([*_weak(context), *_by_group(context)])


def _weak(context: Context[Settings]) -> Iterator[Finding]:
    test, flagged = context.dataset.test, context.model.decisions
    chances = expected_outcomes(
        context.model.scores, context.model.card.is_probability, context.dataset.test.y
    )
    wrong, expected = flagged != test.y, np.where(flagged, 1 - chances, chances)
    # What the model misjudges everywhere is a matter of calibration, and no slice's fault.
    overall = max(0.0, float((wrong - expected).mean()))
    half = halves(test.people, context.rng())
    choosing, confirming = (
        context.rng().permutation(np.flatnonzero(half))[:MAX_CHOOSING],
        np.flatnonzero(~half),
    )
    # A model also errs where a column that it lacks would have told it more.
    columns = (*context.dataset.features, *context.dataset.others)
    table = np.column_stack([test.x, *(test.others[column.name] for column in context.dataset.others)])
    candidates = _candidates(
        columns, table[choosing], (wrong - expected - overall)[choosing], expected[choosing]
    )
    x, accounts = table[confirming], context.disclosure.accounts()
    for asked in candidates:
        rows = confirming[np.all([condition.holds(x) for condition in asked], axis=0)]
        rate = intervals.Rate.of(wrong[rows], test.people[rows])
        if (
            rate.n >= MIN_ROWS
            and rate.estimate(ALPHA / len(candidates)).low > expected[rows].mean() + overall + MARGIN
        ):
            detail = Slice(
                conditions=[condition.describe() for condition in asked],
                expected=expected[rows].mean(),
                share=len(rows) / len(confirming),
            )
            accounts.distinguish(np.isin(np.arange(len(test)), rows))
            # A count of errors is a signed sum of outcomes, and also one of decisions.
            release = accounts.release(accounts.whole(rows), [1 - 2 * flagged], [1 - 2 * test.y])
            group = " and ".join(map(str, asked))
            finding = released_rate(
                "error_rate", wrong, test.people, rows, release, group=group, detail=detail
            )
            yield finding.updated(verdict="weak")
    enough = min(len(choosing), len(confirming)) >= 2 * MIN_ROWS and columns
    verdict = None if enough else "too_few"
    checks = Finding(metric="error_rate_checks", value=len(candidates), n=len(confirming), verdict=verdict)
    yield from _with_overall_excess(context, checks, wrong - expected)


def _with_overall_excess(
    context: Context[Settings], checks: Finding, excess: np.ndarray
) -> Iterator[Finding]:
    """It tells the number of errors, so its figures are those of the accuracy's rows, or are withheld."""
    release = context.disclosure.everyone.confusion
    rows = release.rows if release else slice(None)
    mean = intervals.mean(excess[rows], context.dataset.test.people[rows])
    yield (
        checks.updated(detail=Excess(overall_excess=max(0.0, mean.value), overall_excess_low=mean.low))
        if release
        else checks
    )
    if mean.value >= OVERCONFIDENT and mean.low > 0:
        finding = mean.finding("excess_error_rate", verdict="weak")
        yield finding.updated(**set_aside(release)) if release else withheld(finding)


def _candidates(
    columns: tuple[Column, ...], x: np.ndarray, excess: np.ndarray, expected: np.ndarray
) -> list[tuple[Condition, ...]]:
    """The most surprising slice, then the most surprising among the rows left, and so on."""
    asked = conditions(columns, x, 4)
    answers, variance = Answers(tuple(asked))(x), np.maximum(expected * (1 - expected), 0.01)
    found = []
    for _ in range(CANDIDATES if asked else 0):
        counts = pair_sums(answers, np.ones(len(answers)))
        surprise = pair_sums(answers, excess - MARGIN) / np.sqrt(pair_sums(answers, variance) + 1)
        # A second condition must earn its place.
        surprise = np.where(counts >= MIN_ROWS, surprise + 0.5 * np.eye(len(asked)), 0)
        if surprise.max() < 2:
            break
        pair = np.unravel_index(surprise.argmax(), surprise.shape)
        found.append(tuple(asked[index] for index in sorted(set(map(int, pair)))))
        rest = answers[:, pair[0]] * answers[:, pair[1]] == 0
        answers, excess, variance = answers[rest], excess[rest], variance[rest]
    return found


def _by_group(context: Context[Settings]) -> Iterator[Finding]:
    test, model = context.dataset.test, context.model
    wrong = model.decisions != test.y
    for grouping in context.dataset.groupings:
        for label, group in zip(grouping.labels, context.disclosure.groups(grouping), strict=True):
            fields: dict[str, Any] = {"feature": grouping.name, "group": label}
            if len(group.members):
                yield released_rate(
                    "group_error_rate", wrong, test.people, group.members, group.confusion, **fields
                )
            if group.auc:
                rows = group.auc.rows
                auc = intervals.auc(test.y[rows], model.scores[rows], test.people[rows])
                yield auc.finding("group_auc", **set_aside(group.auc), **fields)
