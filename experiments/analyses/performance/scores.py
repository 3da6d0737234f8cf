"""Metrics of binary scores: the AUC, the Brier score, and the calibration and ROC curves."""

from collections.abc import Iterator

import numpy as np

from auditfolio.experiments.analyses.performance import multiclass
from auditfolio.experiments.analyses.performance.bands import bands
from auditfolio.experiments.context import Context
from auditfolio.experiments.privacy.cuts import CURVE_POINTS
from auditfolio.experiments.privacy.withholding import set_aside, withheld
from auditfolio.experiments.stats import intervals
from auditfolio.findings import Finding
from auditfolio.specs.analyses.performance import Constant
from auditfolio.specs.plots.performance import CurvesPlot
from auditfolio.specs.settings import Settings
from auditfolio.verdicts import VerdictName

RANDOM_AUC = 0.5
# A lower AUC is hardly better than guessing, however many rows make it significant.
MIN_USEFUL_AUC = 0.55


def auc(context: Context[Settings]) -> Iterator[Finding]:
    """Yield the AUC and the Gini coefficient (2 AUC - 1), or nothing if the model has no scores.

    An AUC that is not clearly better than guessing is `inconclusive`. It is `suspect` if it is significantly
    under 0.5, unless the whole multiclass model's accuracy is already `suspect`. Both findings are withheld
    if the AUC may not be published. The AUC of a class that is not positive is marked secondary.
    """
    if not context.model.card.has_scores:
        return
    test = context.dataset.test
    rows = context.disclosure.outcome_rows
    ranked = test.y[rows], context.model.scores[rows], test.outcome_design[rows]
    estimate = intervals.auc(*ranked)
    verdict: VerdictName | None = None
    if estimate.low <= RANDOM_AUC or estimate.value < MIN_USEFUL_AUC:
        # Bonferroni correction over the classes.
        is_inverted = intervals.auc(*ranked, intervals.ALPHA / context.outputs).high < RANDOM_AUC
        # A fault of the whole classifier is not raised again for each class.
        is_reported = (
            is_inverted and context.whole and multiclass.accuracy(context.whole).verdict == "suspect"
        )
        verdict = "suspect" if is_inverted and not is_reported else "inconclusive"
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
    """Yield the Brier score, beside that of predicting the base rate, if the scores are probabilities.

    It is yielded as withheld if it may not be published.
    """
    if context.model.card.is_probability:
        test = context.dataset.test
        rows = context.disclosure.outcome_rows
        y = test.y[rows]
        design = test.outcome_design[rows]
        squared_error = intervals.mean((context.model.scores[rows] - y) ** 2, design).clipped(0, 1)
        finding = squared_error.finding("brier", detail=Constant(constant=design.variance(y)))
        yield finding if context.disclosure.has_brier else withheld(finding)


def calibration(context: Context[Settings]) -> Iterator[Finding]:
    """Yield the calibration curve: the outcome rate in each band, if the scores are probabilities.

    Nothing is yielded if figures by score are withheld.
    """
    test = context.dataset.test
    if context.model.card.is_probability:
        for rows, fields in bands(context):
            yield intervals.rate(test.y[rows], test.outcome_design[rows]).finding("calibration", **fields)


def curves(context: Context[Settings]) -> CurvesPlot | None:
    """Return the ROC and precision-recall curves, or None if they are withheld or cannot be measured.

    There is a point for each band, not for each row, so that they reveal no one's outcome. The points run
    from the highest scores down, and leave out the origin. They cannot be measured without scores, or if
    nearly all rows with an outcome got the same decision.
    """
    release = context.disclosure.everyone.by_score
    if not (context.model.card.has_scores and release) or context.outcome_follows_decision:
        return None
    test = context.dataset.test
    rows = release.rows
    band = np.unique(context.disclosure.bands(CURVE_POINTS)[rows], return_inverse=True)[1]
    y = test.y[rows]
    weights = test.outcome_design[rows].relative
    true_positives, false_positives = (np.cumsum(np.bincount(band, weights * side)[::-1]) for side in (y, ~y))
    return CurvesPlot(
        true_positive_rate=(true_positives / true_positives[-1]).tolist(),
        false_positive_rate=(false_positives / false_positives[-1]).tolist(),
        precision=(true_positives / (true_positives + false_positives)).tolist(),
    )
