"""The gradient-boosted trees of XGBoost."""

from auditfolio.specs.spec import TrainedModel

SPEC = TrainedModel(
    "xgboost",
    "XGBoost",
    role="default",
    order=10,
    libraries=("xgboost",),
    learns_amounts=True,
    ignores_constants=True,
)
