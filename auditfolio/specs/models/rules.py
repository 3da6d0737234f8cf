"""The rule list, an interpretable baseline."""

from auditfolio.specs.spec import TrainedModel

SPEC = TrainedModel(
    "rules", "Rule list", role="baseline", order=70, learns_amounts=True, ignores_constants=True
)
