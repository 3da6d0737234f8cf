"""Performance metrics of a model's scores and decisions. With no outcome, only its selection rate."""

from collections.abc import Callable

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
from auditfolio.specs.tasks import Family


def run(context: Context[Settings]) -> Result:
    """Return the metrics for the task, with the ROC curve (binary) or confusion matrix (multiclass)."""
    return RUNS[context.dataset.task_spec.family](context)


def _no_outcome(context: Context[Settings]) -> Result:
    return Result([*decisions.alarm(context), *decisions.rate(context)])


def _regression(context: Context[Settings]) -> Result:
    """Return the errors, any leakage test and selection rate, the figures by band, and the coverage."""
    findings = [
        *regression.errors(context),
        *leakage_findings(context),
        *decisions.rate(context),
        *regression.by_band(context),
        *conformal.coverage(context),
    ]
    return Result(findings)


def _multiclass(context: Context[Settings]) -> Result:
    findings = [*multiclass.overall(context), *leakage_findings(context)]
    return Result(findings, multiclass.matrix(context) or {})


def _binary(context: Context[Settings]) -> Result:
    """Return the metrics of the decisions and of any scores, with any warnings and leakage test.

    The plot has the ROC and precision-recall curves, and is empty if they are withheld or cannot be measured.
    """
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


RUNS: dict[Family, Callable[[Context[Settings]], Result]] = {
    "binary": _binary,
    "no_outcome": _no_outcome,
    "regression": _regression,
    "multiclass": _multiclass,
}
