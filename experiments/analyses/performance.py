"""How well the scores rank, how honest they are as probabilities, and how often the decisions are right."""

import numpy as np

from auditfolio.artifacts import Finding
from auditfolio.experiments import intervals
from auditfolio.experiments.analyses.case import Case, Result
from auditfolio.experiments.calibration import score_bands

CURVE_POINTS = 60
CALIBRATION_BINS = 10


def run(case: Case) -> Result:
    y, people = case.dataset.test.y, case.dataset.test.people
    scores, flagged = case.model.scores, case.model.decisions
    selection = intervals.rate(flagged, people)
    findings = [selection.finding("one_decision", verdict="suspect")] if case.decides_alike else []
    findings += [
        intervals.auc(y, scores, people).finding("auc"),
        intervals.rate(flagged == y, people).finding(
            "accuracy", detail={"majority": max(y.mean(), 1 - y.mean())}
        ),
        Finding(metric="threshold", value=case.model.card.threshold),
        selection.finding("selection_rate"),
        intervals.rate(y[flagged], people[flagged]).finding("precision"),
        intervals.rate(flagged[y], people[y]).finding("true_positive_rate"),
        intervals.rate(flagged[~y], people[~y]).finding("false_positive_rate"),
    ]
    cells = {
        "true_positives": y & flagged,
        "false_negatives": y & ~flagged,
        "false_positives": ~y & flagged,
        "true_negatives": ~y & ~flagged,
    }
    findings += [Finding(metric=name, value=cell.sum(), n=len(y)) for name, cell in cells.items()]
    if case.model.card.is_probability:
        brier = intervals.mean((scores - y) ** 2, people).clipped(0, 1)
        findings.append(brier.finding("brier", detail={"constant": y.var()}))
        bands = score_bands(scores, min(CALIBRATION_BINS, len(y) // 30))
        for band in np.unique(bands):
            within = bands == band
            findings.append(
                intervals.rate(y[within], people[within]).finding("calibration", at=scores[within].mean())
            )
    return Result(findings, _curves(y, scores))


def _curves(y: np.ndarray, scores: np.ndarray) -> dict[str, list[float]]:
    """A point for each band, not for each row, so that the curves give away no one's outcome."""
    bands = score_bands(scores, CURVE_POINTS)
    flagged = np.cumsum(np.bincount(bands)[::-1])
    caught = np.cumsum(np.bincount(bands, weights=y)[::-1])
    return {
        "true_positive_rate": (caught / y.sum()).tolist(),
        "false_positive_rate": ((flagged - caught) / (~y).sum()).tolist(),
        "precision": (caught / flagged).tolist(),
    }
