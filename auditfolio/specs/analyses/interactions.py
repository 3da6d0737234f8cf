"""Pairs of features that act together."""

from auditfolio.specs.settings import WithEffort
from auditfolio.specs.spec import EVERY_TASK, TABLES, Analysis, Metric, Topic, Unit

SPEC = Analysis(
    "interactions",
    (Metric("strength", Unit.OUTPUT_CHANGE, "the strength of the interaction of `feature` and `group`"),),
    WithEffort,
    tasks=EVERY_TASK,
    order=60,
    topic=Topic.GLOBAL,
    media=TABLES,
)
