"""Load what a library has saved."""

from __future__ import annotations

import pickle
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from ...errors import UserError

TORCH_SUFFIXES = (".pt", ".pth", ".pt2", ".ts")
KERAS_SUFFIXES = (".keras", ".h5", ".hdf5")
# skops exists so that a file need not be trusted. Types from elsewhere must be named in the study.
_TRUSTED = (
    "sklearn.",
    "xgboost.",
    "lightgbm.",
    "numpy.dtype",
    "collections.OrderedDict",
    "collections.defaultdict",
)


def check_exists(path: Path) -> None:
    """Raise UserError unless the path is a file or the folder of an MLflow model."""
    if path.is_file() or (path / "MLmodel").is_file():
        return
    if (path / "saved_model.pb").is_file():
        raise UserError(
            f"{path} is a TensorFlow SavedModel. Load it in a module, and name that under python."
        )
    if (path / "config.json").is_file():
        raise UserError(f"{path} looks like a Hugging Face model. Name it under huggingface, and not file.")
    what = "holds no MLmodel file, so it is not an MLflow model" if path.is_dir() else "does not exist"
    raise UserError(f"{path} {what}. Paths are relative to the study file.")


def load(path: Path, trusted: list[str]) -> Any:
    """Load a model file, and return the library's own object or the bytes of an ONNX graph.

    A folder or an `MLmodel` file is loaded by MLflow. Other formats are told by suffix, or else by content. A
    file of no known format is unpickled, which runs its code. `trusted` lists further types that a skops file
    may hold. The loader's own errors pass through, including ImportError for a missing library. A skops file
    with untrusted types raises UserError.
    """
    suffix = path.suffix.lower()
    if path.is_dir() or path.name == "MLmodel":
        from .mlflow import load_pyfunc

        return load_pyfunc(path if path.is_dir() else path.parent)
    if suffix == ".skops":
        return _load_skops(path, trusted)
    if suffix == ".onnx":
        return path.read_bytes()
    if suffix in TORCH_SUFFIXES:
        from .pytorch import load_module

        return load_module(path)
    if suffix in KERAS_SUFFIXES:
        from .keras import load_keras

        return load_keras(path)
    return _load_by_content(path)


def _load_by_content(path: Path) -> Any:
    """Return a LightGBM, CatBoost or XGBoost model if the file starts like one. Otherwise unpickle it.

    A file that starts with `{` is taken for an XGBoost Booster, unless it has CatBoost's keys.
    """
    with path.open("rb") as file:
        start = file.read(4)
    if start == b"tree":
        import lightgbm

        return lightgbm.Booster(model_str=path.read_text(encoding="utf-8"))
    if start == b"CBM1":
        return _load_catboost(path, "cbm")
    if start.startswith(b"{") and _is_catboost_json(path):
        return _load_catboost(path, "json")
    if start.startswith(b"{") or start == b"binf":
        import xgboost

        return xgboost.Booster(model_file=bytearray(path.read_bytes()))
    # An environment without joblib cannot have written a file that needs it.
    if not find_spec("joblib"):
        return pickle.loads(path.read_bytes())
    import joblib

    return joblib.load(path)


def _is_catboost_json(path: Path) -> bool:
    content = path.read_bytes()
    return b'"features_info"' in content and b'"gradient_booster"' not in content


def _load_catboost(path: Path, file_format: str) -> Any:
    """Return a CatBoost classifier or regressor. The file does not name its class, but its loss shows it."""
    import catboost

    model = catboost.CatBoost().load_model(str(path), file_format)
    classifies = len(model.classes_) or model.get_all_params().get("loss_function") == "CrossEntropy"
    kind = catboost.CatBoostClassifier if classifies else catboost.CatBoostRegressor
    return kind().load_model(str(path), file_format)


def _load_skops(path: Path, trusted: list[str]) -> Any:
    """Load a skops file. Raises UserError if it has types that neither _TRUSTED nor `trusted` allows."""
    import skops.io

    unknown = skops.io.get_untrusted_types(file=path)
    if untrusted := [name for name in unknown if not name.startswith(_TRUSTED) and name not in trusted]:
        raise UserError(
            f"{path.name} holds types that can run code. If you trust them, give the model trusted: "
            f"{untrusted}."
        )
    return skops.io.load(path, trusted=unknown)
