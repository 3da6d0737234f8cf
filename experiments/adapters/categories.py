"""The columns that a supplied model takes as categories, and the levels that it has seen."""

from __future__ import annotations

import re
import warnings
from dataclasses import dataclass
from importlib.util import find_spec
from typing import Any

from .base import Adapter, as_array

MAX_DEPTH = 8
# LightGBM keeps the levels of ordered categories, but not which columns they belong to.
UNMATCHED = ""


@dataclass(frozen=True)
class KnownLevels:
    """A column's categories, as the model spells them. None where it has not kept them."""

    categories: list[Any] | None
    # Whether the column must have pandas' category dtype.
    needs_category_type: bool = False


def known_categories(adapter: Adapter, names: list[str]) -> dict[str, KnownLevels]:
    """By name, the columns that the model takes as categories. `names` are the columns that it is given.

    An encoder counts only if the user's own values reach it unchanged. If a LightGBM model's levels cannot be
    matched to columns, they are all under the key UNMATCHED.
    """
    with warnings.catch_warnings():
        # scikit-learn 1.5 and 1.6 warn whoever reads the remainder of a ColumnTransformer.
        warnings.simplefilter("ignore", FutureWarning)
        return _categories(adapter.native, names, 0)


def _categories(estimator: Any, names: list[str], depth: int) -> dict[str, KnownLevels]:
    """Return an estimator's categorical columns by name, looking through pipelines and wrappers.

    It looks only as far as the user's own values reach unchanged. `names` are the columns that reach
    `estimator`, for one that was fitted without names. In a pipeline, that is the first step that changes
    them. The result is empty once `depth` exceeds MAX_DEPTH.
    """
    if depth > MAX_DEPTH or not hasattr(estimator, "__dict__"):
        return {}
    state = vars(estimator)
    library = type(estimator).__module__.partition(".")[0]
    if library in ("sklearn", "imblearn") and getattr(estimator, "feature_names_in_", None) is not None:
        names = [str(name) for name in estimator.feature_names_in_]
    if "steps" in state:
        steps = [step for _, step in estimator.steps if not _keeps_values(step)]
        return _categories(steps[0], names, depth + 1) if steps else {}
    if "transformers_" in state:
        return _column_transformer(estimator, names, depth)
    if "categories_" in state:
        return {
            name: KnownLevels(as_array(levels).tolist()) for name, levels in zip(names, state["categories_"])
        }
    if library == "category_encoders":
        return _category_encoder(estimator)
    if library == "catboost":
        return _catboost(estimator, names)
    if library == "xgboost":
        return _xgboost(estimator.get_booster() if "_Booster" in state else estimator)
    if hasattr(estimator, "pandas_categorical"):
        return _lightgbm(estimator, names)
    # Only a library's wrapper is known to pass its columns on in their order.
    return _nested_estimators(estimator, names if library == "lightgbm" else [], depth)


def _column_transformer(transformer: Any, names: list[str], depth: int) -> dict[str, KnownLevels]:
    """Return the categorical columns of all of a ColumnTransformer's parts.

    For a column that several parts know, the last one wins.
    """
    found = {}
    for _, step, columns in transformer.transformers_:
        found.update(_categories(step, _selected(columns, names), depth + 1))
    return found


def _nested_estimators(wrapper: Any, names: list[str], depth: int) -> dict[str, KnownLevels]:
    """Return the categorical columns of the estimators in any object's attributes, up to three of a list.

    Only attributes with `predict`, `predict_proba` or `transform` count. For a column that several know, the
    last one wins.
    """
    found = {}
    for value in vars(wrapper).values():
        for part in value[:3] if isinstance(value, (list, tuple)) else [value]:
            if any(hasattr(part, method) for method in ("predict", "predict_proba", "transform")):
                found.update(_categories(part, names, depth + 1))
    return found


def _catboost(model: Any, names: list[str]) -> dict[str, KnownLevels]:
    """Return a CatBoost model's categorical columns, whose levels it does not keep.

    An unfitted model has none. The model's own names are used if `names` is empty.
    """
    # A wrapper keeps an unfitted copy, and passes on no names.
    indices = model.get_cat_feature_indices() if model.is_fitted() else []
    return {(names or model.feature_names_)[index]: KnownLevels(None) for index in indices}


def _keeps_values(step: Any) -> bool:
    """Whether a pipeline step passes known values on unchanged.

    That holds for None, a string such as "passthrough", a resampler, a SimpleImputer, and a
    FunctionTransformer without a function. Other imputers do not count.
    """
    passes = step is None or isinstance(step, str) or hasattr(step, "fit_resample")
    return passes or type(step).__name__ == "SimpleImputer" or getattr(step, "func", True) is None


def _category_encoder(encoder: Any) -> dict[str, KnownLevels]:
    """Return the columns of an encoder from category_encoders, with their levels if it keeps them."""
    ordinal = getattr(
        encoder, "ordinal_encoder", encoder if type(encoder).__name__ == "OrdinalEncoder" else None
    )
    levels = {item["col"]: item["mapping"].index.tolist() for item in getattr(ordinal, "mapping", None) or []}
    return {str(name): KnownLevels(levels.get(name)) for name in encoder.cols}


def _selected(columns: Any, names: list[str]) -> list[str]:
    """Return the names that a ColumnTransformer's selector picks from `names`; none if that is unknown.

    A selector of names is returned as it is, without a check against `names`. A slice between names gives an
    empty list.
    """
    import numpy as np

    if isinstance(columns, slice) and not isinstance(columns.start or columns.stop or 0, str):
        return names[columns]
    chosen = [] if isinstance(columns, slice) else np.atleast_1d(columns).tolist()
    if all(isinstance(column, str) for column in chosen):
        return chosen
    return np.array(names)[chosen].tolist() if names else []


def _xgboost(booster: Any) -> dict[str, KnownLevels]:
    """Return an XGBoost Booster's categorical columns, with their levels if those can be read.

    Each needs pandas' category dtype. The result is empty if the Booster records no column names.
    """
    names, kinds = (getattr(booster, name, None) or [] for name in ("feature_names", "feature_types"))
    if "c" not in kinds:
        return {}
    levels = {}
    # Before 3.1, XGBoost kept no categories. It gives them only through Arrow.
    if hasattr(booster, "get_categories") and find_spec("pyarrow"):
        stored = booster.get_categories(export_to_arrow=True)
        levels = {} if stored.empty() else dict(stored.to_arrow())
    return {
        name: KnownLevels(levels[name].to_pylist() if levels.get(name) is not None else None, True)
        for name, kind in zip(names, kinds)
        if kind == "c"
    }


def _lightgbm(booster: Any, names: list[str]) -> dict[str, KnownLevels]:
    """Return a LightGBM Booster's categorical columns.

    If its lists of levels cannot be matched to columns, the only key is UNMATCHED, which holds them all. The
    levels are None for a model that was not fitted on pandas categories. The model's own names replace
    `names` if their numbers differ.
    """
    listed = re.search(r"\[categorical_feature: ([\d,]*)\]", booster.model_to_string(num_iteration=1))
    indices = sorted(map(int, filter(None, listed[1].split(",")))) if listed else []
    names = names if len(names) == booster.num_feature() else booster.feature_name()
    if not booster.pandas_categorical:
        return {names[index]: KnownLevels(None) for index in indices}
    if len(indices) != len(booster.pandas_categorical):
        return {UNMATCHED: KnownLevels(booster.pandas_categorical, True)}
    return {
        names[index]: KnownLevels(levels, True) for index, levels in zip(indices, booster.pandas_categorical)
    }
