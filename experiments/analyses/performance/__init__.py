"""Performance metrics of a model's scores and decisions. With no outcome, only its selection rate."""

from auditfolio.experiments.analyses.performance import (
    conformal,
    decisions,
    multiclass,
    ranking,
    recalibration,
    regression,
    scores,
)
from auditfolio.experiments.analyses.performance.overfitting import leakage_findings
from auditfolio.experiments.context import Context, Result
from auditfolio.specs.settings import Settings


def run(context: Context[Settings]) -> Result:
    """Return the metrics for the task, with the ROC curve (binary) or confusion matrix (multiclass)."""
    match context.dataset.task:
        case "no_outcome":
            return Result([*decisions.alarm(context), *decisions.rate(context)])
        case "regression":
            return Result(
                [
                    *regression.errors(context),
                    *leakage_findings(context),
                    *decisions.rate(context),
                    *regression.by_band(context),
                    *conformal.coverage(context),
                ]
            )
        case "multiclass":
            return Result(
                [*multiclass.overall(context), *leakage_findings(context)], multiclass.matrix(context) or {}
            )
    accuracy, *confusion = decisions.confusion(context)
    findings = [
        *decisions.alarm(context),
        *scores.auc(context),
        *leakage_findings(context),
        accuracy,
        *decisions.rate(context),
        *confusion,
        *scores.brier(context),
        *scores.calibration(context),
        *recalibration.figures(context),
        *ranking.figures(context),
    ]
    return Result(findings, scores.curves(context) or {})
