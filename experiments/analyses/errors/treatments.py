"""Encodes an error question's treatment as numbers, and gives the verdict on its effect."""

from typing import Any, NamedTuple

import numpy as np

from auditfolio.errors import UserError
from auditfolio.experiments.data.dataset import Dataset
from auditfolio.experiments.data.parsing.spelling import YES, fold
from auditfolio.experiments.stats.intervals import Estimate
from auditfolio.specs.analyses.errors import ErrorQuestion
from auditfolio.verdicts import VerdictName

# The minimum count in each arm of a binary treatment, of rows that can err, and of errors to regress on.
MIN_COUNT = 10


class Treatment(NamedTuple):
    """A binary or continuous treatment."""

    # For each held-out row, 1 or 0, or a number in units of `per`. NaN if it or the outcome is missing.
    values: np.ndarray
    is_binary: bool
    # How it was defined, as a field of `CausalQuestion`: `treated`, `above` or `per`.
    meaning: dict[str, Any]


def treatment_of(dataset: Dataset, question: ErrorQuestion) -> Treatment:
    """Return the question's treatment. Raises UserError for the target, or a column that does not suit it.

    It is binary if the question gives `treated` or `above`. Without them, a category of two levels is treated
    where it says yes, and a column of 0 and 1 where it is 1. Any other number is continuous, in units of
    `per`. Any other category needs `treated`. A row's value is NaN if its treatment or its outcome is
    missing.
    """
    name = question.treatment
    if name == dataset.target:
        raise UserError(f"errors: the target {name!r} cannot be a treatment. Choose another column.")
    column = dataset.column(name)
    values = dataset.values(name)
    one_or_nan = np.where(np.isnan(values) | ~dataset.test.labelled, np.nan, 1)
    if column.is_category:
        chosen = question.treated or [level for level in column.levels if fold(level) in YES]
        if not chosen or question.above is not None or (not question.treated and len(column.levels) != 2):
            raise UserError(f"errors: {name!r} is a category. Say which of its values count as treated.")
        treated = [float(column.code(level, "errors.treated")) for level in chosen]
    elif question.above is not None:
        return Treatment((values > question.above) * one_or_nan, True, {"above": question.above})
    elif question.treated:
        try:
            treated = [float(value) for value in question.treated]
        except ValueError:
            raise UserError(f"errors: {name!r} holds numbers, so treated must too. Or use above.") from None
    elif np.isin(values[~np.isnan(values)], (0, 1)).all():
        treated = [1.0]
    else:
        return Treatment(values / question.per * one_or_nan, False, {"per": question.per})
    return Treatment(
        np.isin(values, treated) * one_or_nan, True, {"treated": [column.cell(value) for value in treated]}
    )


def verdict_of(effect: Estimate) -> VerdictName:
    """Return `raises` or `lowers` if the effect's interval excludes zero, and otherwise `inconclusive`."""
    if effect.low > 0:
        return "raises"
    return "lowers" if effect.high < 0 else "inconclusive"
