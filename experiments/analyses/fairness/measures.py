"""The rates and means that can be compared between groups, given the task and the known outcomes."""

from typing import Literal, NamedTuple

import numpy as np

from auditfolio.experiments.context import Context
from auditfolio.experiments.data.design import Design
from auditfolio.experiments.data.outliers import dominant_rows
from auditfolio.experiments.models.decision import median_threshold
from auditfolio.experiments.stats.confusion import Fraction, confusion_rates
from auditfolio.specs.analyses.fairness import Tolerances


class Measure(NamedTuple):
    """A per-row quantity to average within each group. The mean of booleans is a rate.

    `values` and the mask `among` have one entry per held-out row. Only the rows in `among` count.
    """

    values: np.ndarray
    among: np.ndarray
    # The field of `Released` that holds the rows on which it may be published.
    release: Literal["totals", "outcomes", "confusion", "by_score"]
    # For a regression measure, the variance of `values` over the `among` rows of all groups.
    variance: float = 0
    # The original values if outliers were capped in `values`, and otherwise None.
    uncapped: np.ndarray | None = None

    @property
    def capped_rows(self) -> int:
        """The number of outliers that were capped."""
        return 0 if self.uncapped is None else int((self.uncapped != self.values).sum())


def output_measures(context: Context[Tolerances]) -> dict[str, Measure]:
    """Return the selection rate if the model makes decisions, and the scoring rate if it has scores.

    The scoring rate is the share of rows that score above the weighted median, or at it if the user's scale
    is reversed. Both cover all the held-out rows, with or without an outcome.
    """
    model = context.model
    test = context.dataset.test
    everyone = np.ones(len(test), bool)
    measures = {}
    if model.rule:
        measures["selection_rate"] = Measure(model.decisions, everyone, "totals")
    if model.card.has_scores:
        above_median = model.scores >= median_threshold(model.scores, test.design, model.card.is_reversed)
        measures["scoring_rate"] = Measure(above_median, everyone, "totals")
    return measures


def regression_measures(context: Context[Tolerances]) -> dict[str, Measure]:
    """Return the mean prediction, mean outcome, bias and absolute error, with dominant outliers capped.

    The keys are `mean_prediction`, `mean_outcome`, `bias` (prediction minus outcome) and `mae`. The first
    covers all the held-out rows, and the others only the labelled ones.
    """
    test = context.dataset.test
    predictions = context.model.scores
    errors = predictions - test.y
    measures = {
        "mean_prediction": Measure(predictions, np.ones(len(test), bool), "totals"),
        "mean_outcome": Measure(test.y, test.labelled, "outcomes"),
        "bias": Measure(errors, test.labelled, "by_score"),
        "mae": Measure(np.abs(errors), test.labelled, "by_score"),
    }
    return {name: _with_variance(_capped(each, test.design), test.design) for name, each in measures.items()}


def _capped(measure: Measure, design: Design) -> Measure:
    """Return the measure with any dominant outliers clipped to the range of the other rows.

    The original values are kept in `uncapped`, and rows outside `among` are not clipped. A few extreme rows
    would otherwise hide a difference among all the rest.
    """
    values = measure.values[measure.among]
    dominant = dominant_rows(values, design[measure.among])
    if not dominant.any():
        return measure
    capped = measure.values.clip(values[~dominant].min(), values[~dominant].max())
    return measure._replace(values=np.where(measure.among, capped, measure.values), uncapped=measure.values)


def _with_variance(measure: Measure, design: Design) -> Measure:
    return measure._replace(variance=design[measure.among].variance(measure.values[measure.among]))


def binary_measures(context: Context[Tolerances]) -> dict[str, Measure]:
    """Return the base rate, and the rates of the confusion matrix that are not fixed by construction.

    If the rows with one decision almost never have a known outcome, the only such rate is the other
    decision's predictive value.
    """
    y = context.dataset.test.y
    labelled = context.dataset.test.labelled
    flagged = context.model.decisions
    rates = confusion_rates(y, flagged) | {"false_negative_rate": Fraction(~flagged, y)}
    if context.outcome_follows_decision:
        measurable = "npv" if context.unseen_decision else "precision"
        rates = {measurable: rates[measurable]}
    measures = {name: Measure(hits, labelled & among, "confusion") for name, (hits, among) in rates.items()}
    return measures | {"base_rate": Measure(y, labelled, "outcomes")}
