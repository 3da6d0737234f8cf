"""The periods in which a model's errors cannot be followed, mostly because outcomes are still pending."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from auditfolio.experiments.analyses.stability.measures import Measures
from auditfolio.experiments.analyses.stability.periods import Periods
from auditfolio.experiments.analyses.stability.track import Track
from auditfolio.experiments.context import Context
from auditfolio.experiments.stats import intervals
from auditfolio.experiments.stats.intervals import Estimate
from auditfolio.findings import Finding
from auditfolio.specs.spec import MIN_ROWS

ERROR_METRICS = ("auc", "accuracy", "mae")
# The level of a 90% interval.
ALPHA = 0.1


def unjudged_periods(
    context: Context[Any], measures: Measures, periods: Periods, tracks: list[Track]
) -> Iterator[Finding]:
    """Yield an `inconclusive` finding with no figure for each period that no track of errors covers.

    It rules out a gross fault if the period's outcomes so far exclude a collapse from the covered periods.
    Nothing is yielded if the study has no outcome, or if the model has no scores and the outcome follows the
    decision.
    """
    errors_are_unseen = context.outcome_follows_decision and not context.model.card.has_scores
    if not context.dataset.has_outcome or errors_are_unseen:
        return
    test = context.dataset.test

    def performance(in_periods: np.ndarray) -> Estimate | None:
        rows = test.labelled & in_periods
        return measures.performance(rows, ALPHA) if test.design[rows].head_count >= MIN_ROWS else None

    followed = [
        period for track in tracks if track.metric in ERROR_METRICS for period in track.series.periods
    ]
    baseline = performance(np.isin(periods.codes, followed))
    for period, label in enumerate(periods.labels):
        if period not in followed:
            own = performance(periods.codes == period)
            finding = Finding(metric="unjudged_period", at=label, verdict="inconclusive")
            if (
                own
                and baseline
                and measures.rules_out_collapse(intervals.difference(own, baseline), baseline)
            ):
                finding.rules_out_gross_fault = True
            yield finding
