"""What the browser needs to score a changed case."""

from auditfolio.specs.details import Prediction
from auditfolio.specs.settings import WithPublish
from auditfolio.specs.spec import Analysis, Metric, Topic, Unit

PREDICTION = Metric[Prediction](
    "prediction", Unit.OUTPUT, "for a `row`, before any change", detail=Prediction
)

SPEC = Analysis(
    "what_if",
    (PREDICTION,),
    WithPublish,
    order=180,
    topic=Topic.COUNTERFACTUALS,
    needs=frozenset({"cases", "baselines"}),
    on_table=True,
)
