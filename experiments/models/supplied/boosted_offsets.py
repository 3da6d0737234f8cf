"""Infer how boosted trees were fitted with an exposure or an offset, which their files do not record."""

import numpy as np
import pandas as pd

from auditfolio.errors import UserError
from auditfolio.experiments.adapters.offsets import Boosting, boosting_of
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
    if settings.offset:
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
