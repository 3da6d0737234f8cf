import os

import cloudpickle
from hypothesis import HealthCheck, Phase, settings

from auditfolio.errors import CI_VARIABLES

# Messages quote less in CI, and the tests expect the same ones everywhere.
for name in CI_VARIABLES:
    os.environ.pop(name, None)

# Test processes run side by side, and threads within each would only fight.
for name in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
    os.environ.setdefault(name, "1")

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    max_examples=40,
    database=None,
    phases=[Phase.explicit, Phase.generate],
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


def pytest_collection_finish(session):
    """A worker cannot import a test module, so a model that one defines travels whole."""
    for module in {item.module for item in session.items}:
        cloudpickle.register_pickle_by_value(module)
