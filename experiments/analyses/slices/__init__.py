"""Subgroups with more errors than is expected at their scores, and performance by sensitive group."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from auditfolio.experiments.analyses.slices.errors import Errors
from auditfolio.experiments.analyses.slices.families import family_of
from auditfolio.experiments.analyses.slices.search import Search
from auditfolio.experiments.context import Context, NotApplicable, Result
from auditfolio.experiments.data.design import Design
from auditfolio.experiments.privacy.accounts import Accounts, Release
from auditfolio.experiments.privacy.withholding import few_on_a_side, released_rate, set_aside, withheld
from auditfolio.experiments.stats import intervals
from auditfolio.experiments.stats.power import detectable
from auditfolio.experiments.stats.univariate import halves
from auditfolio.findings import Detail, Finding
from auditfolio.specs.analyses.slices import ErrorKind, Excess, OfShare, OneDecision, Slice
from auditfolio.specs.settings import Settings

MAX_CHOOSING = 20_000
# The probability of a false alarm, which is divided among the three searches of a regression.
ALPHA = 0.02
# Errors beyond what the scores predict, over all rows, from which a reader should not trust the scores.
OVERCONFIDENT = 0.05


def run(context: Context[Settings]) -> Result:
    """Return the weak slices, and the errors of each sensitive group.

    Raises NotApplicable if the model has no scores and nearly all labelled rows have one decision. Findings
    about the search itself, such as its power, come between the two.
    """
    if context.outcome_follows_decision and not context.model.card.has_scores:
        raise NotApplicable(
            "Nearly all rows that have an outcome got the same decision, so an error rate would only repeat "
            "the outcome's rate. The search needs scores."
        )
    return Result([*_weak_slices(context), *_by_group(context)])


def searches_for(context: Context[Settings]) -> list[Search]:
    """Return a Search for each kind of error, over the held-out rows that have an outcome.

    All choose on the same random half of the people, up to MAX_CHOOSING rows, and confirm on the other half.
    Slices may use columns that the model does not read.
    """
    dataset = context.dataset
    rows = dataset.test.with_outcome()
    kinds = family_of(dataset).kinds(context.model, dataset.test)
    half = halves(rows.people, context.rng())
    # A model also errs where a column that it lacks would have told it more.
    columns = (*dataset.features, *dataset.others)
    x = np.column_stack([rows.x, *(rows.others[column.name] for column in dataset.others)])
    choosing = context.rng().permutation(np.flatnonzero(half))[:MAX_CHOOSING]
    return [
        Search(columns, x, errors, choosing, np.flatnonzero(~half), ALPHA / len(kinds)) for errors in kinds
    ]


def _weak_slices(context: Context[Settings]) -> Iterator[Finding]:
    """Yield the confirmed weak slices, and then the findings about the search itself.

    A slice that is weak in several ways is yielded once, with bias before absolute error. Then come the
    number of candidates (`too_few` if no search is possible), any overconfidence, a warning if only one
    decision has outcomes, and the minimum detectable excess of a possible search.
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
        metric=family_of(context.dataset).checks_metric,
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


def _slice_findings(context: Context[Settings], search: Search, accounts: Accounts) -> Iterator[Finding]:
    """Yield a finding for each confirmed slice, recording it in the privacy `accounts`.

    Its verdict is `weak`, even if its figures are withheld. In a binary task, a slice with a figure also
    names its main kind of error. The figures come from the confirming half alone, and a bias without a figure
    keeps its direction.
    """
    test = context.dataset.test
    errors = search.errors
    family = family_of(context.dataset)
    sums = family.ledger_sums(context.model, test)
    row_errors = family.errors_by_metric(context.model, test)[errors.metric]
    for conditions, rows in search.weak():
        weights = errors.design.relative
        detail = Slice(
            conditions=[condition.describe() for condition in conditions],
            expected=errors.metric_sign * errors.design[rows].mean(errors.expected[rows]),
            share=weights[rows].sum() / weights[search.confirming].sum(),
        )
        members = np.flatnonzero(test.labelled)[rows]
        accounts.distinguish(np.isin(np.arange(len(test)), members))
        release = accounts.release(accounts.whole(members), *sums)
        group = " and ".join(map(str, conditions))
        finding = _released_error(
            errors.metric, row_errors, test.outcome_design, members, release, group=group, detail=detail
        )
        if context.dataset.has_binary_outcome and release and finding.value is not None:
            main_error = _main_error(context, errors, release)
            finding = finding.updated(detail=detail.updated(main_error=main_error))
        direction = None
        if errors.metric == "bias" and finding.value is None:
            direction = "higher" if errors.metric_sign > 0 else "lower"
        yield finding.updated(verdict="weak", direction=direction)


def _main_error(context: Context[Settings], errors: Errors, release: Release) -> ErrorKind:
    """Return the kind of error that adds more to the excess of errors in a slice's released rows.

    A tie gives false negatives.
    """
    labelled = context.dataset.test.labelled
    rows = np.isin(np.flatnonzero(labelled), release.rows)
    excess = (errors.design.relative * (errors.observed - errors.expected))[rows]
    flagged = context.model.decisions[labelled][rows]
    return "false_positives" if excess[flagged].sum() > excess[~flagged].sum() else "false_negatives"


def _released_error(
    metric: str,
    errors: np.ndarray,
    design: Design,
    members: np.ndarray,
    release: Release | None,
    **fields: Any,
) -> Finding:
    """Return a finding with a group's mean error, withheld wherever a rate in that group would be.

    It uses only the rows of `release`. Boolean errors give a rate. The interval of an absolute error is
    clipped at 0.
    """
    finding = released_rate(metric, errors != 0, design, members, release, **fields)
    if errors.dtype == bool or release is None or finding.value is None:
        return finding
    mean = intervals.mean(errors[release.rows], design[release.rows])
    low = max(mean.low, 0) if metric.endswith("mae") else mean.low
    return finding.updated(value=mean.value, low=low, high=mean.high)


def detectable_excess(context: Context[Settings], search: Search) -> Finding:
    """Return a finding with the smallest excess of errors in a slice that the search reliably finds.

    It is inconclusive if that excess is large, and has no value if no size is reliably found.
    """
    errors = search.errors
    peers = family_of(context.dataset).peers(context.model, context.dataset.test)
    size, share = search.detectable(peers, context.rng())
    return detectable(errors.detectable_metric, size, errors.large, n=len(peers), detail=OfShare(share=share))


def _with_overall_excess(context: Context[Settings], checks: Finding, errors: Errors) -> Iterator[Finding]:
    """Yield a copy of `checks` with the overall excess of errors, and any finding of overconfidence.

    Overconfidence is a significant excess of at least OVERCONFIDENT. A negative excess is given as 0. The
    excess discloses the number of errors, so it uses the rows released for the accuracy, or is withheld. If
    it is withheld, the copy has an empty detail, and overconfidence is still reported as `weak` with no
    figures.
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
    """Yield each sensitive group's errors and AUC, as far as they may be published.

    Groups without labelled rows are skipped. No errors are given if nearly all labelled rows have one
    decision. Only binary scores have an AUC, and one that may not be published is `too_few`. A regression
    group's mean absolute error is also withheld if only a few of its people err in one direction.
    """
    test = context.dataset.test
    model = context.model
    family = family_of(context.dataset)
    # With one decision, a group's error rate is only its outcome's rate.
    errors = {} if context.outcome_follows_decision else family.errors_by_metric(model, test)
    for grouping in context.dataset.groupings:
        test = context.dataset.test_within(grouping.codes)
        for label, group in zip(grouping.labels, context.disclosure.groups(grouping), strict=True):
            fields: dict[str, Any] = {"feature": grouping.name, "group": label}
            if len(members := group.members[test.labelled[group.members]]):
                for metric, values in errors.items():
                    release = group.confusion
                    if metric == "mae" and release and few_on_a_side(errors["bias"], test.design, release):
                        release = None
                    yield _released_error(
                        f"group_{metric}", values, test.outcome_design, members, release, **fields
                    )
            if group.auc and len(members):
                rows = group.auc.rows
                auc = intervals.auc(test.y[rows], model.scores[rows], test.outcome_design[rows])
                yield auc.finding("group_auc", **set_aside(group.auc), **fields)
            elif family.has_group_auc and model.card.has_scores and len(members):
                yield Finding(metric="group_auc", verdict="too_few", **fields)
