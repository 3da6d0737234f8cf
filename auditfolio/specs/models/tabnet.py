"""TabNet, a neural network for tables with sequential attention."""

from auditfolio.specs.spec import TrainedModel

SPEC = TrainedModel(
    "tabnet",
    "TabNet",
    role="default",
    order=40,
    is_slow=True,
    libraries=("jax", "optax"),
    learns_amounts=True,
)
