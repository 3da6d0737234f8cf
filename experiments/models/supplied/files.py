"""Open a supplied model: a Python object, or what a library has saved."""

import os
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import joblib

from auditfolio.errors import UserError, quote_error
from auditfolio.experiments.models.supplied.adapters import Adapter, adapt
from auditfolio.experiments.user_code import USER_FAULTS, import_named, look_first_in
from auditfolio.extras import advice_for_module
from auditfolio.schema import resolved
from auditfolio.study import ModelSettings

TORCH_SUFFIXES = (".pt", ".pth", ".pt2", ".ts")
# skops exists so that a file need not be trusted. Types from elsewhere must be named in the study.
_TRUSTED = (
    "sklearn.",
    "xgboost.",
    "lightgbm.",
    "numpy.dtype",
    "collections.OrderedDict",
    "collections.defaultdict",
)


def open_model(
    settings: ModelSettings, folder: Path, adapt: Callable[[Any, ModelSettings], Adapter] = adapt
) -> Adapter:
    if settings.python:
        return adapt(import_named(settings.python, folder), settings)
    path = resolved(folder, settings.file or "")
    if not (path.is_file() or (path / "MLmodel").is_file()):
        if (path / "config.json").is_file():
            raise UserError(
                f"{path} looks like a Hugging Face model. Name it under huggingface, and not file."
            )
        what = "holds no MLmodel file, so it is no MLflow model" if path.is_dir() else "does not exist"
        raise UserError(f"{path} {what}. Paths are relative to the study file.")
    # A pickle may need classes that are defined beside the study.
    look_first_in(folder)
    try:
        return adapt(_load(path, settings), settings)
    except UserError:
        raise
    except ModuleNotFoundError as error:
        cure = advice_for_module(error.name, "Install it, or put it beside the study file")
        raise UserError(f"{path.name} needs the module {error.name!r}. {cure}.") from None
    except USER_FAULTS as error:
        raise UserError(
            f"{path.name} cannot be opened ({quote_error(error)}). It must be a joblib, pickle, skops, "
            "XGBoost, LightGBM, CatBoost, PyTorch or ONNX file, or an MLflow folder, saved by the versions "
            "that are installed here."
        ) from None


def _load(path: Path, settings: ModelSettings) -> Any:
    if path.is_dir() or path.name == "MLmodel":
        return _mlflow(path if path.is_dir() else path.parent)
    if path.suffix.lower() == ".skops":
        return _skops(path, settings.trusted)
    if path.suffix.lower() == ".onnx":
        return path.read_bytes()
    if path.suffix.lower() in TORCH_SUFFIXES:
        return _torch(path)
    with path.open("rb") as file:
        start = file.read(4)
    if start == b"tree":
        import lightgbm

        return lightgbm.Booster(model_str=path.read_text(encoding="utf-8"))
    if start == b"CBM1":
        return _catboost(path)
    if start.startswith(b"{"):
        import xgboost

        return xgboost.Booster(model_file=bytearray(path.read_bytes()))
    return joblib.load(path)


def _torch(path: Path) -> Any:
    import torch

    if path.suffix.lower() == ".pt2":
        return torch.export.load(path).module()
    # It hands a TorchScript file on to torch.jit.load, and says so.
    with warnings.catch_warnings(action="ignore"):
        return torch.load(path, "cpu", weights_only=False)


def _catboost(path: Path) -> Any:
    """The file does not say which class saved it, but its loss does."""
    import catboost

    model = catboost.CatBoost().load_model(str(path))
    classifies = len(model.classes_) or model.get_all_params().get("loss_function") == "CrossEntropy"
    return (catboost.CatBoostClassifier if classifies else catboost.CatBoostRegressor)().load_model(str(path))


def _mlflow(folder: Path) -> Any:
    # An audit reports to nobody.
    os.environ.setdefault("MLFLOW_DISABLE_TELEMETRY", "true")
    import mlflow.pyfunc

    return mlflow.pyfunc.load_model(str(folder.resolve()))


def _skops(path: Path, named: list[str]) -> Any:
    import skops.io

    unknown = skops.io.get_untrusted_types(file=path)
    if doubtful := [name for name in unknown if not name.startswith(_TRUSTED) and name not in named]:
        raise UserError(
            f"{path.name} holds types that can run code. If you trust them, give the model trusted: "
            f"{doubtful}."
        )
    return skops.io.load(path, trusted=unknown)
