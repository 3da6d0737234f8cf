"""Predictions of an amount must be in its own units, or every error and explanation would mislead."""

from collections.abc import Callable

import numpy as np

from auditfolio.errors import UserError
from auditfolio.experiments.data.design import Design

# From what a model predicts back to the amount.
INVERSES: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "amount": np.asarray,
    "log": np.exp,
    "log1p": np.expm1,
    "log10": lambda values: 10**values,
}
# Drift or a poor fit seldom puts predictions out by this factor; another unit or scale does.
FAR_OFF = 3
# Predictions and outcomes lie apart if they do without this share of each at either end.
TAIL = 0.05


def as_amounts(predictions: np.ndarray, predicts: str | None) -> np.ndarray:
    amounts = _undone(predictions, predicts or "amount")
    if not np.isfinite(amounts).all():
        raise UserError(f"its predictions are too large to be a {predicts}. Remove predicts.")
    return amounts


def check_units(
    amounts: np.ndarray, y: np.ndarray, design: Design, predicts: str | None, target: str
) -> list[str]:
    """Raises UserError where they seem to be on another scale than `y`. Returns sentences for the model
    card."""
    if predicts != "amount" and (doubt := _doubt(amounts, y, design, predicts)):
        raise UserError(
            f"its predictions average {design.mean(amounts):,.6g}, and {target!r} averages "
            f"{design.mean(y):,.6g}. {doubt} If it really is so far out, set predicts: amount."
        )
    if predicts in (None, "amount"):
        return []
    return [f"It predicts the {predicts} of the amount, as the study says. The audit turns that back."]


def _undone(values: np.ndarray, predicts: str) -> np.ndarray:
    with np.errstate(over="ignore"):
        return INVERSES[predicts](values)


def _doubt(amounts: np.ndarray, y: np.ndarray, design: Design, stated: str | None) -> str | None:
    """Why these may not be predictions of `y` in its own units, and the cure; None if they seem to be."""

    def beats_the_mean(values: np.ndarray) -> bool:
        with np.errstate(over="ignore"):
            return bool(design.mean((values - y) ** 2) < design.variance(y))

    logs = "Set predicts to what it was fitted on: log, log1p or log10."
    is_far_off = _is_far_off(amounts, y, design)
    if stated:
        return f"They may not be the {stated} of it. {logs}" if is_far_off else None
    if (is_far_off or not beats_the_mean(amounts)) and any(
        beats_the_mean(_undone(amounts, name)) for name in INVERSES if name != "amount"
    ):
        return f"They look like its logarithm. {logs}"
    if not is_far_off:
        return None
    if 0 <= amounts.min() <= amounts.max() <= 1 < y.max():
        return "They lie between 0 and 1, like a classifier's chances. Supply a model of the amount itself."
    return (
        "It may predict in another unit, or on another scale. Convert them to the amount; "
        "or, for a logarithm, set predicts to log, log1p or log10."
    )


def _is_far_off(amounts: np.ndarray, y: np.ndarray, design: Design) -> bool:
    ends = np.array([TAIL, 1 - TAIL])
    (lowest, highest), (low, high) = design.quantile(amounts, ends), design.quantile(y, ends)
    size = design.mean(amounts**2)
    too_small, too_large = design.mean(amounts * y) > FAR_OFF * size, size > FAR_OFF**2 * design.mean(y**2)
    return bool(too_small or too_large or (low < high and (highest < low or lowest > high)))
