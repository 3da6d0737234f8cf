"""How well the scores rank, how honest they are as probabilities, and how often the decisions are right."""

from collections.abc import Iterator

import numpy as np

from auditfolio.experiments.analyses.performance.cross_validation import lead_over_cross_validation
from auditfolio.experiments.context import Context, Result
from auditfolio.experiments.privacy.accounts import Release
from auditfolio.experiments.privacy.cuts import CURVE_POINTS
from auditfolio.experiments.privacy.disclosure import CALIBRATION_BANDS
from auditfolio.experiments.privacy.withholding import set_aside, withheld
from auditfolio.experiments.stats import intervals
from auditfolio.experiments.stats.verdicts import MIN_ROWS
from auditfolio.findings import Finding
from auditfolio.specs.analyses.performance import Constant, Majority
from auditfolio.specs.settings import Settings

GUESSING = 0.5


def run(context: Context[Settings]) -> Result:
    y, design = context.dataset.test.y, context.dataset.test.design
    everyone = context.disclosure.everyone
    selection = intervals.rate(context.model.decisions, design)
    auc = intervals.auc(y, context.model.scores, design)
    judged = auc.finding("auc", verdict=_against_guessing(auc))
    accuracy, *confusion = _confusion(context, everyone.confusion)
    overall = [selection.finding("one_decision", verdict="suspect")] if context.decides_alike else []
    overall.append(selection.finding("selection_rate"))
    *alarm, selected = overall if everyone.totals else map(withheld, overall)
    threshold = context.model.card.threshold
    findings = [
        *alarm,
        judged if everyone.auc else withheld(judged),
        *_lead(context),
        accuracy,
        *([] if threshold is None else [Finding(metric="threshold", value=threshold)]),
        selected,
        *confusion,
    ]
    if context.model.card.is_probability:
        squares = intervals.mean((context.model.scores - y) ** 2, design).clipped(0, 1)
        brier = squares.finding("brier", detail=Constant(constant=y.var()))
        findings.append(brier if context.disclosure.has_brier else withheld(brier))
    if not everyone.by_score:
        return Result(findings)
    if context.model.card.is_probability:
        findings += _calibration(context, everyone.by_score)
    rows = everyone.by_score.rows
    return Result(findings, _curves(y[rows], context.disclosure.bands(CURVE_POINTS)[rows]))


def _against_guessing(auc: intervals.Estimate) -> str | None:
    if auc.low > GUESSING:
        return None
    return "suspect" if auc.high < GUESSING else "inconclusive"


def _lead(context: Context[Settings]) -> list[Finding]:
    """Only a supplied model can have been fitted on the rows that judge it."""
    if not context.model.card.supplied:
        return []
    lead = lead_over_cross_validation(context.dataset, context.model, context.rng())
    if lead is None or context.disclosure.everyone.auc:
        return [lead] if lead else []
    return [withheld(lead)]


def _confusion(context: Context[Settings], release: Release | None) -> list[Finding]:
    """The accuracy, and then the other figures that follow from the four counts."""
    rows = release.rows if release else slice(None)
    y, design, flagged = (
        context.dataset.test.y[rows],
        context.dataset.test.design[rows],
        context.model.decisions[rows],
    )
    findings = [
        intervals.rate(flagged == y, design).finding(
            "accuracy", detail=Majority(majority=max(y.mean(), 1 - y.mean()))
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
    findings += [Finding(metric=name, value=cell.sum(), n=len(y)) for name, cell in cells.items()]
    if release is None:
        return [withheld(finding) for finding in findings]
    return [finding.updated(**set_aside(release)) for finding in findings]


def _calibration(context: Context[Settings], release: Release) -> Iterator[Finding]:
    test, rows = context.dataset.test, release.rows
    bands = context.disclosure.bands(min(CALIBRATION_BANDS, len(test) // MIN_ROWS))[rows]
    for band in np.unique(bands):
        within = rows[bands == band]
        yield intervals.rate(test.y[within], test.design[within]).finding(
            "calibration", at=context.model.scores[within].mean(), **set_aside(release)
        )


def _curves(y: np.ndarray, bands: np.ndarray) -> dict[str, list[float]]:
    """A point for each band, not for each row, so that the curves give away no one's outcome."""
    flagged = np.cumsum(np.bincount(bands)[::-1])
    caught = np.cumsum(np.bincount(bands, weights=y)[::-1])
    return {
        "true_positive_rate": (caught / y.sum()).tolist(),
        "false_positive_rate": ((flagged - caught) / (~y).sum()).tolist(),
        "precision": (caught / flagged).tolist(),
    }
