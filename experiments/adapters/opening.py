"""Open a supplied model, and choose its adapter."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import Any

from ...errors import UserError, quote_error
from ...extras import advice_for_module, is_own_installation, require
from ..user_code import USER_FAULTS, import_named, look_first_in
from . import files
from .base import Adapter
from .source import ModelSource
from .versions import (
    SavedVersions,
    loaded_versions,
    other_minor_versions,
    recording_saved_versions,
    versions_in_pickle,
)

ENVIRONMENT_ADVICE = "Set the model's environment to the virtual environment or interpreter that it works in."


def open_model(source: ModelSource) -> Adapter:
    """Load a model and return its adapter.

    Raises UserError, with the likely cause, for a model that cannot be opened or is of no known kind. Loading
    may run the user's code, from a module or a pickle. The adapter's `saved_by` records the versions of
    scikit-learn that saved its estimators. Its `head` is set from `source`.
    """
    recorded = SavedVersions()
    try:
        with recording_saved_versions(recorded):
            adapter = _open(source)
    except LoadFailed as error:
        raise _with_version_advice(error, source, recorded) from None
    adapter.head = source.head
    adapter.saved_by = recorded.saved_by
    return adapter


def _open(source: ModelSource) -> Adapter:
    """Load the model from the hub, a module or a file, and return its adapter.

    Raises LoadFailed if importing the module or loading the file fails. Other faults, such as a missing file,
    raise a plain UserError. For a file, the study's folder is first put on the import path.
    """
    if source.huggingface:
        require(["torch", "transformers"], "a Hugging Face model")
        from .huggingface import from_hub

        return from_hub(source.huggingface, source.folder, source.medium)
    if source.python:
        return _adapt(_imported(source.python, source.folder), source)
    assert source.file
    files.check_exists(source.file)
    # A pickle may need classes that are defined beside the study.
    look_first_in(source.folder)
    try:
        return _adapt(files.load(source.file, source.trusted), source)
    except UserError:
        raise
    except ModuleNotFoundError as error:
        advice = advice_for_module(error.name, "Install it, or put it beside the study file")
        raise LoadFailed(f"{source.file.name} needs the module {error.name!r}. {advice}.") from None
    except USER_FAULTS as error:
        raise LoadFailed(
            f"{source.file.name} cannot be opened ({quote_error(error)}). It must be a joblib, pickle, "
            "skops, XGBoost, LightGBM, CatBoost, PyTorch, Keras or ONNX file, or an MLflow folder."
        ) from None


def _imported(path: str, folder: Path) -> Any:
    """Do as `import_named`, but raise LoadFailed."""
    try:
        return import_named(path, folder)
    except UserError as error:
        raise LoadFailed(str(error)) from None


class LoadFailed(UserError):
    """A model could not be loaded, as happens when other versions of its libraries saved it."""


def _with_version_advice(error: LoadFailed, source: ModelSource, recorded: SavedVersions) -> UserError:
    """Return the error to raise, which advises an `environment` if other versions may be the cause.

    If another minor version of scikit-learn saved the model, that fact replaces the message. Otherwise the
    advice is appended for a model file that has no `environment` yet. In any other case `error` is returned
    unchanged.
    """
    saved_by = recorded.saved_by
    if source.file and source.file.is_file():
        saved_by |= versions_in_pickle(source.file)
    running = loaded_versions().get("scikit-learn")
    others = other_minor_versions(saved_by, running)
    if others and running:
        return UserError(
            f"it was saved by scikit-learn {others[0]}, and cannot be opened by {running}. "
            f"{ENVIRONMENT_ADVICE}"
        )
    if source.file and is_own_installation():
        return UserError(f"{error} Other versions of its libraries may have saved it. {ENVIRONMENT_ADVICE}")
    return error


def _adapt(native: Any, source: ModelSource) -> Adapter:
    """Return the adapter for a loaded object.

    An MLflow model with a library's flavour is unwrapped to that library's object. Raises UserError for a
    class or an object that cannot predict, and if `missing` or `trees` is set for anything but an XGBoost
    Booster.
    """
    library = type(native).__module__.partition(".")[0]
    kind = type(native).__name__
    if (library, kind) == ("xgboost", "Booster"):
        from .boosters import XgboostBooster

        return XgboostBooster(native, source)
    if kind == "PyFuncModel" and set(native.metadata.flavors) > {"python_function"}:
        # The pyfunc of a library's model gives only its labels, so the library's own object is called.
        return _adapt(native.get_raw_model(), source)
    if source.missing is not None or source.trees:
        raise UserError(
            f"missing and trees apply only to an XGBoost Booster, and this is a {kind}. Remove them."
        )
    adapter = _network_adapter(native, source) or _library_adapter(native, library, source)
    if adapter.method is None or isinstance(native, type):
        raise UserError(
            f"it is a {kind}, and neither a function nor a fitted object with predict_proba, "
            "decision_function or predict. Wrap it in one, or put its scores in the table and name them "
            "under scores."
        )
    return adapter


def _network_adapter(native: Any, source: ModelSource) -> Adapter | None:
    """Return the adapter for a Keras, ONNX, Hugging Face or PyTorch model; None for anything else.

    Any bytes count as ONNX. The last two kinds count only as models of images or texts, for which a
    dictionary of weights raises UserError. With `preprocess`, a Hugging Face model that is no pipeline is
    adapted as a plain PyTorch module.
    """
    libraries = {kind.__module__.partition(".")[0] for kind in type(native).__mro__}
    # On the PyTorch backend a Keras model is a PyTorch module too, so this comes first.
    if libraries & {"keras", "tf_keras"} and hasattr(native, "predict_on_batch"):
        from .keras import Keras

        return Keras(native)
    if libraries & {"onnx", "onnxruntime"} or isinstance(native, bytes):
        return _onnx_adapter(native, source)
    if source.medium == "table":
        return None
    if "transformers" in libraries and hasattr(native, "task"):
        from .pipelines import adapt_pipeline

        return adapt_pipeline(native, source.medium)
    if "transformers" in libraries and not source.preprocess:
        from .huggingface import HuggingFace

        return HuggingFace(native, source.medium)
    if "torch" in libraries and hasattr(native, "named_modules"):
        from .pytorch import Module

        return Module(native)
    if isinstance(native, dict):
        raise UserError(
            "it holds only weights, and not the network. Load them into the network in a module beside the "
            'study, and name that under python, as in "scoring:model".'
        )
    return None


def _onnx_adapter(native: Any, source: ModelSource) -> Adapter:
    """Return the adapter for a graph's bytes, a ModelProto or an InferenceSession.

    A session is not reused. Its graph is loaded again, from its bytes or its file, so its options and
    providers are dropped. External files of weights are found only for a graph that came from a file.
    """
    from .onnx import Onnx

    if isinstance(native, bytes):
        return Onnx(native, source.head, source.file)
    if hasattr(native, "SerializeToString"):
        return Onnx(native.SerializeToString(), source.head)
    if native._model_bytes:
        return Onnx(native._model_bytes, source.head)
    path = Path(native._model_path).absolute()
    return Onnx(path.read_bytes(), source.head, path)


def _library_adapter(native: Any, library: str, source: ModelSource) -> Adapter:
    """Return the adapter that is made for the object's library, or else the general one.

    Raises UserError for Fairlearn's ThresholdOptimizer, whose decisions are random. LightGBM's Booster,
    MLflow's pyfunc, statsmodels, survival models and a saved alternative each have their own.
    """
    kind = type(native).__name__
    if (library, kind) == ("lightgbm", "Booster"):
        from .boosters import LightGbmBooster

        return LightGbmBooster(native)
    if kind == "PyFuncModel":
        from .mlflow import Pyfunc

        return Pyfunc(native)
    if library == "statsmodels":
        from .statsmodels import Statsmodels

        return Statsmodels(native)
    if (library, kind) == ("fairlearn", "ThresholdOptimizer"):
        raise UserError(
            "Fairlearn's ThresholdOptimizer decides at random between two thresholds, so a row has no fixed "
            "decision to explain. Put the decisions that it made in the table, and name them under decisions."
        )
    if (library, kind) == ("auditfolio", "Portable"):
        return SavedAlternative(native, source)
    if not sys.modules.keys().isdisjoint(("lifelines", "sksurv")):
        from .survival import survival_adapter

        return survival_adapter(native, source.horizon) or Adapter(native)
    return Adapter(native)


class SavedAlternative(Adapter):
    """A less discriminatory alternative that auditfolio has saved."""

    is_saved_alternative = True

    def __init__(self, native: Any, source: ModelSource) -> None:
        """Wrap the alternative, and verify that it still gives any reference scores saved with it.

        Raises UserError if it does not, or if the study sets a `threshold` for it.
        """
        super().__init__(native)
        if source.threshold is not None:
            raise UserError(
                "it is an alternative, whose difference between groups was confirmed at its own threshold. "
                "Remove threshold."
            )
        self.kind = native.kind
        self.notes = list(native.notes)
        # One that an earlier release saved has no reference predictions.
        if getattr(native, "reference", None):
            native.verify()
            count = len(native.reference.rows)
            self.notes.append(
                f"It still gives the scores that were saved with it for {count} synthetic rows."
            )
