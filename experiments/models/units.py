"""Check that a regressor predicts in the target's units.

If not, every error and explanation would mislead.
"""

from collections.abc import Callable

import numpy as np

from auditfolio.errors import UserError
from auditfolio.experiments.data.design import Design

# For each value of the setting `predicts`, the transform back to the target's units.
INVERSES: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "amount": np.asarray,
    "log": np.exp,
    "log1p": np.expm1,
    "log10": lambda values: 10**values,
}
# Drift or a poor fit seldom puts predictions out by this factor; another unit or scale does.
FAR_OFF = 3
# This share is trimmed from each end before the ranges of predictions and outcomes are compared.
TAIL = 0.05


def in_target_units(predictions: np.ndarray, predicts: str | None) -> np.ndarray:
    """Return predictions in the target's units, undoing any logarithm.

    Raises UserError unless all are finite.
    """
    predictions = _inverse_transform(predictions, predicts or "amount")
    if not np.isfinite(predictions).all():
        raise UserError(f"its predictions are too large to be a {predicts}. Remove predicts.")
    return predictions


def check_units(
    predictions: np.ndarray, y: np.ndarray, design: Design, predicts: str | None, target: str
) -> list[str]:
    """Raise UserError if the predictions seem to be on another scale than `y`.

    Any logarithm must be undone already. Nothing is checked if `predicts` is "amount". Returns a sentence for
    the model card only if `predicts` names a logarithm.
    """
    if predicts != "amount" and (problem := _scale_problem(predictions, y, design, predicts)):
        raise UserError(
            f"its predictions average {design.mean(predictions):,.6g}, and {target!r} averages "
            f"{design.mean(y):,.6g}. {problem} If it really is so far out, set predicts: amount."
        )
    if predicts in (None, "amount"):
        return []
    return [f"It predicts the {predicts} of the target, as the study says. The audit converts that back."]


def _inverse_transform(values: np.ndarray, predicts: str) -> np.ndarray:
    with np.errstate(over="ignore"):
        return INVERSES[predicts](values)


def _scale_problem(predictions: np.ndarray, y: np.ndarray, design: Design, stated: str | None) -> str | None:
    """Return why the predictions may not be in the units of `y`, with the fix; None if they seem to be.

    With a `stated` scale, they are suspect only if they are far off, and that scale is questioned. Without
    one, they look like logarithms if they are far off or fail to beat the mean of `y`, and would beat it once
    exponentiated. Others that are far off look like probabilities if they lie in 0 to 1 and `y` goes higher,
    and otherwise like another unit.
    """

    def beats_the_mean(values: np.ndarray) -> bool:
        with np.errstate(over="ignore"):
            return bool(design.mean((values - y) ** 2) < design.variance(y))

    log_advice = "Set predicts to what it was fitted on: log, log1p or log10."
    is_far_off = _is_far_off(predictions, y, design)
    if stated:
        return f"They may not be the {stated} of it. {log_advice}" if is_far_off else None
    if (is_far_off or not beats_the_mean(predictions)) and any(
        beats_the_mean(_inverse_transform(predictions, name)) for name in INVERSES if name != "amount"
    ):
        return f"They look like its logarithm. {log_advice}"
    if not is_far_off:
        return None
    if 0 <= predictions.min() <= predictions.max() <= 1 < y.max():
        return (
            "They lie between 0 and 1, like a classifier's probabilities. Supply a model of the target "
            "itself."
        )
    return (
        "It may predict in another unit, or on another scale. Convert them to the target's unit; "
        "or, for a logarithm, set predicts to log, log1p or log10."
    )


def _is_far_off(predictions: np.ndarray, y: np.ndarray, design: Design) -> bool:
    """Whether the predictions are off by more than the factor FAR_OFF, or their range misses that of `y`.

    They are too small by the slope of `y` on them through the origin, and too large by the ratio of root mean
    squares. Ranges are compared without the share TAIL at each end, and not at all if that of `y` is a single
    value. Any row weights are used.
    """
    ends = np.array([TAIL, 1 - TAIL])
    lowest, highest = design.quantile(predictions, ends)
    low, high = design.quantile(y, ends)
    mean_square = design.mean(predictions**2)
    # The slope of a regression of `y` on the predictions, through the origin, is above FAR_OFF.
    too_small = design.mean(predictions * y) > FAR_OFF * mean_square
    too_large = mean_square > FAR_OFF**2 * design.mean(y**2)
    are_disjoint = low < high and (highest < low or lowest > high)
    return bool(too_small or too_large or are_disjoint)
