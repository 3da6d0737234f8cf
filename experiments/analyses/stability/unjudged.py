"""The periods in which a model's errors cannot be followed, mostly because outcomes are still pending."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from auditfolio.experiments.analyses.stability.periods import Periods
from auditfolio.experiments.analyses.stability.track import Track
from auditfolio.experiments.context import Context
from auditfolio.experiments.stats import intervals
from auditfolio.experiments.stats.intervals import Estimate, Rate
from auditfolio.findings import Finding
from auditfolio.privacy_limits import MIN_PEOPLE
from auditfolio.specs.spec import MIN_ROWS

ERROR_METRICS = ("auc", "accuracy", "mae")
# A gross fault is this fall in the AUC or the accuracy, or this relative rise in the mean absolute error.
GROSS_FALL = 0.1
GROSS_RISE = 0.5
# The level of a 90% interval.
ALPHA = 0.1


def unjudged_periods(context: Context[Any], periods: Periods, tracks: list[Track]) -> Iterator[Finding]:
    """Yield a finding for each period that no track of errors covers.

    The first outcomes to arrive are not typical, so they get no figure. But they can rule out a collapse.
    """
    errors_are_unseen = context.outcome_follows_decision and not context.model.card.has_scores
    if not context.dataset.has_outcome or errors_are_unseen:
        return
    judged = [period for track in tracks if track.metric in ERROR_METRICS for period in track.series.periods]
    labelled = context.dataset.test.labelled
    baseline = _performance(context, labelled & np.isin(periods.codes, judged))
    for period, label in enumerate(periods.labels):
        if period not in judged:
            own = _performance(context, labelled & (periods.codes == period))
            finding = Finding(metric="unjudged_period", at=label, verdict="inconclusive")
            if own and baseline and _rules_out_collapse(own, baseline, context.dataset.is_amount):
                finding.rules_out_gross_fault = True
            yield finding


def _performance(context: Context[Any], rows: np.ndarray) -> Estimate | None:
    """Return the mean absolute error, AUC or accuracy on the masked rows, or None if they are too few."""
    model = context.model
    y = context.dataset.test.y[rows]
    design = context.dataset.test.design[rows]
    if design.head_count < MIN_ROWS:
        return None
    if context.dataset.is_amount:
        errors = np.abs(model.scores[rows] - y)
        return intervals.from_influence(design.mean(errors), errors, design, ALPHA)
    if context.dataset.is_multiclass or not model.card.has_scores:
        return Rate.of(model.decisions[rows] == y, design).estimate(ALPHA)
    if min(y.sum(), (~y).sum()) < MIN_PEOPLE:
        return None
    return intervals.auc(y, model.scores[rows], design, ALPHA)


def _rules_out_collapse(own: Estimate, baseline: Estimate, is_error: bool) -> bool:
    """Return whether the interval of the change from `baseline` excludes a gross fault.

    `is_error` means that lower is better.
    """
    change = intervals.difference(own, baseline)
    return change.high <= GROSS_RISE * baseline.value if is_error else change.low >= -GROSS_FALL
