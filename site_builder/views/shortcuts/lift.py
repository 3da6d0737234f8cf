"""Columns that account for much of a trial model's lift over guessing, and so may be mild leaks."""

from collections.abc import Iterator

from auditfolio.findings import Finding
from auditfolio.site_builder.components.badges import is_problem
from auditfolio.site_builder.components.claims import Claim
from auditfolio.site_builder.components.tables import Entry, Table, entry
from auditfolio.site_builder.components.weights import CAVEAT
from auditfolio.site_builder.results import Results, size
from auditfolio.site_builder.text.numbers import DECIMAL, PERCENT, listed
from auditfolio.site_builder.text.words import Words
from auditfolio.specs.analyses.shortcuts import DOMINANT, LEAK, LIFT_SHARE, CorrelationLift, Lift

LiftShare = Finding[Lift | CorrelationLift]


def _measure(words: Words) -> str:
    """Return "rank correlation" in regression, "mean AUC" in a multiclass task, and otherwise "AUC"."""
    if words.is_amount:
        return "rank correlation"
    return "mean AUC" if words.is_multiclass else "AUC"


def _with_and_without(finding: LiftShare) -> tuple[str, str]:
    """Return the trial model's performance with the column and without it, formatted."""
    detail = finding.detail
    if isinstance(detail, Lift):
        return DECIMAL.number(detail.auc_with), DECIMAL.number(detail.auc_without)
    return DECIMAL.number(detail.correlation_with), DECIMAL.number(detail.correlation_without)


def _comparison(finding: LiftShare, words: Words) -> str:
    with_it, without = _with_and_without(finding)
    sentence = f"The {_measure(words)} of a trial model is {with_it} with it and {without} without it."
    if copies := finding.detail.copies:
        return f"{sentence} Its near copies were removed with it: {listed(map(words.quoted, copies))}."
    return sentence


def describe(finding: LiftShare, words: Words) -> str:
    """Return sentences on one column's share of the lift, and a question if that share is dominant.

    The lift is the improvement over guessing. A trial model's performance with and without the column is
    given too.
    """
    ask = " Is it known before the decision is made?" if finding.verdict else ""
    return (
        f"{words.quoted(finding.feature)} accounts for {PERCENT.full(finding)} of the improvement over "
        f"guessing. {_comparison(finding, words)}{ask}"
    )


def dominant_column(results: Results) -> LiftShare | None:
    """Return the dominant column with the largest share of the lift, apart from suspected leaks, or None."""
    known = {leak.feature for leak in results.find(LEAK) if is_problem(leak)}
    dominant = [item for item in results.find(LIFT_SHARE, verdict=DOMINANT.name) if item.feature not in known]
    return max(dominant, key=size, default=None)


def claims(results: Results) -> Iterator[Claim]:
    """Yield one claim, that `dominant_column` may be a mild leak, or nothing if there is no such column."""
    words = results.words
    if top := dominant_column(results):
        feature = words.quoted(top.feature)
        text = (
            f"It accounts for {PERCENT.value(top)} of the improvement over guessing, which may be legitimate "
            f"or a mild leak. {_comparison(top, words)}"
        )
        shares = table(results)
        yield Claim(
            f"The feature {feature} provides much of the predictive power.",
            text,
            [top],
            {shares.name: shares},
            CAVEAT + top.figure / 2,
            action=f"Check that {feature} is known before the decision is made.",
        )


def table(results: Results) -> Table:
    """Return a table of a trial model's performance with and without each of its leading columns.

    Each row also has the column's share of the lift, and the largest share comes first.
    """
    words = results.words
    header = [
        "Column removed from a trial model",
        "Share of the improvement over guessing",
        f"With it ({_measure(words)})",
        f"Without it ({_measure(words)})",
    ]
    rows = [
        (
            listed(map(words.label, [item.feature, *(item.detail.copies or [])])),
            [entry(item, PERCENT), *map(Entry, _with_and_without(item))],
        )
        for item in sorted(results.find(LIFT_SHARE), key=lambda item: -item.figure)
    ]
    return Table(header, rows, name="lift")
