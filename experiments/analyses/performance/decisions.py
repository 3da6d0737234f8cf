"""How often a yes-or-no decision is made, and how often it is right."""

from collections.abc import Iterator

import numpy as np

from auditfolio.experiments.context import Context
from auditfolio.experiments.privacy.withholding import set_aside, withheld
from auditfolio.experiments.stats import intervals
from auditfolio.findings import Finding
from auditfolio.specs.analyses.performance import Majority
from auditfolio.specs.settings import Settings
from auditfolio.specs.spec import NOT_APPLICABLE


def alarm(context: Context[Settings]) -> Iterator[Finding]:
    """A rare class is seldom picked, so only the whole classifier is asked this."""
    if not context.whole and context.decides_alike:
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
            "accuracy", detail=Majority(majority=max(positive, 1 - positive))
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
