"""Survival models of lifelines and scikit-survival, as models of the risk of an event by a horizon."""

from __future__ import annotations

from typing import Any

import numpy as np

from ...errors import UserError
from .base import Adapter
from .offsets import OffsetRows


class RiskModel(Adapter):
    """A model that gives risks through `raw_output`. It makes no decisions, and takes no offset."""

    @property
    def decides(self) -> bool:
        return False

    @property
    def required_offsets(self) -> list[str]:
        return []

    def raw_output_with_offset(self, rows: OffsetRows) -> Any:
        raise UserError("a survival model takes no exposure or offset. Remove that setting.")


class SurvivalModel(RiskModel):
    """A model whose score is 1 minus its survival probability at the horizon."""

    def __init__(self, native: Any, horizon: float) -> None:
        super().__init__(native)
        self.horizon = horizon
        self.method = "predict_proba"
        self.notes = [f"Its risk is 1 minus its predicted survival probability at the time {horizon:,.10g}."]

    def _check_horizon(self, times: Any) -> None:
        """Raise UserError unless the horizon lies among the times that the model was fitted on."""
        if not np.min(times) <= self.horizon <= np.max(times):
            side = "shorter" if self.horizon > np.max(times) else "longer"
            raise UserError(
                f"it was fitted on times that are all {side} than the horizon, {self.horizon:,.10g}. Was it "
                "fitted in another unit of time than the table's?"
            )


class Lifelines(SurvivalModel):
    """A regression fitter of lifelines, such as CoxPHFitter or WeibullAFTFitter."""

    def __init__(self, native: Any, horizon: float) -> None:
        super().__init__(native, horizon)
        self._check_horizon(native.durations)

    def raw_output(self, rows: Any) -> Any:
        survival = self.native.predict_survival_function(rows, times=[self.horizon])
        # A stratified model returns its columns stratum by stratum.
        return 1 - survival[rows.index].to_numpy()[0]


class ScikitSurvival(SurvivalModel):
    """An estimator of scikit-survival that predicts survival functions, alone or at the end of a pipeline."""

    def __init__(self, native: Any, horizon: float) -> None:
        super().__init__(native, horizon)
        times = _final_estimator(native).unique_times_
        self._check_horizon(times)
        # The curve is a step function, so its value is that of the last step by the horizon.
        self._step = int(np.searchsorted(times, horizon, "right")) - 1

    def raw_output(self, rows: Any) -> Any:
        predict = _without_search(self.native).predict_survival_function
        # Each row's whole curve is returned, so a large batch would take much memory.
        parts = (rows[start : start + 2000] for start in range(0, len(rows), 2000))
        return np.concatenate([1 - predict(part, return_array=True)[:, self._step] for part in parts])


class RiskScores(RiskModel):
    """An estimator of scikit-survival that only ranks the rows, such as a survival SVM."""

    def __init__(self, native: Any) -> None:
        super().__init__(native)
        self.method = "decision_function"
        self.notes = [
            "It predicts no survival curve, so its scores rank the risks but are not probabilities."
        ]

    def raw_output(self, rows: Any) -> Any:
        # Some predict a survival time, which falls as the risk rises.
        is_risk = getattr(_final_estimator(self.native), "_predict_risk_score", True)
        return self.native.predict(rows) * (1 if is_risk else -1)


def survival_adapter(native: Any, horizon: float | None) -> Adapter | None:
    """Return the adapter for a survival model, or None for any other kind of model.

    Without a horizon, a model of scikit-survival gives None too, and one of lifelines raises UserError.
    """
    estimator = _final_estimator(native)
    libraries = {kind.__module__.partition(".")[0] for kind in type(estimator).__mro__}
    if isinstance(native, type):
        return None
    if "lifelines" in libraries and hasattr(native, "predict_survival_function"):
        if horizon is None:
            raise UserError("it is a survival model. Give the target an event, a duration and a horizon.")
        return Lifelines(native, horizon)
    if "sksurv" not in libraries or horizon is None:
        return None
    return ScikitSurvival(native, horizon) if _has_curves(estimator) else RiskScores(native)


def _has_curves(estimator: Any) -> bool:
    """Whether a fitted estimator of scikit-survival can predict survival functions."""
    try:
        return hasattr(estimator, "predict_survival_function") and len(estimator.unique_times_) > 0
    # Some have the method, but were fitted without the baseline hazard that it needs.
    except (AttributeError, ValueError):
        return False


def _without_search(model: Any) -> Any:
    """Return the best estimator of a search over parameters, or any other model itself."""
    return getattr(model, "best_estimator_", model)


def _final_estimator(model: Any) -> Any:
    """Return the last step of a pipeline, looking inside any search, or any other model itself."""
    model = _without_search(model)
    steps = getattr(model, "steps", None)
    return _final_estimator(steps[-1][1]) if isinstance(steps, list) and steps else model
