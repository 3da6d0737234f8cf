"""Accuracy, selection rates and group differences at other decision thresholds."""

from auditfolio.findings import Detail
from auditfolio.specs.spec import TOO_FEW, Analysis, Metric, Topic, Unit
from auditfolio.specs.tasks import tasks_of


class InUse(Detail):
    # Whether this is the model's own threshold.
    current: bool


ACCURACY = Metric[InUse](
    "accuracy", Unit.SHARE, "decisions that are right, `at` a threshold", (TOO_FEW,), InUse, at_moves=True
)

SPEC = Analysis(
    "thresholds",
    (
        ACCURACY,
        Metric(
            "selection_rate",
            Unit.SHARE,
            "rows flagged at that threshold, from rounded counts, where errors are not known",
            detail=InUse,
            at_moves=True,
        ),
        Metric(
            "widest_gap",
            Unit.SHARE_CHANGE,
            "the demographic parity difference by `feature` at that threshold, from rounded counts",
            at_moves=True,
        ),
    ),
    order=20,
    topic=Topic.PERFORMANCE,
    needs=frozenset({"groups"}),
    tasks=tasks_of("binary", "no_outcome"),
)
