"""An error question's treatment as numbers, and its verdict."""

from typing import Any, NamedTuple

import numpy as np

from auditfolio.errors import UserError
from auditfolio.experiments.data.dataset import Dataset
from auditfolio.experiments.data.parsing.spelling import YES, fold
from auditfolio.experiments.stats.intervals import Estimate
from auditfolio.specs.analyses.errors import ErrorQuestion

# The fewest on each side of a yes-or-no treatment, of rows that can err, and of errors to regress on.
MIN_COUNT = 10


class Treatment(NamedTuple):
    # 1 or 0 for each held-out row, or an amount; NaN where it is missing, or the outcome is.
    values: np.ndarray
    is_binary: bool
    # What it stands for, as a field of `Asked`.
    meaning: dict[str, Any]


def treatment_of(dataset: Dataset, question: ErrorQuestion) -> Treatment:
    """Raises UserError for a question that does not suit its column."""
    name = question.treatment
    if name == dataset.target:
        raise UserError(f"errors: the target {name!r} cannot be a treatment. Choose another column.")
    column, values = dataset.column(name), dataset.values(name)
    known = np.where(np.isnan(values) | ~dataset.test.labelled, np.nan, 1)
    if column.is_category:
        chosen = question.treated or [level for level in column.levels if fold(level) in YES]
        if not chosen or question.above is not None or (not question.treated and len(column.levels) != 2):
            raise UserError(f"errors: {name!r} is a category. Say which of its values count as treated.")
        treated = [float(column.code(level, "errors.treated")) for level in chosen]
    elif question.above is not None:
        return Treatment((values > question.above) * known, True, {"above": question.above})
    elif question.treated:
        try:
            treated = [float(value) for value in question.treated]
        except ValueError:
            raise UserError(f"errors: {name!r} holds numbers, so treated must too. Or use above.") from None
    elif np.isin(values[~np.isnan(values)], (0, 1)).all():
        treated = [1.0]
    else:
        return Treatment(values / question.per * known, False, {"per": question.per})
    return Treatment(
        np.isin(values, treated) * known, True, {"treated": [column.cell(value) for value in treated]}
    )


def verdict_of(effect: Estimate) -> str:
    return "raises" if effect.low > 0 else "lowers" if effect.high < 0 else "inconclusive"
