"""Permutation importance: the performance that a model loses when a column is shuffled."""

from auditfolio.specs.settings import WithEffort
from auditfolio.specs.spec import TABLES, WITH_OUTCOME, Analysis, Metric, Topic, Unit

SPEC = Analysis(
    "permutation_importance",
    (
        Metric("auc_drop", Unit.NUMBER, "the AUC lost when `feature` is shuffled"),
        Metric("brier_rise", Unit.NUMBER, "the rise in Brier score"),
        Metric("rmse_rise", Unit.OUTPUT_CHANGE, "in regression: the rise in RMSE"),
        Metric("r2_drop", Unit.NUMBER, "in regression: the R² lost"),
    ),
    WithEffort,
    tasks=WITH_OUTCOME,
    order=70,
    topic=Topic.GLOBAL,
    media=TABLES,
)
