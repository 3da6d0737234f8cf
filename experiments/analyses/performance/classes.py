"""How often a model of several classes picks the right one, and which it takes for which."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.special import entr

from auditfolio.experiments.context import RARE_DECISION, Context
from auditfolio.experiments.data.design import Design
from auditfolio.experiments.models.classes import Classifier
from auditfolio.experiments.privacy.withholding import set_aside, withheld
from auditfolio.experiments.stats import intervals
from auditfolio.experiments.stats.measures import ACCURACY
from auditfolio.findings import Finding
from auditfolio.specs.analyses.performance import Constant, Majority
from auditfolio.specs.settings import Settings

# A balanced accuracy shows skill from this share of the way between guessing and perfection.
MIN_SKILL = 0.2


def overall(context: Context[Settings]) -> Iterator[Finding]:
    test, model, rows = context.dataset.test, context.model, context.disclosure.judged
    assert isinstance(model, Classifier)
    y, design = test.y[rows], test.design[rows]
    shares = _shares(y, design)
    favourite = _shares(model.decisions, test.design).argmax()
    alike = intervals.rate(model.decisions == favourite, test.design)
    if 1 - alike.value < min(RARE_DECISION, (1 - shares.max()) / 2):
        finding = alike.finding("one_decision", verdict="suspect")
        yield finding if context.disclosure.everyone.totals else withheld(finding)
    findings = [accuracy(context)]
    if model.card.is_probability:
        # As scikit-learn does, so that one chance of 0 does not make it infinite.
        losses = -np.log(model.held_out[rows, y].clip(np.finfo(float).eps))
        loss = intervals.mean(losses, design).clipped(0, np.inf)
        findings.append(loss.finding("log_loss", detail=Constant(constant=entr(shares).sum())))
    release = context.disclosure.everyone.outcomes
    yield from (item.updated(**set_aside(release)) if release else withheld(item) for item in findings)


def accuracy(context: Context[Settings]) -> Finding:
    """A model that favours rare classes on purpose can trail the commonest class, so that alone is no
    fault."""
    test, rows = context.dataset.test, context.disclosure.judged
    y, picked, design = test.y[rows], context.model.decisions[rows], test.design[rows]
    shares, right = _shares(y, design), intervals.rate(picked == y, design)
    lead = ACCURACY.lead(y, picked, np.full(len(y), shares.argmax()), design)
    at_random = design.mean(_shares(picked, design, len(shares))[y])
    finding = right.finding("accuracy", detail=Majority(majority=shares.max()))
    if lead.low > 0:
        return finding
    class_count = np.count_nonzero(shares)
    is_useless = right.low <= at_random or right.value < max(shares.max() / 2, 1 / class_count)
    if lead.high < 0 and is_useless:
        return finding.updated(verdict="suspect")
    balanced = _balanced_accuracy(y, picked, design)
    guessing = 1 / class_count
    has_skill = balanced.low > guessing and balanced.value >= guessing + MIN_SKILL * (1 - guessing)
    return finding.updated(verdict="inconclusive", rules_out_gross_fault=True if has_skill else None)


def _balanced_accuracy(y: np.ndarray, picked: np.ndarray, design: Design) -> intervals.Estimate:
    """The mean of the classes' recalls, with the variances of their exact intervals added up."""
    recalls = [intervals.rate(picked[y == code] == code, design[y == code]) for code in np.unique(y)]
    value = float(np.mean([recall.value for recall in recalls]))
    below = np.linalg.norm([recall.value - recall.low for recall in recalls]) / len(recalls)
    above = np.linalg.norm([recall.high - recall.value for recall in recalls]) / len(recalls)
    return intervals.Estimate(value, value - float(below), value + float(above), len(y))


def matrix(context: Context[Settings]) -> dict[str, Any]:
    """Weighted counts, with a line for each real class and a column for each picked one. None names the
    classes that are pooled, or that the table lacks."""
    if context.disclosure.matrix is None:
        return {}
    rows, levels = context.disclosure.judged, context.dataset.outcome.levels
    names, places = [], []
    for codes in context.disclosure.matrix:
        unnamed = (codes[rows] < 0) | (codes[rows] >= len(levels))
        present, place = np.unique(np.where(unnamed, len(levels), codes[rows]), return_inverse=True)
        names.append([[*levels, None][code] for code in present])
        places.append(place)
    counts = np.zeros([len(side) for side in names])
    np.add.at(counts, tuple(places), context.dataset.test.design[rows].relative)
    return {"actual": names[0], "picked": names[1], "counts": counts.round(2).tolist()}


def _shares(codes: np.ndarray, design: Design, least: int = 0) -> np.ndarray:
    return np.bincount(codes, design.relative, least) / len(codes)
