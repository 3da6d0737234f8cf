"""Subgroups with more errors than the model's own scores predict, and performance by sensitive group."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from auditfolio.experiments.analyses.slices.search import Search
from auditfolio.experiments.context import Context, Result
from auditfolio.experiments.data.column import Column as Column
from auditfolio.experiments.data.conditions import Answers as Answers
from auditfolio.experiments.data.conditions import Condition as Condition
from auditfolio.experiments.data.conditions import conditions as conditions
from auditfolio.experiments.data.conditions import pair_sums as pair_sums
from auditfolio.experiments.privacy.withholding import released_rate, set_aside, withheld
from auditfolio.experiments.stats import intervals
from auditfolio.experiments.stats.calibration import expected_outcomes, score_bands
from auditfolio.experiments.stats.power import detectable
from auditfolio.experiments.stats.univariate import halves
from auditfolio.experiments.stats.verdicts import MIN_ROWS as MIN_ROWS
from auditfolio.findings import Finding
from auditfolio.specs.analyses.slices import Excess, OfShare, Slice
from auditfolio.specs.settings import Settings

MAX_CHOOSING = 20_000
# A search that could miss this excess of errors, which doubles those of a good model, is inconclusive.
LARGE = 0.15
# Scores in one of this many bands count as alike.
BANDS = 10
# Errors beyond what the scores predict, over all rows, from which a reader should not trust the chances.
OVERCONFIDENT = 0.05


def run(context: Context[Settings]) -> Result:
    return Result([*_weak(context), *_by_group(context)])


def search_for(context: Context[Settings]) -> Search:
    dataset, model, test = context.dataset, context.model, context.dataset.test
    chances = expected_outcomes(model.scores, model.card.is_probability, test)
    half = halves(test.design.people, context.rng())
    return Search(
        # A model also errs where a column that it lacks would have told it more.
        columns=(*dataset.features, *dataset.others),
        x=np.column_stack([test.x, *(test.others[column.name] for column in dataset.others)]),
        wrong=model.decisions != test.y,
        expected=np.where(model.decisions, 1 - chances, chances),
        design=test.design,
        choosing=context.rng().permutation(np.flatnonzero(half))[:MAX_CHOOSING],
        confirming=np.flatnonzero(~half),
    )


def _weak(context: Context[Settings]) -> Iterator[Finding]:
    test, model, search = context.dataset.test, context.model, search_for(context)
    accounts, fresh = context.disclosure.accounts(), len(search.confirming)
    for asked, rows in search.weak():
        detail = Slice(
            conditions=[condition.describe() for condition in asked],
            expected=search.expected[rows].mean(),
            share=len(rows) / fresh,
        )
        accounts.distinguish(np.isin(np.arange(len(test)), rows))
        # A count of errors is a signed sum of outcomes, and also one of decisions.
        release = accounts.release(accounts.whole(rows), [1 - 2 * model.decisions], [1 - 2 * test.y])
        group = " and ".join(map(str, asked))
        finding = released_rate(
            "error_rate", search.wrong, test.design, rows, release, group=group, detail=detail
        )
        yield finding.updated(verdict="weak")
    verdict = None if search.is_possible else "too_few"
    checks = Finding(metric="error_rate_checks", value=len(search.candidates), n=fresh, verdict=verdict)
    if model.card.is_probability:
        yield from _with_overall_excess(context, checks, search.wrong - search.expected)
    else:
        # Such scores promise no error rate, so they cannot be overconfident.
        yield checks
    if search.is_possible:
        yield detectable_excess(context, search)


def detectable_excess(context: Context[Settings], search: Search) -> Finding:
    model = context.model
    peers = score_bands(model.scores, 1 if model.card.is_probability else BANDS)
    size, share = search.detectable(peers, context.rng())
    return detectable("detectable_excess", size, LARGE, n=len(peers), detail=OfShare(share=share))


def _with_overall_excess(
    context: Context[Settings], checks: Finding, excess: np.ndarray
) -> Iterator[Finding]:
    """It tells the number of errors, so its figures are those of the accuracy's rows, or are withheld."""
    release = context.disclosure.everyone.confusion
    rows = release.rows if release else slice(None)
    mean = intervals.mean(excess[rows], context.dataset.test.design[rows])
    yield (
        checks.updated(detail=Excess(overall_excess=max(0.0, mean.value), overall_excess_low=mean.low))
        if release
        else checks
    )
    if mean.value >= OVERCONFIDENT and mean.low > 0:
        finding = mean.finding("excess_error_rate", verdict="weak")
        yield finding.updated(**set_aside(release)) if release else withheld(finding)


def _by_group(context: Context[Settings]) -> Iterator[Finding]:
    test, model = context.dataset.test, context.model
    wrong = model.decisions != test.y
    for grouping in context.dataset.groupings:
        for label, group in zip(grouping.labels, context.disclosure.groups(grouping), strict=True):
            fields: dict[str, Any] = {"feature": grouping.name, "group": label}
            if len(group.members):
                yield released_rate(
                    "group_error_rate", wrong, test.design, group.members, group.confusion, **fields
                )
            if group.auc:
                rows = group.auc.rows
                auc = intervals.auc(test.y[rows], model.scores[rows], test.design[rows])
                yield auc.finding("group_auc", **set_aside(group.auc), **fields)
