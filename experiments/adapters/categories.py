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
UNPLACED = ""


@dataclass(frozen=True)
class Known:
    """A column's categories, as the model spells them. None where it has not kept them."""

    categories: list[Any] | None
    needs_category_type: bool = False


def known_categories(adapter: Adapter, names: list[str]) -> dict[str, Known]:
    """By name, the columns that the model takes as categories. `names` are the columns that it is given."""
    with warnings.catch_warnings():
        # scikit-learn 1.5 and 1.6 warn whoever reads the remainder of a ColumnTransformer.
        warnings.simplefilter("ignore", FutureWarning)
        return _categories(adapter.native, names, 0)


def _categories(estimator: Any, names: list[str], depth: int) -> dict[str, Known]:
    """Looks through pipelines and wrappers, as far as the user's own values reach unchanged.

    `names` are the columns that reach `estimator`, for one that was fitted without names.
    """
    if depth > MAX_DEPTH or not hasattr(estimator, "__dict__"):
        return {}
    state, library = vars(estimator), type(estimator).__module__.partition(".")[0]
    if library in ("sklearn", "imblearn") and getattr(estimator, "feature_names_in_", None) is not None:
        names = [str(name) for name in estimator.feature_names_in_]
    if "steps" in state:
        steps = [step for _, step in estimator.steps if not _keeps_values(step)]
        return _categories(steps[0], names, depth + 1) if steps else {}
    if "transformers_" in state:
        found: dict[str, Known] = {}
        for _, step, columns in estimator.transformers_:
            found.update(_categories(step, _selected(columns, names), depth + 1))
        return found
    if "categories_" in state:
        return {name: Known(as_array(levels).tolist()) for name, levels in zip(names, state["categories_"])}
    if library == "category_encoders":
        return _category_encoder(estimator)
    if library == "catboost":
        # A wrapper keeps an unfitted copy, and hands on no names.
        places = estimator.get_cat_feature_indices() if estimator.is_fitted() else []
        return {(names or estimator.feature_names_)[index]: Known(None) for index in places}
    if library == "xgboost":
        return _xgboost(estimator.get_booster() if "_Booster" in state else estimator)
    if hasattr(estimator, "pandas_categorical"):
        return _lightgbm(estimator, names)
    found = {}
    for value in state.values():
        for part in value[:3] if isinstance(value, (list, tuple)) else [value]:
            if any(hasattr(part, method) for method in ("predict", "predict_proba", "transform")):
                # Only a library's wrapper is known to pass its columns on in their order.
                found.update(_categories(part, names if library == "lightgbm" else [], depth + 1))
    return found


def _keeps_values(step: Any) -> bool:
    passes = step is None or isinstance(step, str) or hasattr(step, "fit_resample")
    return passes or type(step).__name__ == "SimpleImputer" or getattr(step, "func", True) is None


def _category_encoder(encoder: Any) -> dict[str, Known]:
    ordinal = getattr(
        encoder, "ordinal_encoder", encoder if type(encoder).__name__ == "OrdinalEncoder" else None
    )
    levels = {item["col"]: item["mapping"].index.tolist() for item in getattr(ordinal, "mapping", None) or []}
    return {str(name): Known(levels.get(name)) for name in encoder.cols}


def _selected(columns: Any, names: list[str]) -> list[str]:
    import numpy as np

    if isinstance(columns, slice) and not isinstance(columns.start or columns.stop or 0, str):
        return names[columns]
    chosen = [] if isinstance(columns, slice) else np.atleast_1d(columns).tolist()
    if all(isinstance(column, str) for column in chosen):
        return chosen
    return np.array(names)[chosen].tolist() if names else []


def _xgboost(booster: Any) -> dict[str, Known]:
    names, kinds = (getattr(booster, name, None) or [] for name in ("feature_names", "feature_types"))
    if "c" not in kinds:
        return {}
    levels = {}
    # Before 3.1, XGBoost kept no categories. It hands them out only through Arrow.
    if hasattr(booster, "get_categories") and find_spec("pyarrow"):
        stored = booster.get_categories(export_to_arrow=True)
        levels = {} if stored.empty() else dict(stored.to_arrow())
    return {
        name: Known(levels[name].to_pylist() if levels.get(name) is not None else None, True)
        for name, kind in zip(names, kinds)
        if kind == "c"
    }


def _lightgbm(booster: Any, names: list[str]) -> dict[str, Known]:
    listed = re.search(r"\[categorical_feature: ([\d,]*)\]", booster.model_to_string(num_iteration=1))
    places = sorted(map(int, filter(None, listed[1].split(",")))) if listed else []
    names = names if len(names) == booster.num_feature() else booster.feature_name()
    if not booster.pandas_categorical:
        return {names[index]: Known(None) for index in places}
    if len(places) != len(booster.pandas_categorical):
        return {UNPLACED: Known(booster.pandas_categorical, True)}
    return {names[index]: Known(levels, True) for index, levels in zip(places, booster.pandas_categorical)}
