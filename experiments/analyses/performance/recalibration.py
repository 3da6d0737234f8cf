"""The calibration slope and intercept of all the held-out rows."""

from collections.abc import Iterator

from auditfolio.experiments.context import Context
from auditfolio.experiments.privacy.score_sums import offer_score_sum
from auditfolio.experiments.privacy.withholding import set_aside, withheld
from auditfolio.experiments.stats import recalibration
from auditfolio.findings import Finding
from auditfolio.specs.settings import Settings


def figures(context: Context[Settings]) -> Iterator[Finding]:
    """Yield the calibration slope and intercept, or nothing if the scores are not probabilities.

    Both are withheld if figures by score are. The slope is also withheld if the privacy accounts refuse its
    sum. It is `not_applicable` if the scores are constant or separate the outcomes. No gate passes on a
    finding that has no figure.
    """
    if not context.model.card.is_probability:
        return
    test = context.dataset.test
    disclosure = context.disclosure
    log_odds = recalibration.log_odds_of(context.model.scores)
    rows = disclosure.outcome_rows
    y = test.y[rows]
    design = test.outcome_design[rows]
    judged = y, log_odds[rows], design
    release = disclosure.everyone.outcomes
    slope, intercept = (withheld(Finding(metric=f"calibration_{name}")) for name in ("slope", "intercept"))
    if release and disclosure.everyone.by_score:
        # The intercept follows from the total of the outcomes. The slope also sums the positives' log-odds.
        intercept = context.once(("intercept", len(y)), lambda: recalibration.intercept(*judged))
        intercept = intercept.updated(**set_aside(release))
        if offer_score_sum(disclosure.accounts(), release, log_odds, test.y):
            slope = context.once(("slope", len(y)), lambda: recalibration.slope(*judged))
            slope = slope.updated(**set_aside(release))
    is_far_off = recalibration.is_far_off(y, context.model.scores[rows], design)
    for finding in (slope, intercept):
        if finding.value is None:
            yield finding.updated(rules_out_gross_fault=False)
        else:
            yield finding.updated(verdict=recalibration.verdict(finding, is_far_off))
