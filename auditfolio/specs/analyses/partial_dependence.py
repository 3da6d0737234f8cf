"""The average prediction, with one feature set for all rows."""

from auditfolio.findings import Detail
from auditfolio.specs.settings import WithEffort
from auditfolio.specs.spec import EVERY_TASK, TABLES, Analysis, Metric, Topic, Unit


class Correlated(Detail):
    correlated_with: str
    correlation: float


SPEC = Analysis(
    "partial_dependence",
    (
        Metric("mean_prediction", Unit.OUTPUT, "with `feature` set to `at` in all rows"),
        Metric("importance", Unit.OUTPUT_CHANGE, "how far that curve varies", detail=Correlated | Detail),
    ),
    WithEffort,
    tasks=EVERY_TASK,
    order=40,
    topic=Topic.GLOBAL,
    media=TABLES,
)
