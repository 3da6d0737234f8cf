from auditfolio.findings import Detail
from auditfolio.specs.settings import Settings
from auditfolio.specs.spec import Analysis, Metric, TrainedModel, Unit, Verdict


class Capacity(Settings):
    capacity: float = 0.5


class Limit(Detail):
    capacity: float


VERDICTS = (
    Verdict("overloaded", "problem", "surely more rows are flagged than can be handled"),
    Verdict("manageable", "pass", "not surely more"),
)
WORKLOAD = Analysis(
    "workload",
    (Metric("flagged", Unit.SHARE, "rows that someone must look at", VERDICTS, Limit),),
    Capacity,
    run="audit_extras.run",
    view="audit_extras.view",
)
NEIGHBOURS = TrainedModel("neighbours", "Nearest neighbours", fit="audit_extras.neighbours")
