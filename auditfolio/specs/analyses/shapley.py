"""Shapley values: each feature's contribution to a prediction."""

from auditfolio.specs.details import InState, Prediction
from auditfolio.specs.settings import WithEffort
from auditfolio.specs.spec import EVERY_TASK, TABLES, Analysis, Metric, Topic, Unit

MEAN_CONTRIBUTION = Metric[InState](
    "mean_contribution",
    Unit.OUTPUT_CHANGE,
    "the mean Shapley value among rows with similar values",
    detail=InState,
)
PREDICTION = Metric[Prediction]("prediction", Unit.OUTPUT, "for a `row`", detail=Prediction)

SPEC = Analysis(
    "shapley",
    (
        Metric("mean_absolute", Unit.OUTPUT_CHANGE, "a feature's mean absolute Shapley value"),
        MEAN_CONTRIBUTION,
        Metric("base", Unit.OUTPUT, "for a `row`: the base value, which is the mean prediction"),
        PREDICTION,
        Metric("contribution", Unit.OUTPUT_CHANGE, "for a `row`: a feature's Shapley value"),
    ),
    WithEffort,
    tasks=EVERY_TASK,
    order=80,
    is_slow=True,
    topic=Topic.LOCAL,
    media=TABLES,
    needs=frozenset({"cases"}),
    libraries=("shap",),
)
