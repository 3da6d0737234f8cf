"""The decision tree, an interpretable baseline."""

from auditfolio.specs.spec import TrainedModel

SPEC = TrainedModel(
    "tree", "Decision tree", role="baseline", order=60, learns_amounts=True, ignores_constants=True
)
