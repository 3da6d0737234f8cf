"""Multiclass metrics: accuracy, log loss and the confusion matrix."""

from collections.abc import Iterator

import numpy as np
from scipy.special import entr

from auditfolio.experiments.context import RARE_DECISION, Context
from auditfolio.experiments.data.design import Design
from auditfolio.experiments.models.multiclass import Classifier
from auditfolio.experiments.privacy.withholding import set_aside, withheld
from auditfolio.experiments.stats import intervals
from auditfolio.experiments.stats.measures import ACCURACY
from auditfolio.findings import Finding
from auditfolio.specs.analyses.performance import Constant, Majority
from auditfolio.specs.plots.performance import ConfusionMatrixPlot
from auditfolio.specs.settings import Settings

# To show skill, the balanced accuracy must be at least this share of the way from guessing to 1.
MIN_SKILL = 0.2


def overall(context: Context[Settings]) -> Iterator[Finding]:
    """Yield the accuracy and any log loss, after a warning if nearly all rows get the same class.

    The warning is left out if the outcomes are about as one-sided. Only probabilities have a log loss. A
    figure that may not be published is yielded as withheld.
    """
    test = context.dataset.test
    model = context.model
    rows = context.disclosure.outcome_rows
    assert isinstance(model, Classifier)
    y = test.y[rows]
    design = test.design[rows]
    class_shares = _shares(y, design)
    most_predicted = _shares(model.decisions, test.design).argmax()
    most_predicted_share = intervals.rate(model.decisions == most_predicted, test.design)
    if 1 - most_predicted_share.value < min(RARE_DECISION, (1 - class_shares.max()) / 2):
        finding = most_predicted_share.finding("one_decision", verdict="suspect")
        yield finding if context.disclosure.everyone.totals else withheld(finding)
    findings = [accuracy(context)]
    if model.card.is_probability:
        # Clipped as in scikit-learn, so that one probability of 0 does not make the loss infinite.
        losses = -np.log(model.held_out[rows, y].clip(np.finfo(float).eps))
        loss = intervals.mean(losses, design).clipped(0, np.inf)
        findings.append(loss.finding("log_loss", detail=Constant(constant=entr(class_shares).sum())))
    everyone = context.disclosure.everyone
    # These figures cover `rows`, so they are withheld if the errors need more people set aside.
    release = everyone.confusion if everyone.confusion and len(everyone.confusion.rows) == len(rows) else None
    yield from (item.updated(**set_aside(release)) if release else withheld(item) for item in findings)


def accuracy(context: Context[Settings]) -> Finding:
    """Return the accuracy, with no verdict if it is significantly above the majority-class baseline.

    A model that favours rare classes on purpose can trail that baseline. So it is `suspect` only if it is
    significantly below it, and also about as bad as guessing or under half of the baseline. Otherwise it is
    `inconclusive`, and has `rules_out_gross_fault` if its balanced accuracy shows skill. The caller must
    withhold it where that is needed.
    """
    test = context.dataset.test
    rows = context.disclosure.outcome_rows
    y = test.y[rows]
    predicted = context.model.decisions[rows]
    design = test.design[rows]
    class_shares = _shares(y, design)
    correct = intervals.rate(predicted == y, design)
    lead_over_majority = ACCURACY.lead(y, predicted, np.full(len(y), class_shares.argmax()), design)
    random_accuracy = design.mean(_shares(predicted, design, len(class_shares))[y])
    finding = correct.finding("accuracy", detail=Majority(majority=class_shares.max()))
    if lead_over_majority.low > 0:
        return finding
    class_count = np.count_nonzero(class_shares)
    is_useless = correct.low <= random_accuracy or correct.value < max(
        class_shares.max() / 2, 1 / class_count
    )
    if lead_over_majority.high < 0 and is_useless:
        return finding.updated(verdict="suspect")
    balanced = _balanced_accuracy(y, predicted, design)
    guessing = 1 / class_count
    has_skill = balanced.low > guessing and balanced.value >= guessing + MIN_SKILL * (1 - guessing)
    return finding.updated(verdict="inconclusive", rules_out_gross_fault=True if has_skill else None)


def _balanced_accuracy(y: np.ndarray, predicted: np.ndarray, design: Design) -> intervals.Estimate:
    """Return the mean recall of the classes. Its interval adds their exact intervals in quadrature.

    Only the classes that occur in `y` count.
    """
    recalls = [intervals.rate(predicted[y == code] == code, design[y == code]) for code in np.unique(y)]
    value = float(np.mean([recall.value for recall in recalls]))
    below = np.linalg.norm([recall.value - recall.low for recall in recalls]) / len(recalls)
    above = np.linalg.norm([recall.high - recall.value for recall in recalls]) / len(recalls)
    return intervals.Estimate(value, value - float(below), value + float(above), len(y))


def matrix(context: Context[Settings]) -> ConfusionMatrixPlot | None:
    """Return the weighted confusion matrix, or None if it is withheld.

    Each axis lists only the classes that occur on it. Classes that may not be named are pooled last, as None.
    """
    if context.disclosure.matrix is None:
        return None
    rows = context.disclosure.outcome_rows
    levels = context.dataset.outcome.levels
    names = []
    indices = []
    for codes in context.disclosure.matrix:
        unnamed = (codes[rows] < 0) | (codes[rows] >= len(levels))
        present, index = np.unique(np.where(unnamed, len(levels), codes[rows]), return_inverse=True)
        names.append([[*levels, None][code] for code in present])
        indices.append(index)
    counts = np.zeros([len(side) for side in names])
    np.add.at(counts, tuple(indices), context.dataset.test.design[rows].relative)
    return ConfusionMatrixPlot(actual=names[0], picked=names[1], counts=counts.round(2).tolist())


def _shares(codes: np.ndarray, design: Design, min_length: int = 0) -> np.ndarray:
    """Return the weighted share of the rows in each class, indexed by class code."""
    return np.bincount(codes, design.relative, min_length) / len(codes)
