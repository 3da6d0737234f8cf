"""Cache keys: a result is reused only while all that went into it is unchanged."""

import platform
from contextlib import suppress
from functools import cache
from importlib.metadata import PackageNotFoundError, version

from auditfolio.specs.registry import ANALYSES, MODELS

CORE_LIBRARIES = ("auditfolio", "faker", "numba", "numpy", "pandas", "phonenumbers", "scikit-learn", "scipy")
# A supplied model may be scored by one of these, which no spec declares.
MODEL_LIBRARIES = (
    "catboost",
    "keras",
    "lifelines",
    "onnxruntime",
    "scikit-survival",
    "statsmodels",
    "tensorflow",
    "torch",
    "transformers",
)


@cache
def versions() -> dict[str, str]:
    """Return the versions of Python, and of the libraries that the core, an analysis or a model may use.

    Those that are not installed are left out. The result is computed once in a process.
    """
    found = {"python": platform.python_version()}
    declared = [
        library for specs in (ANALYSES, MODELS) for spec in specs.values() for library in spec.libraries
    ]
    for library in sorted({*CORE_LIBRARIES, *MODEL_LIBRARIES, *declared}):
        with suppress(PackageNotFoundError):
            found[library] = version(library)
    return found


def key(*parts: object) -> str:
    """Return a hash of `parts` and of the library versions."""
    import joblib

    return str(joblib.hash((versions(), parts)))


def seed_for(seed: int, purpose: str) -> int:
    """Derive a seed for one purpose, so that no result depends on the order of jobs or number of workers.

    The result is an integer from 0 to 2**28 - 1, and is the same in every process.
    """
    import joblib

    return int(str(joblib.hash((seed, purpose)))[:7], 16)
