"""Permutation importance: the performance that a model loses when a column is shuffled."""

from auditfolio.specs.settings import WithEffort
from auditfolio.specs.spec import TABLES, WITH_OUTCOME, Analysis, Metric, Topic, Unit

SPEC = Analysis(
    "permutation_importance",
    (
        Metric("auc_drop", Unit.NUMBER, "the AUC lost when `feature` is shuffled"),
        Metric("brier_rise", Unit.NUMBER, "the Brier score gained"),
        Metric("rmse_rise", Unit.OUTPUT_CHANGE, "for an amount: the root mean square error gained"),
        Metric("r2_drop", Unit.NUMBER, "for an amount: the R² lost"),
    ),
    WithEffort,
    tasks=WITH_OUTCOME,
    order=70,
    topic=Topic.GLOBAL,
    media=TABLES,
)
