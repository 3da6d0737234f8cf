"""The gradient-boosted trees of LightGBM."""

from auditfolio.specs.spec import TrainedModel

SPEC = TrainedModel(
    "lightgbm",
    "LightGBM",
    role="default",
    order=20,
    libraries=("lightgbm",),
    learns_amounts=True,
    ignores_constants=True,
)
