"""Cache keys: a result is reused only while all that went into it is unchanged."""

import ast
import platform
from functools import cache
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

import joblib

import auditfolio
from auditfolio import experiments

LIBRARIES = (
    "auditfolio", "dowhy", "jax", "lightgbm", "lime", "networkx", "numba", "numpy", "optax", "pandas",
    "scikit-learn", "scipy", "shap", "xgboost",
)  # fmt: skip


@cache
def versions() -> dict[str, str]:
    found = {"python": platform.python_version()}
    for library in LIBRARIES:
        try:
            found[library] = version(library)
        except PackageNotFoundError:
            continue
    return found


def key(*parts: object) -> str:
    return str(joblib.hash((versions(), parts)))


def seed_for(seed: int, purpose: str) -> int:
    """Fixed before the work is dealt out, so that no result depends on the number of workers."""
    return int(str(joblib.hash((seed, purpose)))[:7], 16)


@cache
def source(module: str) -> str:
    """A digest of one of our modules, and of all our modules that it imports."""
    reached, waiting = set(), [f"{experiments.__name__}.{module}"]
    while waiting:
        name = waiting.pop()
        if name not in reached and _read(name):
            reached.add(name)
            waiting += _imports(name)
    return str(joblib.hash([_read(name) for name in sorted(reached)]))


@cache
def _read(module: str) -> str:
    package = experiments if module.startswith(experiments.__name__) else auditfolio
    path = Path(package.__path__[0], *module.removeprefix(package.__name__).split("."))
    file = path / "__init__.py" if path.is_dir() else path.with_suffix(".py")
    return file.read_text(encoding="utf-8") if file.is_file() else ""


@cache
def _imports(module: str) -> list[str]:
    names = []
    for node in ast.walk(ast.parse(_read(module))):
        if isinstance(node, ast.ImportFrom) and node.module and node.module.startswith("auditfolio."):
            names += [node.module, *(f"{node.module}.{alias.name}" for alias in node.names)]
    return names
