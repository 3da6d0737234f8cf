"""Subgroups with more errors than is expected at their scores, and performance by sensitive group."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from auditfolio.experiments.analyses.slices.errors import Errors, Misses, misses, pieces, wrong_decisions
from auditfolio.experiments.analyses.slices.search import Search
from auditfolio.experiments.context import Context, NotApplicable, Result
from auditfolio.experiments.data.design import Design
from auditfolio.experiments.privacy.accounts import Accounts, Release
from auditfolio.experiments.privacy.withholding import few_on_a_side, released_rate, set_aside, withheld
from auditfolio.experiments.stats import intervals
from auditfolio.experiments.stats.calibration import score_bands
from auditfolio.experiments.stats.power import detectable
from auditfolio.experiments.stats.univariate import halves
from auditfolio.findings import Detail, Finding
from auditfolio.specs.analyses.slices import Excess, OfShare, OneDecision, Slice
from auditfolio.specs.settings import Settings

MAX_CHOOSING = 20_000
# The chance of a false alarm, which an amount's three searches share.
ALPHA = 0.02
# A search that could miss this excess of errors, which doubles those of a good model, is inconclusive. For an
# amount it is the model's own mean error.
LARGE = 0.15
# Scores in one of this many bands count as alike.
BANDS = 10
# Errors beyond what the scores predict, over all rows, from which a reader should not trust the chances.
OVERCONFIDENT = 0.05


def run(context: Context[Settings]) -> Result:
    if context.outcome_follows_decision and not context.model.card.has_scores:
        raise NotApplicable(
            "Nearly all rows that have an outcome got the same decision, so an error rate would only repeat "
            "the outcome's rate. The search needs scores."
        )
    return Result([*_weak(context), *_by_group(context)])


def searches_for(context: Context[Settings]) -> list[Search]:
    """One for each kind of error, over the held-out rows that have an outcome."""
    dataset, model, rows = context.dataset, context.model, context.dataset.test.with_outcome()
    kinds = misses(model, dataset.test) if dataset.is_amount else [wrong_decisions(model, dataset.test)]
    half = halves(rows.people, context.rng())
    # A model also errs where a column that it lacks would have told it more.
    columns = (*dataset.features, *dataset.others)
    x = np.column_stack([rows.x, *(rows.others[column.name] for column in dataset.others)])
    choosing = context.rng().permutation(np.flatnonzero(half))[:MAX_CHOOSING]
    return [
        Search(columns, x, errors, choosing, np.flatnonzero(~half), ALPHA / len(kinds)) for errors in kinds
    ]


def _weak(context: Context[Settings]) -> Iterator[Finding]:
    searches = context.once("searches", lambda: searches_for(context))
    accounts = context.disclosure.accounts()
    found: dict[str | None, Finding] = {}
    for finding in (item for search in searches for item in _slices(context, search, accounts)):
        # Errors that lean are also larger, and the lean says more.
        found.setdefault(finding.group, finding)
    yield from found.values()
    first = searches[0]
    checks = Finding(
        metric="error_checks" if context.dataset.is_amount else "error_rate_checks",
        value=sum(len(search.candidates) for search in searches),
        n=len(first.confirming),
        verdict=None if first.is_possible else "too_few",
    )
    if context.model.card.is_probability:
        yield from _with_overall_excess(context, checks, first.errors)
    else:
        # Such scores promise no error rate, so they cannot be overconfident.
        yield checks
    if (unseen := context.unseen_decision) is not None:
        yield Finding(metric="one_sided", verdict="inconclusive", detail=OneDecision(flagged=not unseen))
    if first.is_possible:
        # A lean is as easily found one way as the other.
        yield from context.once("power", lambda: [detectable_excess(context, each) for each in searches[-2:]])


def _metric(errors: Errors) -> str:
    return ("bias" if errors.sign else "mae") if isinstance(errors, Misses) else "error_rate"


def _slices(context: Context[Settings], search: Search, accounts: Accounts) -> Iterator[Finding]:
    test, errors = context.dataset.test, search.errors
    sign = (errors.sign or 1) if isinstance(errors, Misses) else 1
    everyone = np.ones(len(test), bool)
    # A count of wrong yes-or-no decisions is a signed sum of outcomes, and also one of decisions.
    is_signed = context.dataset.task == "binary"
    sums = ([1 - 2 * context.model.decisions], [1 - 2 * test.y]) if is_signed else ([everyone], [everyone])
    for asked, rows in search.weak():
        weights = errors.design.relative
        detail = Slice(
            conditions=[condition.describe() for condition in asked],
            expected=sign * errors.design[rows].mean(errors.expected[rows]),
            share=weights[rows].sum() / weights[search.confirming].sum(),
        )
        members = np.flatnonzero(test.labelled)[rows]
        accounts.distinguish(np.isin(np.arange(len(test)), members))
        release = accounts.release(accounts.whole(members), *sums)
        metric, group = _metric(errors), " and ".join(map(str, asked))
        finding = _released(
            metric, _errors(context)[metric], test.design, members, release, group=group, detail=detail
        )
        way = ("higher" if sign > 0 else "lower") if metric == "bias" and finding.value is None else None
        yield finding.updated(verdict="weak", direction=way)


def _errors(context: Context[Settings]) -> dict[str, np.ndarray]:
    """For all held-out rows, by the metric that is their mean. They mean nothing without an outcome."""
    model, y = context.model, context.dataset.test.y
    if context.dataset.is_amount:
        return {"mae": np.abs(model.scores - y), "bias": model.scores - y}
    return {"error_rate": model.decisions != y}


def _released(
    metric: str,
    errors: np.ndarray,
    design: Design,
    members: np.ndarray,
    release: Release | None,
    **fields: Any,
) -> Finding:
    """The mean error of a group, where a rate in it could be given."""
    finding = released_rate(metric, errors != 0, design, members, release, **fields)
    if errors.dtype == bool or release is None or finding.value is None:
        return finding
    mean = intervals.mean(errors[release.rows], design[release.rows])
    low = max(mean.low, 0) if metric.endswith("mae") else mean.low
    return finding.updated(value=mean.value, low=low, high=mean.high)


def detectable_excess(context: Context[Settings], search: Search) -> Finding:
    model, errors, known = context.model, search.errors, context.dataset.test.labelled
    if context.dataset.task == "multiclass" and not model.card.is_probability:
        peers = np.unique(model.decisions[known], return_inverse=True)[1]
    elif context.dataset.is_amount:
        peers = score_bands(model.scores[known], pieces(errors.design) + 1)
    else:
        peers = score_bands(model.scores[known], 1 if model.card.is_probability else BANDS)
    size, share = search.detectable(peers, context.rng())
    metric, large = (
        (f"detectable_{_metric(errors)}", errors.unit)
        if context.dataset.is_amount
        else ("detectable_excess", LARGE)
    )
    return detectable(metric, size, large, n=len(peers), detail=OfShare(share=share))


def _with_overall_excess(context: Context[Settings], checks: Finding, errors: Errors) -> Iterator[Finding]:
    """It tells the number of errors, so its figures are those of the accuracy's rows, or are withheld."""
    release, known = context.disclosure.everyone.confusion, np.flatnonzero(context.dataset.test.labelled)
    rows = np.isin(known, release.rows) if release else slice(None)
    mean = intervals.mean((errors.observed - errors.expected)[rows], errors.design[rows])
    excess = Excess(overall_excess=max(0.0, mean.value), overall_excess_low=mean.low)
    yield checks.updated(detail=excess if release else Detail())
    if mean.value >= OVERCONFIDENT and mean.low > 0:
        finding = mean.finding("excess_error_rate", verdict="weak")
        yield finding.updated(**set_aside(release)) if release else withheld(finding)


def _by_group(context: Context[Settings]) -> Iterator[Finding]:
    test, model = context.dataset.test, context.model
    # With one decision, a group's error rate is only its outcome's rate.
    errors = {} if context.outcome_follows_decision else _errors(context)
    for grouping in context.dataset.groupings:
        for label, group in zip(grouping.labels, context.disclosure.groups(grouping), strict=True):
            fields: dict[str, Any] = {"feature": grouping.name, "group": label}
            if len(members := group.members[test.labelled[group.members]]):
                for metric, values in errors.items():
                    release = group.confusion
                    if metric == "mae" and release and few_on_a_side(errors["bias"], test.design, release):
                        release = None
                    yield _released(f"group_{metric}", values, test.design, members, release, **fields)
            if group.auc:
                rows = group.auc.rows
                auc = intervals.auc(test.y[rows], model.scores[rows], test.design[rows])
                yield auc.finding("group_auc", **set_aside(group.auc), **fields)
            elif context.dataset.task == "binary" and model.card.has_scores and len(members):
                yield Finding(metric="group_auc", verdict="too_few", **fields)
