"""The generalised additive model, an interpretable baseline."""

from auditfolio.specs.spec import TrainedModel

SPEC = TrainedModel(
    "gam", "Additive model", role="baseline", order=50, learns_amounts=True, ignores_constants=True
)
