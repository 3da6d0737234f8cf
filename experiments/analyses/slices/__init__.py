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
# The probability of a false alarm, which is divided among the three searches of a regression.
ALPHA = 0.02
# A search that could miss this excess of errors, which doubles those of a good model, is inconclusive. For
# regression it is the model's own mean error.
LARGE = 0.15
# Scores in one of this many bands count as alike.
BANDS = 10
# Errors beyond what the scores predict, over all rows, from which a reader should not trust the scores.
OVERCONFIDENT = 0.05


def run(context: Context[Settings]) -> Result:
    """Return the weak slices, and the errors of each sensitive group."""
    if context.outcome_follows_decision and not context.model.card.has_scores:
        raise NotApplicable(
            "Nearly all rows that have an outcome got the same decision, so an error rate would only repeat "
            "the outcome's rate. The search needs scores."
        )
    return Result([*_weak_slices(context), *_by_group(context)])


def searches_for(context: Context[Settings]) -> list[Search]:
    """Return a Search for each kind of error, over the held-out rows that have an outcome."""
    dataset = context.dataset
    model = context.model
    rows = context.dataset.test.with_outcome()
    kinds = misses(model, dataset.test) if dataset.is_amount else [wrong_decisions(model, dataset.test)]
    half = halves(rows.people, context.rng())
    # A model also errs where a column that it lacks would have told it more.
    columns = (*dataset.features, *dataset.others)
    x = np.column_stack([rows.x, *(rows.others[column.name] for column in dataset.others)])
    choosing = context.rng().permutation(np.flatnonzero(half))[:MAX_CHOOSING]
    return [
        Search(columns, x, errors, choosing, np.flatnonzero(~half), ALPHA / len(kinds)) for errors in kinds
    ]


def _weak_slices(context: Context[Settings]) -> Iterator[Finding]:
    """Yield the confirmed weak slices, the number of candidates, any overall excess of errors, and the
    minimum detectable excess.
    """
    searches = context.once("searches", lambda: searches_for(context))
    accounts = context.disclosure.accounts()
    found: dict[str | None, Finding] = {}
    for finding in (item for search in searches for item in _slice_findings(context, search, accounts)):
        # Biased errors are also larger, and the bias says more.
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
        # A bias is as easily found in one direction as in the other.
        yield from context.once("power", lambda: [detectable_excess(context, each) for each in searches[-2:]])


def _metric(errors: Errors) -> str:
    """Return the name of the metric that is the mean of these errors."""
    if not isinstance(errors, Misses):
        return "error_rate"
    return "bias" if errors.sign else "mae"


def _slice_findings(context: Context[Settings], search: Search, accounts: Accounts) -> Iterator[Finding]:
    """Yield a finding for each confirmed slice, recording it in the privacy `accounts`.

    A slice whose figures are withheld keeps its verdict.
    """
    test = context.dataset.test
    errors = search.errors
    sign = (errors.sign or 1) if isinstance(errors, Misses) else 1
    everyone = np.ones(len(test), bool)
    # A count of wrong binary decisions is a signed sum of outcomes, and also one of decisions.
    is_signed = context.dataset.has_binary_outcome
    sums = ([1 - 2 * context.model.decisions], [1 - 2 * test.y]) if is_signed else ([everyone], [everyone])
    for conditions, rows in search.weak():
        weights = errors.design.relative
        detail = Slice(
            conditions=[condition.describe() for condition in conditions],
            expected=sign * errors.design[rows].mean(errors.expected[rows]),
            share=weights[rows].sum() / weights[search.confirming].sum(),
        )
        members = np.flatnonzero(test.labelled)[rows]
        accounts.distinguish(np.isin(np.arange(len(test)), members))
        release = accounts.release(accounts.whole(members), *sums)
        metric = _metric(errors)
        group = " and ".join(map(str, conditions))
        finding = _released_error(
            metric,
            _errors_by_metric(context)[metric],
            test.design,
            members,
            release,
            group=group,
            detail=detail,
        )
        direction = None
        if metric == "bias" and finding.value is None:
            direction = "higher" if sign > 0 else "lower"
        yield finding.updated(verdict="weak", direction=direction)


def _errors_by_metric(context: Context[Settings]) -> dict[str, np.ndarray]:
    """Return each held-out row's error, by the metric that is their mean.

    The values are meaningless for rows without an outcome.
    """
    model = context.model
    y = context.dataset.test.y
    if context.dataset.is_amount:
        return {"mae": np.abs(model.scores - y), "bias": model.scores - y}
    return {"error_rate": model.decisions != y}


def _released_error(
    metric: str,
    errors: np.ndarray,
    design: Design,
    members: np.ndarray,
    release: Release | None,
    **fields: Any,
) -> Finding:
    """Return a finding with a group's mean error, withheld wherever a rate in that group would be."""
    finding = released_rate(metric, errors != 0, design, members, release, **fields)
    if errors.dtype == bool or release is None or finding.value is None:
        return finding
    mean = intervals.mean(errors[release.rows], design[release.rows])
    low = max(mean.low, 0) if metric.endswith("mae") else mean.low
    return finding.updated(value=mean.value, low=low, high=mean.high)


def detectable_excess(context: Context[Settings], search: Search) -> Finding:
    """Return a finding with the smallest excess of errors in a slice that the search reliably finds."""
    model = context.model
    errors = search.errors
    known = context.dataset.test.labelled
    if context.dataset.is_multiclass and not model.card.is_probability:
        peers = np.unique(model.decisions[known], return_inverse=True)[1]
    elif context.dataset.is_amount:
        peers = score_bands(model.scores[known], pieces(errors.design) + 1)
    else:
        peers = score_bands(model.scores[known], 1 if model.card.is_probability else BANDS)
    size, share = search.detectable(peers, context.rng())
    if context.dataset.is_amount:
        metric = f"detectable_{_metric(errors)}"
        large = errors.unit
    else:
        metric = "detectable_excess"
        large = LARGE
    return detectable(metric, size, large, n=len(peers), detail=OfShare(share=share))


def _with_overall_excess(context: Context[Settings], checks: Finding, errors: Errors) -> Iterator[Finding]:
    """Yield `checks` with the excess of errors over all rows, and a finding if the model is overconfident.

    The excess discloses the number of errors, so it uses the rows released for the accuracy, or is withheld.
    """
    release = context.disclosure.everyone.confusion
    known = np.flatnonzero(context.dataset.test.labelled)
    rows = np.isin(known, release.rows) if release else slice(None)
    mean = intervals.mean((errors.observed - errors.expected)[rows], errors.design[rows])
    excess = Excess(overall_excess=max(0.0, mean.value), overall_excess_low=mean.low)
    yield checks.updated(detail=excess if release else Detail())
    if mean.value >= OVERCONFIDENT and mean.low > 0:
        finding = mean.finding("excess_error_rate", verdict="weak")
        yield finding.updated(**set_aside(release)) if release else withheld(finding)


def _by_group(context: Context[Settings]) -> Iterator[Finding]:
    """Yield each sensitive group's errors and AUC, as far as they may be published."""
    test = context.dataset.test
    model = context.model
    # With one decision, a group's error rate is only its outcome's rate.
    errors = {} if context.outcome_follows_decision else _errors_by_metric(context)
    for grouping in context.dataset.groupings:
        for label, group in zip(grouping.labels, context.disclosure.groups(grouping), strict=True):
            fields: dict[str, Any] = {"feature": grouping.name, "group": label}
            if len(members := group.members[test.labelled[group.members]]):
                for metric, values in errors.items():
                    release = group.confusion
                    if metric == "mae" and release and few_on_a_side(errors["bias"], test.design, release):
                        release = None
                    yield _released_error(f"group_{metric}", values, test.design, members, release, **fields)
            if group.auc:
                rows = group.auc.rows
                auc = intervals.auc(test.y[rows], model.scores[rows], test.design[rows])
                yield auc.finding("group_auc", **set_aside(group.auc), **fields)
            elif context.dataset.has_binary_outcome and model.card.has_scores and len(members):
                yield Finding(metric="group_auc", verdict="too_few", **fields)
