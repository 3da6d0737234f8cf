"""The versions of the libraries that saved a model, and of those that run it."""

from __future__ import annotations

import platform
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

# By module, the libraries whose versions a model card gives.
REPORTED = {
    "sklearn": "scikit-learn",
    "xgboost": "XGBoost",
    "lightgbm": "LightGBM",
    "catboost": "CatBoost",
    "statsmodels": "statsmodels",
    "lifelines": "lifelines",
    "sksurv": "scikit-survival",
    "onnxruntime": "ONNX Runtime",
    "torch": "PyTorch",
    "transformers": "Transformers",
    "keras": "Keras",
    "numpy": "NumPy",
    "pandas": "pandas",
}


class SavedVersions:
    """Holds the versions that are recorded before there is an adapter."""

    saved_by: frozenset[str] = frozenset()


@contextmanager
def recording_saved_versions(holder: Any) -> Iterator[None]:
    """Add to `holder.saved_by` the version of scikit-learn that saved each estimator which is unpickled.

    Within the block, it patches `BaseEstimator` for the whole process, and suppresses scikit-learn's own
    warning about another version. That warning is no substitute, since a user's module often turns all
    warnings off. Without scikit-learn it does nothing.
    """
    if not find_spec("sklearn"):
        yield
        return
    from sklearn.base import BaseEstimator

    original = BaseEstimator.__setstate__

    def recording(estimator: Any, state: dict[str, Any]) -> None:
        if "_sklearn_version" in state:
            holder.saved_by |= {state["_sklearn_version"]}
            # The audit reports a mismatch once, so the warning for each estimator is not needed.
            state["_sklearn_version"] = sys.modules["sklearn"].__version__
        original(estimator, state)

    BaseEstimator.__setstate__ = recording
    try:
        yield
    finally:
        BaseEstimator.__setstate__ = original


def versions_in_pickle(path: Path) -> set[str]:
    """The version of scikit-learn that an uncompressed pickle names, for one that cannot be loaded.

    The set holds only the first version in the file, and is empty if none is found.
    """
    found = re.search(rb"_sklearn_version.{1,8}?(\d+\.\d+\.\d+)", path.read_bytes(), re.DOTALL)
    return {found[1].decode()} if found else set()


def other_minor_versions(saved_by: frozenset[str], running: str | None) -> list[str]:
    """Those of the saving versions whose first two numbers differ from the running version's.

    They are sorted as text. If `running` is None, all are returned.
    """
    return sorted(version for version in saved_by if version.split(".")[:2] != str(running).split(".")[:2])


def loaded_versions(_adapter: object = None) -> dict[str, str]:
    """Return the versions of Python and of the usual libraries that this process has imported, by name.

    The unused argument lets `Adapter.run` call it in a model's environment.
    """
    loaded = {
        name: getattr(sys.modules.get(module), "__version__", None) for module, name in REPORTED.items()
    }
    return {"Python": platform.python_version(), **{name: str(each) for name, each in loaded.items() if each}}


class Requirements(NamedTuple):
    """The distributions that a model's environment needs."""

    # Such as `scikit-learn==1.5.2`.
    pinned: list[str]
    # The names of those that were installed from a folder or an address, and not from a package index.
    local: list[str]


def loaded_requirements(_adapter: object = None) -> Requirements:
    """Return the installed distributions of which this process has imported a module.

    One that was installed from a path or URL, and not by conda, is listed by name as local. The others are
    pinned as `name==version`, without a label such as `+cpu`. Both lists are sorted, and leave out pip and
    setuptools. The unused argument lets `Adapter.run` call it in a model's environment.
    """
    imported = {name.partition(".")[0] for name in sys.modules}
    pinned = set()
    local = set()
    for distribution in metadata.distributions():
        modules = {file.parts[0].partition(".")[0] for file in distribution.files or []}
        name = distribution.metadata["Name"]
        if not modules & imported or name in ("pip", "setuptools"):
            continue
        is_conda = (distribution.read_text("INSTALLER") or "").strip() == "conda"
        if distribution.read_text("direct_url.json") and not is_conda:
            local.add(name)
        else:
            # A local label, such as +cpu, names a build that the package index does not have.
            pinned.add(f"{name}=={distribution.version.partition('+')[0]}")
    return Requirements(sorted(pinned, key=str.lower), sorted(local))
