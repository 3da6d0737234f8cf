"""The what-if tool: what the browser needs to score a changed case."""

from auditfolio.specs.details import Prediction
from auditfolio.specs.settings import WithPublish
from auditfolio.specs.spec import EVERY_TASK, TABLES, Analysis, Metric, Topic, Unit

PREDICTION = Metric[Prediction](
    "prediction", Unit.OUTPUT, "for a `row`, before any change", detail=Prediction
)

SPEC = Analysis(
    "what_if",
    (PREDICTION,),
    WithPublish,
    tasks=EVERY_TASK,
    # The whole holds the published model, and the positive classes have the plans.
    outputs=("whole", "each", "positive"),
    order=180,
    topic=Topic.COUNTERFACTUALS,
    media=TABLES,
    needs=frozenset({"cases", "baselines"}),
    on_table=True,
)
