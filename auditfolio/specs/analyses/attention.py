"""TabNet's attention masks, what excites its steps, and its integrated gradients."""

from auditfolio.findings import Cell, Detail
from auditfolio.specs.settings import WithEffort
from auditfolio.specs.spec import EVERY_TASK, TABLES, Analysis, Metric, Topic, Unit


class Change(Detail):
    """A change of a feature's value, and its rank among those that excite a step."""

    rank: int
    to: Cell


EXCITATION = Metric[Change](
    "excitation",
    Unit.NUMBER,
    "how far a change raises the output of step `at`",
    detail=Change,
    keys=("rank",),
)

SPEC = Analysis(
    "attention",
    (
        Metric("mask", Unit.SHARE, "a feature's share of the attention of step `at`, overall or for a `row`"),
        EXCITATION,
        Metric("base", Unit.OUTPUT, "for a `row`: the prediction for the average input"),
        Metric("prediction", Unit.OUTPUT, "for a `row`"),
        Metric("integrated_gradient", Unit.OUTPUT_CHANGE, "for a `row`: a feature's attribution"),
    ),
    WithEffort,
    tasks=EVERY_TASK,
    order=100,
    topic=Topic.GLOBAL,
    media=TABLES,
    needs=frozenset({"cases"}),
    only_model="tabnet",
)
