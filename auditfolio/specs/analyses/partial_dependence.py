"""Partial dependence: the mean prediction when one feature is set to the same value in all rows."""

from auditfolio.findings import Detail
from auditfolio.specs.settings import WithEffort
from auditfolio.specs.spec import EVERY_TASK, TABLES, Analysis, Metric, Topic, Unit


class Correlated(Detail):
    """Another feature with which this one is correlated, so that its curve may mislead."""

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
