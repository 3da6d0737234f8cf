"""How well scores rank a yes-or-no outcome, and how honest they are as chances."""

from collections.abc import Iterator

import numpy as np

from auditfolio.experiments.analyses.performance import classes
from auditfolio.experiments.analyses.performance.bands import bands
from auditfolio.experiments.context import Context
from auditfolio.experiments.privacy.cuts import CURVE_POINTS
from auditfolio.experiments.privacy.withholding import set_aside, withheld
from auditfolio.experiments.stats import intervals
from auditfolio.findings import Finding
from auditfolio.specs.analyses.performance import Constant
from auditfolio.specs.settings import Settings

GUESSING = 0.5
# A lower AUC is hardly better than guessing, however many rows make it significant.
MIN_USEFUL_AUC = 0.55


def auc(context: Context[Settings]) -> Iterator[Finding]:
    """The AUC, and the Gini coefficient, which is the same on another scale."""
    if not context.model.card.has_scores:
        return
    test, rows = context.dataset.test, context.disclosure.judged
    ranked = test.y[rows], context.model.scores[rows], test.design[rows]
    estimate, verdict = intervals.auc(*ranked), None
    if estimate.low <= GUESSING or estimate.value < MIN_USEFUL_AUC:
        is_backwards = intervals.auc(*ranked, intervals.ALPHA / context.outputs).high < GUESSING
        # A fault of the whole classifier is not raised again for each class.
        is_told = is_backwards and context.whole and classes.accuracy(context.whole).verdict == "suspect"
        verdict = "suspect" if is_backwards and not is_told else "inconclusive"
    gini = intervals.Estimate(2 * estimate.value - 1, 2 * estimate.low - 1, 2 * estimate.high - 1, estimate.n)
    release = context.disclosure.everyone.auc
    # The whole classifier's accuracy speaks for the classes that the study does not call positive.
    is_secondary = None if context.is_positive else True
    for finding in (
        estimate.finding("auc", verdict=verdict, is_secondary=is_secondary),
        gini.finding("gini"),
    ):
        yield finding.updated(**set_aside(release)) if release else withheld(finding)


def brier(context: Context[Settings]) -> Iterator[Finding]:
    if context.model.card.is_probability:
        test, rows = context.dataset.test, context.disclosure.judged
        y, design = test.y[rows], test.design[rows]
        squares = intervals.mean((context.model.scores[rows] - y) ** 2, design).clipped(0, 1)
        finding = squares.finding("brier", detail=Constant(constant=design.variance(y)))
        yield finding if context.disclosure.has_brier else withheld(finding)


def calibration(context: Context[Settings]) -> Iterator[Finding]:
    test = context.dataset.test
    if context.model.card.is_probability:
        for rows, fields in bands(context):
            yield intervals.rate(test.y[rows], test.design[rows]).finding("calibration", **fields)


def curves(context: Context[Settings]) -> dict[str, list[float]]:
    """A point for each band, not for each row, so that the curves give away no one's outcome."""
    release = context.disclosure.everyone.by_score
    if not (context.model.card.has_scores and release) or context.outcome_follows_decision:
        return {}
    test, rows = context.dataset.test, release.rows
    band = np.unique(context.disclosure.bands(CURVE_POINTS)[rows], return_inverse=True)[1]
    y, weights = test.y[rows], test.design[rows].relative
    caught, false = (np.cumsum(np.bincount(band, weights * side)[::-1]) for side in (y, ~y))
    return {
        "true_positive_rate": (caught / caught[-1]).tolist(),
        "false_positive_rate": (false / false[-1]).tolist(),
        "precision": (caught / (caught + false)).tolist(),
    }
