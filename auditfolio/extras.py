"""The optional libraries, and the commands that install them.

This module also runs in a model's own environment. See `auditfolio.experiments.adapters`.
"""

from __future__ import annotations

from collections.abc import Iterable
from importlib.util import find_spec

from .errors import UserError

# For each optional module, the extra of auditfolio that installs it.
EXTRA_OF = {
    "catboost": "catboost",
    "jax": "tabnet",
    "kagglehub": "kaggle",
    "keras": "keras",
    "mlflow": "mlflow",
    "onnxruntime": "onnx",
    "optax": "tabnet",
    "pydicom": "dicom",
    "torch": "torch",
    "transformers": "torch",
    "xgboost": "xgboost",
}


def missing(modules: Iterable[str]) -> list[str]:
    """Those of the modules that belong to an extra and are not installed, in alphabetical order."""
    return sorted({name for name in modules if name in EXTRA_OF and not find_spec(name)})


def require(modules: Iterable[str], subject: str, alternative: str = "") -> None:
    """Raise UserError, with advice on installing them, if any of the optional modules is missing.

    Modules that belong to no extra are not checked. The message starts with `subject` and ends with
    `alternative`.
    """
    absent = missing(modules)
    if absent:
        advice = install_advice(absent) if is_own_installation() else advice_for_module(absent[0], "")
        raise UserError(f"{subject} needs {', '.join(absent)}. {advice}. {alternative}".strip())


def install_advice(modules: list[str]) -> str:
    """A sentence, without its full stop, that says how to install these optional modules.

    It names their extras, sorted, and the pip command to run in a clone. Raises KeyError for a module that
    belongs to no extra.
    """
    extras = sorted({EXTRA_OF[name] for name in modules})
    noun = "extra" if len(extras) == 1 else "extras"
    listed = f"[{','.join(extras)}]"
    return f'Install the {noun} {listed}: in a clone of auditfolio, run pip install ".{listed}"'


def advice_for_module(module: str | None, otherwise: str) -> str:
    """Return advice on installing a module that could not be imported, or `otherwise` if no extra has it.

    In a model's own environment, the advice is always to install it there. A submodule counts as its
    top-level package. The advice has no full stop.
    """
    library = str(module).partition(".")[0]
    if not is_own_installation():
        return "Install it in the model's environment"
    return install_advice([library]) if library in EXTRA_OF else otherwise


def is_own_installation() -> bool:
    """False in a model's environment, where auditfolio is loaded under another name and has no extras."""
    return __package__ == "auditfolio"
