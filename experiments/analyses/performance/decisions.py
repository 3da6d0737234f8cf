"""How often a yes-or-no decision is made, and how often it is right."""

from collections.abc import Iterator

import numpy as np

from auditfolio.experiments.context import Context
from auditfolio.experiments.privacy.withholding import set_aside, withheld
from auditfolio.experiments.stats import intervals
from auditfolio.findings import Finding
from auditfolio.specs.analyses.performance import Majority
from auditfolio.specs.settings import Settings
from auditfolio.specs.spec import MIN_ROWS, NOT_APPLICABLE

# Decisions are clearly better than guessing from this Youden's J, or from this likelihood ratio.
MIN_YOUDEN = 0.1
MIN_LIKELIHOOD_RATIO = 1.5
# A model should sometimes pick a class that has this share of the rows.
COMMON_CLASS = 0.1


def alarm(context: Context[Settings]) -> Iterator[Finding]:
    """A rare class is seldom picked, so of several classes only the positive ones are asked this."""
    if context.is_positive and context.decides_alike:
        yield _share(context, "one_decision").updated(verdict="suspect")


def rate(context: Context[Settings]) -> Iterator[Finding]:
    if context.model.card.threshold is not None:
        yield Finding(metric="threshold", value=context.model.card.threshold)
    if context.model.rule:
        yield _share(context, "selection_rate")


def _share(context: Context[Settings], metric: str) -> Finding:
    finding = intervals.rate(context.model.decisions, context.dataset.test.design).finding(metric)
    return finding if context.disclosure.everyone.totals else withheld(finding)


def confusion(context: Context[Settings]) -> list[Finding]:
    """The accuracy, and then the other figures that follow from the four counts."""
    if context.outcome_follows_decision:
        why = "Nearly all rows with an outcome got the same decision, so error rates cannot be measured."
        return [Finding(metric="accuracy", verdict=NOT_APPLICABLE.name, text=why)]
    test, release = context.dataset.test, context.disclosure.everyone.confusion
    rows = release.rows if release else np.flatnonzero(test.labelled)
    y, design, flagged = test.y[rows], test.design[rows], context.model.decisions[rows]
    positive = design.mean(y)
    findings = [
        intervals.rate(flagged == y, design).finding(
            "accuracy",
            verdict=_against_guessing(context),
            detail=Majority(majority=max(positive, 1 - positive)),
        ),
        intervals.rate(y[flagged], design[flagged]).finding("precision"),
        intervals.rate(flagged[y], design[y]).finding("true_positive_rate"),
        intervals.rate(flagged[~y], design[~y]).finding("false_positive_rate"),
    ]
    cells = {
        "true_positives": y & flagged,
        "false_negatives": y & ~flagged,
        "false_positives": ~y & flagged,
        "true_negatives": ~y & ~flagged,
    }
    findings += [Finding(metric=name, value=cell @ design.relative, n=len(y)) for name, cell in cells.items()]
    if release is None:
        return [withheld(finding) for finding in findings]
    return [finding.updated(**set_aside(release)) for finding in findings]


def _against_guessing(context: Context[Settings]) -> str | None:
    """The verdict on Youden's J, the true less the false positive rate, which is 0 for any guess.

    Accuracy itself would not do, since a useful model of a rare outcome can trail a constant answer.
    """
    test = context.dataset.test
    y = test.y[test.labelled]
    design = test.design[test.labelled]
    flagged = context.model.decisions[test.labelled]
    if not context.is_positive:
        is_common = y.sum() >= MIN_ROWS and design.mean(y) >= COMMON_CLASS
        return "inconclusive" if is_common and context.decides_alike else None
    true_rate = intervals.rate(flagged[y], design[y])
    false_rate = intervals.rate(flagged[~y], design[~y])
    youden = intervals.difference(true_rate, false_rate)
    if youden.high < 0:
        return "suspect"
    # At an extreme threshold J is small, but the likelihood ratio of the rarer decision is not.
    is_useful = (
        youden.value >= MIN_YOUDEN
        or true_rate.value >= MIN_LIKELIHOOD_RATIO * false_rate.value
        or 1 - false_rate.value >= MIN_LIKELIHOOD_RATIO * (1 - true_rate.value)
    )
    return None if youden.low > 0 and is_useful else "inconclusive"
