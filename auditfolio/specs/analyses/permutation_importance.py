"""What a model loses when a column is shuffled."""

from auditfolio.specs.settings import WithEffort
from auditfolio.specs.spec import Analysis, Metric, Topic, Unit

SPEC = Analysis(
    "permutation_importance",
    (
        Metric("auc_drop", Unit.NUMBER, "the AUC lost when `feature` is shuffled"),
        Metric("brier_rise", Unit.NUMBER, "the Brier score gained"),
    ),
    WithEffort,
    order=70,
    topic=Topic.GLOBAL,
)
