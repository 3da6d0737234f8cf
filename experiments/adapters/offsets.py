"""Call a model with an exposure or an offset.

An offset is added to the linear predictor, before the inverse link. An exposure multiplies the expected
value, which under a log link is the same as an offset of its logarithm.
"""

from __future__ import annotations

import inspect
import json
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, Any, NamedTuple

from ...errors import SettingNeeded

if TYPE_CHECKING:
    import numpy as np

# The objectives of XGBoost, LightGBM and CatBoost that have each link function, in lower case.
LOG_LINK = {"count:poisson", "reg:gamma", "reg:tweedie", "poisson", "gamma", "tweedie"}
LOGIT_LINK = {"binary:logistic", "reg:logistic", "binary", "cross_entropy", "logloss", "crossentropy"}
IDENTITY_LINK = {"regression", "regression_l1", "huber", "fair", "quantile", "mape", "rmse", "mae"}
IDENTITY_LINK |= {"reg:squarederror", "reg:absoluteerror", "reg:pseudohubererror", "reg:quantileerror"}
LINKS = {
    name: link
    for link, names in (("log", LOG_LINK), ("logit", LOGIT_LINK), ("identity", IDENTITY_LINK))
    for name in names
}


class OffsetRows(NamedTuple):
    """The rows as the model takes them, and an array with a value for each row or None."""

    rows: Any
    exposure: np.ndarray | None
    offset: np.ndarray | None
    # The model was fitted on rates, so XGBoost must keep its own intercept.
    on_rates: bool = False

    @property
    def keywords(self) -> dict[str, np.ndarray]:
        """The exposure and the offset as keyword arguments, leaving out one that is None."""
        arrays = {"exposure": self.exposure, "offset": self.offset}
        return {name: values for name, values in arrays.items() if values is not None}


class Boosting(NamedTuple):
    """What a model of XGBoost, LightGBM or CatBoost shows of how it was fitted."""

    # "log", "logit" or "identity".
    link: str
    # XGBoost's intercept, on the scale of its predictions. None for the other libraries, whose offsets
    # replace nothing.
    base_score: float | None = None
    # For XGBoost with a log link, the weight of the first tree's root. It is 0 if the trees started from
    # predictions of the right mean, as a fitted intercept gives. NaN if it is not known.
    first_step: float = float("nan")


def boosting_of(adapter: Any) -> Boosting | None:
    """Describe the boosted trees that are the model or end its pipeline. None if there is no known link."""
    native = getattr(adapter.native, "best_estimator_", adapter.native)
    while isinstance(getattr(native, "steps", None), list):
        native = getattr(native[-1], "best_estimator_", native[-1])
    library = type(native).__module__.partition(".")[0]
    if _is_xgboost(native):
        return _xgboost_boosting(native.get_booster() if hasattr(native, "get_booster") else native)
    link = LINKS.get(_objective(native, library)[0]) if library in ("lightgbm", "catboost") else None
    return Boosting(link) if link else None


def _xgboost_boosting(booster: Any) -> Boosting | None:
    """Describe a Booster. None if its link is not known, or it is from before version 1.0."""
    if not hasattr(booster, "save_config"):
        return None
    learner = json.loads(booster.save_config())["learner"]
    link = LINKS.get(learner["objective"]["name"])
    if not link:
        return None
    # Since version 3.1 it is a list, with a value for each output.
    found = Boosting(link, float(learner["learner_model_param"]["base_score"].strip("[]").split(",")[0]))
    if link == "log" and learner["gradient_booster"]["name"] == "gbtree":
        # Before version 1.6, a Booster cannot give its trees as JSON.
        with suppress(TypeError):
            trees = json.loads(booster[:1].save_raw("json"))["learner"]["gradient_booster"]["model"]["trees"]
            return found._replace(first_step=trees[0]["base_weights"][0])
    return found


def _is_xgboost(native: Any) -> bool:
    """Whether the model is of one of XGBoost's classes, or of a subclass."""
    return any(kind.__module__.partition(".")[0] == "xgboost" for kind in type(native).__mro__)


def _objective(native: Any, library: str) -> tuple[str, list[str]]:
    """Return the name and the options of the objective of LightGBM or CatBoost, in lower case."""
    if library == "lightgbm":
        objective = getattr(native, "booster_", native).dump_model(num_iteration=1).get("objective", "custom")
    elif "params" in native.get_metadata():
        objective = native.get_all_params().get("loss_function", "custom")
    else:
        # A sum of CatBoost models has no parameters.
        objective = "custom"
    name, *options = objective.lower().split()
    return name.partition(":")[0], options


def required_offsets(native: Any, method: str) -> list[str]:
    """Which of "exposure" and "offset" are parameters of the method that have no default."""
    parameters = _parameters(_bound(native, method))
    return [name for name in ("exposure", "offset") if parameters.get(name) is inspect.Parameter.empty]


def call_with_offset(native: Any, method: str, batch: OffsetRows) -> Any:
    """Return the method's output for the rows, with their exposure and offset applied.

    A method with parameters of those names is passed them. Otherwise an exposure scales the prediction, and
    an offset is added to the raw score of XGBoost, LightGBM or CatBoost. Raises SettingNeeded for an offset
    with any other model, or an exposure with a classifier. For a pipeline, all this applies to its last step.
    An XGBoost model is treated as `with_base_margin` describes.
    """
    native = getattr(native, "best_estimator_", native)
    if isinstance(getattr(native, "steps", None), list):
        rows = native[:-1].transform(batch.rows) if len(native.steps) > 1 else batch.rows
        return call_with_offset(native[-1], method, batch._replace(rows=rows))
    call = _bound(native, method)
    library = type(native).__module__.partition(".")[0]
    if batch.keywords.keys() <= _parameters(call).keys():
        return call(batch.rows, **batch.keywords)
    if batch.exposure is not None and hasattr(native, "predict_proba"):
        raise SettingNeeded(
            "it is a classifier, and an exposure multiplies an expected count. Remove exposure."
        )
    if _is_xgboost(native) and "base_margin" in _parameters(call):
        return with_base_margin(
            native.get_booster(), lambda margin: call(batch.rows, base_margin=margin), batch
        )
    if batch.offset is None:
        return times_exposure(call(batch.rows), batch)
    if library in ("lightgbm", "catboost"):
        return times_exposure(_from_raw_scores(native, library, method, batch), batch)
    raise SettingNeeded(
        "its link function is not known, so an offset cannot be added to it. Wrap it in a function that "
        "takes the rows and an argument named offset, and name that under python."
    )


def times_exposure(predictions: Any, batch: OffsetRows) -> Any:
    """Return the predictions times each row's exposure, or unchanged if there is none.

    With an exposure, the result is a float array of the exposure's shape. Raises ValueError unless there is
    exactly one prediction for each row.
    """
    import numpy as np

    if batch.exposure is None:
        return predictions
    return np.asarray(predictions, float).reshape(batch.exposure.shape) * batch.exposure


def with_base_margin(booster: Any, predict: Callable[[Any], Any], batch: OffsetRows) -> Any:
    """Return XGBoost's predictions with the batch's exposure and offset applied.

    `predict` takes a base margin or None. A margin replaces the booster's own intercept. The offset always
    goes into the margin. The exposure does so as its logarithm under a log link, and otherwise multiplies the
    predictions. A model of rates with a log link had no margin, so both multiply its predictions.
    """
    import numpy as np

    objective = json.loads(booster.save_config())["learner"]["objective"]["name"]
    if batch.on_rates and objective in LOG_LINK:
        return times_exposure(predict(None) * (1 if batch.offset is None else np.exp(batch.offset)), batch)
    if batch.exposure is None or objective not in LOG_LINK:
        return times_exposure(predict(batch.offset), batch)
    return predict(np.log(batch.exposure) + (0 if batch.offset is None else batch.offset))


def _from_raw_scores(native: Any, library: str, method: str, batch: OffsetRows) -> Any:
    """Return the predictions of LightGBM or CatBoost, with the offset added to the raw scores.

    Neither takes an offset when it predicts. Raises SettingNeeded if the link function is not known. The
    exposure is not applied. Under a logit link, a classifier's `predict` gives labels, and any other method
    gives only the positive class's probability.
    """
    import numpy as np

    if library == "lightgbm":
        raw_scores = native.predict(batch.rows, raw_score=True)
    else:
        raw_scores = native.predict(batch.rows, prediction_type="RawFormulaVal")
    name, options = _objective(native, library)
    # LightGBM's `sigmoid` scales the log-odds, and `reg_sqrt` fits the square root of the target.
    slope = float(next((option[len("sigmoid:") :] for option in options if option.startswith("sigmoid:")), 1))
    predictor = raw_scores + batch.offset
    if name in LOG_LINK:
        return np.exp(predictor)
    if name in IDENTITY_LINK:
        return predictor * np.abs(predictor) if "sqrt" in options else predictor
    if name not in LOGIT_LINK:
        raise SettingNeeded(
            f"the link function of its objective, {name}, is not known. Wrap it in a function."
        )
    if method == "predict" and hasattr(native, "predict_proba"):
        return np.asarray(native.classes_)[(predictor > 0).astype(int)]
    return 1 / (1 + np.exp(-slope * predictor))


def _bound(native: Any, method: str) -> Callable[..., Any]:
    """Return the named method; for `__call__`, the object itself, so that a function's parameters show."""
    return native if method == "__call__" else getattr(native, method)


def _parameters(method: Callable[..., Any]) -> dict[str, Any]:
    """Return each parameter's default by name. It is empty for a compiled method that states none."""
    try:
        return {name: parameter.default for name, parameter in inspect.signature(method).parameters.items()}
    except (TypeError, ValueError):
        return {}
