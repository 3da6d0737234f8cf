"""Open a supplied model: a Python object, or a saved file."""

from pathlib import Path
from typing import Any

import joblib
import numpy as np
import pandas as pd

from auditfolio.errors import UserError
from auditfolio.experiments.user_code import USER_FAULTS, import_named, look_first_in
from auditfolio.schema import resolved
from auditfolio.study import ModelSettings

# skops exists so that a file need not be trusted. Types from elsewhere must be named in the study.
_TRUSTED = (
    "sklearn.",
    "xgboost.",
    "lightgbm.",
    "numpy.dtype",
    "collections.OrderedDict",
    "collections.defaultdict",
)


class LightGbmBooster:
    """LightGBM's own model, with the face of a classifier."""

    def __init__(self, booster: Any) -> None:
        self.booster_ = booster
        self.feature_names_in_ = booster.feature_name()
        self.n_features_in_ = booster.num_feature()

    def predict_proba(self, frame: pd.DataFrame) -> np.ndarray:
        return np.asarray(self.booster_.predict(frame))


def open_estimator(settings: ModelSettings, folder: Path) -> Any:
    estimator = import_named(settings.python, folder) if settings.python else _load(settings, folder)
    library, kind = type(estimator).__module__.partition(".")[0], type(estimator).__name__
    if (library, kind) == ("lightgbm", "Booster"):
        estimator = LightGbmBooster(estimator)
    elif (library, kind) == ("xgboost", "Booster"):
        estimator = _xgboost(estimator.save_raw())
    if not hasattr(estimator, "predict_proba") or isinstance(estimator, type):
        raise UserError(
            f"The model {settings.name!r} is a {kind}, not a fitted object with predict_proba(DataFrame). "
            "Wrap it in one, or put its scores in the table and name them under scores."
        )
    return estimator


def _load(settings: ModelSettings, folder: Path) -> Any:
    path = resolved(folder, settings.file or "")
    if not path.is_file():
        raise UserError(
            f"The model {settings.name!r}: there is no file {path}. Paths are relative to the study file."
        )
    # A pickle may need classes that are defined beside the study.
    look_first_in(folder)
    with path.open("rb") as file:
        start = file.read(4)
    try:
        if path.suffix.lower() == ".skops":
            return _skops(path, settings.trusted)
        if start == b"tree":
            import lightgbm

            return lightgbm.Booster(model_str=path.read_text(encoding="utf-8"))
        return _xgboost(bytearray(path.read_bytes())) if start.startswith(b"{") else joblib.load(path)
    except UserError:
        raise
    except USER_FAULTS as error:
        raise UserError(
            f"The model {settings.name!r}: {path.name} cannot be opened ({error!r:.200}). It must be a "
            "joblib, pickle, skops, XGBoost or LightGBM file, and the libraries and modules that saved it "
            "must be here."
        ) from None


def _xgboost(saved: bytearray) -> Any:
    import xgboost

    classifier = xgboost.XGBClassifier(enable_categorical=True)
    classifier.load_model(saved)
    return classifier


def _skops(path: Path, named: list[str]) -> Any:
    import skops.io

    unknown = skops.io.get_untrusted_types(file=path)
    if doubtful := [name for name in unknown if not name.startswith(_TRUSTED) and name not in named]:
        raise UserError(
            f"{path.name} holds types that can run code. If you trust them, give the model trusted: "
            f"{doubtful}."
        )
    return skops.io.load(path, trusted=unknown)
