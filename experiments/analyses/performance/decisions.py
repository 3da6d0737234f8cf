"""Metrics of binary decisions: the selection rate, and those from the confusion matrix."""

from collections.abc import Iterator

import numpy as np

from auditfolio.experiments.context import Context
from auditfolio.experiments.privacy.withholding import set_aside, withheld
from auditfolio.experiments.stats import intervals
from auditfolio.experiments.stats.confusion import confusion_rates
from auditfolio.findings import Finding
from auditfolio.specs.analyses.performance import Majority
from auditfolio.specs.settings import Settings
from auditfolio.specs.spec import MIN_ROWS, NOT_APPLICABLE
from auditfolio.verdicts import VerdictName

# Decisions are clearly better than guessing if they reach this Youden's J, or this likelihood ratio.
MIN_YOUDEN = 0.1
MIN_LIKELIHOOD_RATIO = 1.5
# A model should sometimes pick a class that has this share of the rows.
COMMON_CLASS = 0.1


def alarm(context: Context[Settings]) -> Iterator[Finding]:
    """Yield a `suspect` finding if nearly all rows get the same decision.

    In a multiclass task only the positive classes are checked, since a rare class is seldom predicted.
    """
    if context.is_positive and context.is_nearly_constant:
        yield _share(context, "one_decision").updated(verdict="suspect")


def rate(context: Context[Settings]) -> Iterator[Finding]:
    """Yield the decision threshold and the selection rate, where the model has them.

    The rate is yielded as withheld if it may not be published.
    """
    if context.model.card.threshold is not None:
        yield Finding(metric="threshold", value=context.model.card.threshold)
    if context.model.rule:
        yield _share(context, "selection_rate")


def _share(context: Context[Settings], metric: str) -> Finding:
    """Return the share of positive decisions as a finding of `metric`, withheld if it is not publishable."""
    finding = intervals.rate(context.model.decisions, context.dataset.test.design).finding(metric)
    return finding if context.disclosure.everyone.totals else withheld(finding)


def confusion(context: Context[Settings]) -> list[Finding]:
    """Return the accuracy, then the rates of `confusion_rates`, and the four weighted counts.

    The rows used are those with an outcome, less any set aside. If nearly all labelled rows have one
    decision, the only finding is a `not_applicable` accuracy. The accuracy has a verdict unless the decisions
    clearly beat guessing. All are withheld if the confusion matrix may not be published.
    """
    if context.outcome_follows_decision:
        why = "Nearly all rows with an outcome got the same decision, so error rates cannot be measured."
        return [Finding(metric="accuracy", verdict=NOT_APPLICABLE.name, text=why)]
    test = context.dataset.test
    release = context.disclosure.everyone.confusion
    rows = release.rows if release else np.flatnonzero(test.labelled)
    y = test.y[rows]
    design = test.outcome_design[rows]
    flagged = context.model.decisions[rows]
    base_rate = design.mean(y)
    findings = [
        intervals.rate(flagged == y, design).finding(
            "accuracy",
            verdict=_against_guessing(context),
            detail=Majority(majority=max(base_rate, 1 - base_rate)),
        ),
        *(rate.estimate(design).finding(name) for name, rate in confusion_rates(y, flagged).items()),
    ]
    cells = {
        "true_positives": y & flagged,
        "false_negatives": y & ~flagged,
        "false_positives": ~y & flagged,
        "true_negatives": ~y & ~flagged,
    }
    # Under censoring, the counts are estimates for all the rows, since each known one stands for several.
    weights = design.relative * (
        1 if test.censoring is None else test.design[rows].mean(test.censoring[rows])
    )
    findings += [Finding(metric=name, value=cell @ weights, n=len(y)) for name, cell in cells.items()]
    if release is None:
        return [withheld(finding) for finding in findings]
    return [finding.updated(**set_aside(release)) for finding in findings]


def _against_guessing(context: Context[Settings]) -> VerdictName | None:
    """Return None if the decisions clearly beat guessing, and otherwise `suspect` or `inconclusive`.

    The test is on Youden's J (TPR - FPR), since a useful model of a rare outcome can be less accurate than a
    constant answer. To beat guessing, J must be significantly positive, and either reach MIN_YOUDEN or come
    with a likelihood ratio of MIN_LIKELIHOOD_RATIO for one of the decisions. They are `suspect` only if J is
    significantly negative. A class that is not positive gets None, or `inconclusive` if it is common and the
    model's decision on it is nearly constant.
    """
    test = context.dataset.test
    y = test.y[test.labelled]
    design = test.outcome_design[test.labelled]
    flagged = context.model.decisions[test.labelled]
    if not context.is_positive:
        is_common = y.sum() >= MIN_ROWS and design.mean(y) >= COMMON_CLASS
        return "inconclusive" if is_common and context.is_nearly_constant else None
    true_positive_rate = intervals.rate(flagged[y], design[y])
    false_positive_rate = intervals.rate(flagged[~y], design[~y])
    youden = intervals.difference(true_positive_rate, false_positive_rate)
    if youden.high < 0:
        return "suspect"
    # At an extreme threshold J is small, but the likelihood ratio of the rarer decision is not.
    is_useful = (
        youden.value >= MIN_YOUDEN
        or true_positive_rate.value >= MIN_LIKELIHOOD_RATIO * false_positive_rate.value
        or 1 - false_positive_rate.value >= MIN_LIKELIHOOD_RATIO * (1 - true_positive_rate.value)
    )
    return None if youden.low > 0 and is_useful else "inconclusive"
