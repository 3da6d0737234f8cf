"""Call a model with an exposure or an offset.

An offset is added to the linear predictor, before the inverse link. An exposure multiplies the expected
value, which under a log link is the same as an offset of its logarithm.
"""

from __future__ import annotations

import inspect
import json
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

from ...errors import SettingNeeded

if TYPE_CHECKING:
    import numpy as np

# The objectives of XGBoost, LightGBM and CatBoost that have each link function, in lower case.
LOG_LINK = {"count:poisson", "reg:gamma", "reg:tweedie", "poisson", "gamma", "tweedie"}
LOGIT_LINK = {"binary", "cross_entropy", "logloss", "crossentropy"}
IDENTITY_LINK = {"regression", "regression_l1", "huber", "fair", "quantile", "mape", "rmse", "mae"}


class OffsetRows(NamedTuple):
    """The rows as the model takes them, and an array with a value for each row or None."""

    rows: Any
    exposure: np.ndarray | None
    offset: np.ndarray | None

    @property
    def keywords(self) -> dict[str, np.ndarray]:
        given = {"exposure": self.exposure, "offset": self.offset}
        return {name: values for name, values in given.items() if values is not None}


def required_offsets(native: Any, method: str) -> list[str]:
    """Which of "exposure" and "offset" are parameters of the method that have no default."""
    parameters = _parameters(_bound(native, method))
    return [name for name in ("exposure", "offset") if parameters.get(name) is inspect.Parameter.empty]


def call_with_offset(native: Any, method: str, given: OffsetRows) -> Any:
    """What the method returns for the rows, once their exposure and offset are applied."""
    native = getattr(native, "best_estimator_", native)
    if isinstance(getattr(native, "steps", None), list):
        rows = native[:-1].transform(given.rows) if len(native.steps) > 1 else given.rows
        return call_with_offset(native[-1], method, given._replace(rows=rows))
    call = _bound(native, method)
    library = type(native).__module__.partition(".")[0]
    if given.keywords.keys() <= _parameters(call).keys():
        return call(given.rows, **given.keywords)
    if given.exposure is not None and hasattr(native, "predict_proba"):
        raise SettingNeeded(
            "it is a classifier, and an exposure multiplies an expected count. Remove exposure."
        )
    if library == "xgboost":
        return with_base_margin(
            native.get_booster(), lambda margin: call(given.rows, base_margin=margin), given
        )
    if given.offset is None:
        return times_exposure(call(given.rows), given)
    if library in ("lightgbm", "catboost"):
        return times_exposure(_from_raw_scores(native, library, method, given), given)
    raise SettingNeeded(
        "its link function is not known, so an offset cannot be added to it. Wrap it in a function that "
        "takes the rows and an argument named offset, and name that under python."
    )


def times_exposure(predictions: Any, given: OffsetRows) -> Any:
    import numpy as np

    if given.exposure is None:
        return predictions
    return np.asarray(predictions, float).reshape(given.exposure.shape) * given.exposure


def with_base_margin(booster: Any, predict: Callable[[Any], Any], given: OffsetRows) -> Any:
    """XGBoost's predictions. `predict` takes a base margin, which replaces the booster's own intercept."""
    import numpy as np

    objective = json.loads(booster.save_config())["learner"]["objective"]["name"]
    if given.exposure is None or objective not in LOG_LINK:
        return times_exposure(predict(given.offset), given)
    return predict(np.log(given.exposure) + (0 if given.offset is None else given.offset))


def _from_raw_scores(native: Any, library: str, method: str, given: OffsetRows) -> Any:
    """LightGBM takes no `init_score` when it predicts, so its users add the offset to its raw scores."""
    import numpy as np

    if library == "lightgbm":
        objective = getattr(native, "booster_", native).dump_model(num_iteration=1).get("objective", "custom")
        raw_scores = native.predict(given.rows, raw_score=True)
    else:
        objective = native.get_all_params()["loss_function"]
        raw_scores = native.predict(given.rows, prediction_type="RawFormulaVal")
    name = objective.lower().split()[0].partition(":")[0]
    predictor = raw_scores + given.offset
    if name in LOG_LINK:
        return np.exp(predictor)
    if name in IDENTITY_LINK:
        return predictor
    if name not in LOGIT_LINK:
        raise SettingNeeded(
            f"the link function of its objective, {name}, is not known. Wrap it in a function."
        )
    if method == "predict" and hasattr(native, "predict_proba"):
        return np.asarray(native.classes_)[(predictor > 0).astype(int)]
    return 1 / (1 + np.exp(-predictor))


def _bound(native: Any, method: str) -> Callable[..., Any]:
    """A function's own `__call__` would hide its parameters."""
    return native if method == "__call__" else getattr(native, method)


def _parameters(method: Callable[..., Any]) -> dict[str, Any]:
    """The default of each parameter. A compiled method may not state its parameters."""
    try:
        return {name: parameter.default for name, parameter in inspect.signature(method).parameters.items()}
    except (TypeError, ValueError):
        return {}
