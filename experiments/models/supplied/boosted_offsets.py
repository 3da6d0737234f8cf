"""Infer how boosted trees were fitted with an exposure or an offset, which their files do not record."""

from collections.abc import Iterator
from itertools import product

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from auditfolio.errors import UserError
from auditfolio.experiments.adapters.offsets import Boosting, boosting_of
from auditfolio.experiments.data.design import Design
from auditfolio.experiments.data.load import held_out_numbers
from auditfolio.experiments.data.selection.rows import Table
from auditfolio.experiments.models.supplied.decoding import known_outcomes
from auditfolio.experiments.models.supplied.wrapper import Supplied
from auditfolio.experiments.stats import intervals

# A mean prediction fits if it is within this factor of the mean outcome.
FITS = 1.25
# It is ruled out if it is beyond this factor of the mean outcome's whole interval, which drift seldom is.
RULED_OUT = 1.5
# XGBoost's first step is this small after a fitted intercept; with a sample of the rows, only the second.
NO_STEP = 1e-5
SMALL_STEP = 0.1
# An unnamed offset is sought in at most this many rows, and must lower the error by so many standard errors.
MAX_ROWS = 50_000
MIN_Z = 3
# The calibration slope that it must leave.
MIN_SLOPE = 0.7
FITTED_ON = {
    "counts": "on counts, with a base margin in place of its intercept",
    "rates": "on rates, with its own intercept",
}


def settle_intercept(
    supplied: Supplied, frame: pd.DataFrame, answer: np.ndarray, table: Table
) -> tuple[np.ndarray, list[str]]:
    """Return the model's output for the held-out `frame` as it was fitted, and sentences for the model card.

    Under a log link, XGBoost may have been fitted on counts with a base margin, which gives `answer`, or on
    rates. The two differ by its base score. For rates, `supplied.offsets` is changed. Raises UserError if
    nothing shows which it was. Any other model keeps its `answer`.
    """
    offsets = supplied.offsets
    boosting = supplied.adapter.run(boosting_of) if offsets else None
    if not (offsets and boosting and boosting.link == "log" and boosting.base_score):
        return answer, []
    supplied.offsets = offsets._replace(on_rates=True)
    readings = {"counts": answer, "rates": supplied.scores(frame)}
    if np.allclose(readings["counts"], readings["rates"], atol=0):
        return answer, []
    fitted_on, reason = _fitted_on(supplied, boosting, readings, table)
    supplied.offsets = offsets._replace(on_rates=fitted_on == "rates")
    return readings[fitted_on], [f"It is treated as fitted {FITTED_ON[fitted_on]}, {reason}."]


def _fitted_on(
    supplied: Supplied, boosting: Boosting, readings: dict[str, np.ndarray], table: Table
) -> tuple[str, str]:
    """Return the key of the right one of `readings`, and the reason in words. Raises UserError if unclear."""
    settings = supplied.settings
    if settings.fitted_on:
        return settings.fitted_on, "as the study says"
    if settings.production_scores:
        production = held_out_numbers(table, settings.production_scores)
        nearest = min(readings, key=lambda key: np.nansum(np.abs(readings[key] - production)))
        return nearest, "as production's scores show"
    if shown := _shown_by_outcomes(boosting, readings, table):
        return shown, "as the mean outcome shows"
    if "offset" in settings.offset_columns:
        return "counts", "since it has an offset"
    raise UserError(
        "XGBoost does not record how it was given its exposure, and the outcomes do not show it. Its "
        f"predictions average {readings['counts'].mean():.3g} if it had a base_margin, and "
        f"{readings['rates'].mean():.3g} if it was fitted on rates. Set fitted_on to counts or to rates."
    )


def _shown_by_outcomes(boosting: Boosting, readings: dict[str, np.ndarray], table: Table) -> str | None:
    """Return the key of the reading whose mean fits the outcomes, if the other is ruled out. Else None."""
    if not table.cells.domain.target.task_spec.is_regression:
        return None
    known, y, design = known_outcomes(table)
    outcome = intervals.mean(y, design)
    means = {key: design.mean(values[known]) for key, values in readings.items()}
    nearest, other = sorted(means, key=lambda key: abs(means[key] - outcome.value))

    def is_within(key: str, factor: float) -> bool:
        return outcome.low / factor < means[key] < outcome.high * factor

    is_clear = not is_within(other, RULED_OUT)
    if nearest == "rates":
        # An underfitted model of counts also has the right mean with its intercept, but not the first step.
        step = abs(boosting.first_step)
        is_clear = step < (SMALL_STEP if is_clear else NO_STEP)
    return nearest if is_clear and is_within(nearest, FITS) else None


def check_unnamed_offset(supplied: Supplied, answer: np.ndarray, table: Table) -> None:
    """Raise UserError if some column acts as an exposure or offset of boosted trees whose study names none.

    `answer` is the model's output for the held-out rows. Nothing is checked if the study sets `offset: none`,
    or has `production_scores`, which would show the fault.
    """
    settings = supplied.settings
    domain = table.cells.domain
    if settings.offset or settings.exposure or settings.production_scores or answer.dtype.kind != "f":
        return
    boosting = supplied.adapter.run(boosting_of)
    task = domain.target.task_spec
    if not boosting or not (task.has_binary_outcome if boosting.link == "logit" else task.is_regression):
        return
    known, y, design = known_outcomes(table)
    if len(np.unique(y)) < 2 or settings.predicts not in (None, "amount"):
        return
    sample = slice(None, None, len(y) // MAX_ROWS + 1)
    predictions = answer.reshape(len(answer), -1)[known, -1][sample].astype(float)
    y = y[sample].astype(float)
    design = design[sample]
    if boosting.link == "logit" and np.cov(predictions, y)[0, 1] < 0:
        # The probabilities are those of the negative outcome.
        y = 1 - y
    rows = np.flatnonzero(table.rows.held_out)[known][sample]
    numbers = table.raw.select_dtypes("number")
    names = [name for name in numbers if name not in (domain.target.column, *domain.score_columns)]
    with np.errstate(all="ignore"):
        for start, name in product(_starts(predictions, boosting), names):
            values = numbers[name].iloc[rows].to_numpy(float, na_value=np.nan)
            for key, adjusted in _with_column(start, values, boosting.link):
                if _repairs(adjusted, start, y, design, boosting.link):
                    raise UserError(
                        f"it predicts clearly better with {name!r} as its {key}, and boosted trees do not "
                        f"record that they were fitted with one. If it was, set {key}: {name}. If it "
                        "predicts with neither an exposure nor an offset, set offset: none."
                    )


def _starts(predictions: np.ndarray, boosting: Boosting) -> list[np.ndarray]:
    """Return the predictions, and for XGBoost also those without the intercept that a margin replaces."""
    if not boosting.base_score:
        return [predictions]
    if boosting.link == "logit":
        return [predictions, expit(logit(predictions) - logit(boosting.base_score))]
    if boosting.link == "log":
        return [predictions, predictions / boosting.base_score]
    return [predictions, predictions - boosting.base_score]


def _with_column(predictions: np.ndarray, values: np.ndarray, link: str) -> Iterator[tuple[str, np.ndarray]]:
    """Yield "exposure" or "offset", with the predictions if `values` were that."""
    if link == "logit":
        yield "offset", expit(logit(predictions) + values)
        return
    if values.min() >= 0:
        yield "exposure", predictions * values
    yield "offset", predictions * np.exp(values) if link == "log" else predictions + values


def _repairs(adjusted: np.ndarray, predictions: np.ndarray, y: np.ndarray, design: Design, link: str) -> bool:
    """Whether `adjusted` is about calibrated, and beats `predictions` even once their mean is corrected.

    A feature that the model merely omits seldom does the first, and a column that only happens to cancel a
    bias does not do the second.
    """
    mean = design.mean(y)
    bias = design.mean(predictions) - mean
    halves_bias = abs(design.mean(adjusted) - mean) < abs(bias) / 2
    # Exposures often average about 1, so under a log link there may be no bias to remove.
    stays_unbiased = link == "log" and mean / FITS < design.mean(adjusted) < mean * FITS
    if not (stays_unbiased or (halves_bias and _z(np.sign(bias) * (predictions - y), design) > MIN_Z)):
        return False
    # Adding another model's predictions counts the signal twice, so the outcome's slope on the sum is low.
    if design.mean(adjusted * (y - mean)) < MIN_SLOPE * design.variance(adjusted):
        return False
    corrected = _with_mean(predictions, mean, design, link)
    return _z((y - corrected) ** 2 - (y - adjusted) ** 2, design) > MIN_Z


def _with_mean(predictions: np.ndarray, mean: float, design: Design, link: str) -> np.ndarray:
    """Return the predictions with their intercept changed, so that they average about `mean`."""
    if link == "identity":
        return predictions + mean - design.mean(predictions)
    if link == "log":
        return predictions * mean / design.mean(predictions)
    for _ in range(10):
        predictions = expit(logit(predictions) + logit(mean) - logit(design.mean(predictions)))
    return predictions


def _z(values: np.ndarray, design: Design) -> float:
    """Return the mean of `values` in standard errors."""
    error, _ = intervals.standard_error(values, design)
    return design.mean(values) / error if error else 0
