"""What there is to compare between groups, given the task and which rows have an outcome."""

from typing import Literal, NamedTuple

import numpy as np

from auditfolio.experiments.context import Context
from auditfolio.experiments.data.design import Design
from auditfolio.experiments.data.outliers import dominant_rows
from auditfolio.experiments.models.decision import median_threshold
from auditfolio.specs.analyses.fairness import Tolerances


class Measure(NamedTuple):
    """The mean of `values` over a group's rows that are `among` these. Of booleans, it is a rate."""

    values: np.ndarray
    among: np.ndarray
    # The field of `Released` that holds the rows on which it may be published.
    release: Literal["totals", "outcomes", "confusion", "by_score"]
    # Of an amount, over all the rows that it is among.
    variance: float = 0
    # Where a few rows dominate the mean, `values` has them capped, and these are the values as they were.
    uncapped: np.ndarray | None = None

    @property
    def capped_rows(self) -> int:
        return 0 if self.uncapped is None else int((self.uncapped != self.values).sum())


def measures_of(context: Context[Tolerances]) -> dict[str, Measure]:
    model, test = context.model, context.dataset.test
    everyone, measures = np.ones(len(test), bool), {}
    if model.rule:
        measures["selection_rate"] = Measure(model.decisions, everyone, "totals")
    if model.card.has_scores:
        above = model.scores >= median_threshold(model.scores, test.design, model.card.is_reversed)
        measures["scoring_rate"] = Measure(above, everyone, "totals")
    if context.dataset.is_amount:
        errors = model.scores - test.y
        amounts = {
            "mean_prediction": Measure(model.scores, everyone, "totals"),
            "mean_outcome": Measure(test.y, test.labelled, "outcomes"),
            "bias": Measure(errors, test.labelled, "by_score"),
            "mae": Measure(np.abs(errors), test.labelled, "by_score"),
        }
        for name, measure in amounts.items():
            measures[name] = _with_variance(_capped(measure, test.design), test.design)
    if context.dataset.task == "binary":
        measures |= _of_outcomes(test.y, test.labelled, model.decisions, context.unseen_decision)
    return measures


def _capped(measure: Measure, design: Design) -> Measure:
    """A few extreme rows would hide a gap among all the others, so they are capped at the others' range."""
    values = measure.values[measure.among]
    dominant = dominant_rows(values, design[measure.among])
    if not dominant.any():
        return measure
    capped = measure.values.clip(values[~dominant].min(), values[~dominant].max())
    return measure._replace(values=np.where(measure.among, capped, measure.values), uncapped=measure.values)


def _with_variance(measure: Measure, design: Design) -> Measure:
    return measure._replace(variance=design[measure.among].variance(measure.values[measure.among]))


def _of_outcomes(
    y: np.ndarray, labelled: np.ndarray, flagged: np.ndarray, unseen: bool | None
) -> dict[str, Measure]:
    """Without those that would be true by construction."""
    measures = {} if unseen else {"precision": Measure(y, labelled & flagged, "confusion")}
    if unseen is None:
        measures |= {
            "true_positive_rate": Measure(flagged, labelled & y, "confusion"),
            "false_positive_rate": Measure(flagged, labelled & ~y, "confusion"),
            "false_negative_rate": Measure(~flagged, labelled & y, "confusion"),
        }
    return measures | {"base_rate": Measure(y, labelled, "outcomes")}
