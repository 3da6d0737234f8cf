"""How far the held-out rows, and a model's scores for them, have drifted from the earlier rows."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy import special

from auditfolio.experiments.context import Context
from auditfolio.experiments.data.bins import Bins
from auditfolio.experiments.data.column import Column
from auditfolio.experiments.data.dataset import Dataset, Rows
from auditfolio.experiments.data.design import Design
from auditfolio.experiments.models.classes import Classifier
from auditfolio.experiments.models.model import Model
from auditfolio.experiments.stats import intervals
from auditfolio.experiments.stats.intervals import Estimate
from auditfolio.experiments.stats.power import detectable, detectable_auc
from auditfolio.experiments.stats.univariate import column_auc, halves
from auditfolio.experiments.stats.verdicts import MIN_ROWS
from auditfolio.findings import Detail, Finding
from auditfolio.specs.analyses.robustness import ScoreShift, Shift
from auditfolio.specs.settings import WithEffort

MAX_ROWS = 20_000
# Earlier rows must be scored afresh.
MAX_SCORED = 4000
# The lower end of the interval of an AUC, above which a column has drifted.
DRIFT = 0.56
# The AUC of a shift by half a standard deviation. A search that could miss that is inconclusive.
LARGE = 0.64
# Shared among the columns, since with few rows one of many passes DRIFT by chance.
ALPHA = 0.01
# A state's share has shifted if it surely moves by more than this, or to under this part of itself or back.
SHIFT, SHIFT_RATIO = 0.12, 2 / 3


@dataclass(frozen=True)
class Comparison:
    """Earlier rows and then held-out rows, to be compared in `columns` columns."""

    held_out: np.ndarray
    design: Design
    half: np.ndarray
    columns: int

    @classmethod
    def of(cls, before: Rows, after: Rows, columns: int, rng: np.random.Generator) -> "Comparison":
        design = Rows.joined(before, after).design
        return cls(np.arange(len(design)) >= len(before), design, halves(design.people, rng), columns)

    @property
    def _errors(self) -> float:
        return float(special.ndtri(1 - ALPHA / self.columns / 2))

    def auc(self, values: np.ndarray, is_category: bool) -> Estimate | None:
        return column_auc(values, is_category, self.held_out, self.design, self.half)

    def mean(self, values: np.ndarray, side: np.ndarray) -> Estimate:
        return intervals.mean(values[side], self.design[side])

    def direction(self, values: np.ndarray) -> Literal["higher", "lower"] | None:
        """Of the held-out rows' mean, where it surely differs, allowing for the other columns."""
        rise = intervals.difference(self.mean(values, self.held_out), self.mean(values, ~self.held_out))
        wider = special.ndtri(intervals.ALPHA / self.columns / 2) / special.ndtri(intervals.ALPHA / 2)
        if abs(rise.value) <= wider * (rise.high - rise.value):
            return None
        return "higher" if rise.value > 0 else "lower"

    def is_far(self, auc: Estimate) -> bool:
        error = (auc.value - auc.low) / special.ndtri(1 - intervals.ALPHA / 2)
        return bool(auc.low > DRIFT and auc.value - self._errors * error > 0.5)

    def detectable(self, metric: str) -> Finding:
        size = detectable_auc(self.held_out, self.design, DRIFT, errors=self._errors)
        return detectable(metric, size, LARGE, n=len(self.design))

    def has_shifted(self, hits: np.ndarray, states: int = 1) -> bool:
        """The AUC hardly moves when a rare state triples, so shares are compared too."""
        rarer = ~hits if self.mean(hits, ~self.held_out).value > 0.5 else hits
        after, before = (
            intervals.Rate.of(rarer[side], self.design[side]).estimate(
                intervals.ALPHA / self.columns / states
            )
            for side in (self.held_out, ~self.held_out)
        )
        gap, ratio = intervals.difference(after, before), intervals.ratio(after, before)
        return gap.low > SHIFT or gap.high < -SHIFT or ratio.high < SHIFT_RATIO or ratio.low > 1 / SHIFT_RATIO


def _comparable(dataset: Dataset) -> np.ndarray:
    """The places of held-out rows. Every earlier row has an outcome, so those without would differ by
    construction."""
    return np.flatnonzero(dataset.test.labelled | (dataset.task == "no_outcome"))


def of_columns(context: Context[WithEffort]) -> Iterator[Finding]:
    dataset, rng = context.dataset, context.rng()
    later = dataset.test.take(_comparable(dataset))
    before, after = (rows.at_most(MAX_ROWS, rng) for rows in (dataset.train, later))
    columns = dataset.features if dataset.task == "no_outcome" else (*dataset.features, dataset.outcome)
    table = np.vstack([np.column_stack([rows.x, rows.y]) for rows in (before, after)])[:, : len(columns)]
    compared = Comparison.of(before, after, max(1, len(columns)), rng)
    for column, values in zip(columns, table.T, strict=True):
        if auc := compared.auc(values, column.is_category):
            shift = _shifted_share(column, values, compared)
            verdict = "drifted" if compared.is_far(auc) or shift else None
            yield auc.finding("drift", feature=column.name, verdict=verdict, detail=shift or Detail())
    yield compared.detectable("detectable_drift")


def of_score(context: Context[WithEffort]) -> Iterator[Finding]:
    """Small shifts in many columns, or a change in how they go together, show only in the score."""
    dataset, model, rng = context.dataset, context.model, context.rng()
    # A model scores the rows that it was fitted on more boldly. Ours were not fitted on the validation rows.
    before = (dataset.train if model.card.supplied else dataset.validation).at_most(MAX_SCORED, rng)
    if not len(before):
        return
    kept = rng.permutation(_comparable(dataset))[:MAX_ROWS]
    outputs: dict[str | None, Model] = {None: model}
    if isinstance(model, Classifier):
        classes = dataset.outcome.levels
        outputs = dict(zip(classes, model.outputs([(place,) for place in range(len(classes))]), strict=True))
    compared = Comparison.of(before, dataset.test.take(kept), len(outputs), rng)
    found = [
        finding.updated(output=output)
        for output, each in outputs.items()
        if (
            finding := _score_drift(
                each, np.concatenate([each.predict(before.x), each.scores[kept]]), compared
            )
        )
    ]
    # When one class's chance moves, others must, so only the clearest is reported.
    yield from sorted(found, key=lambda finding: (bool(finding.verdict), finding.interval[0]))[-1:]
    yield compared.detectable("detectable_score_drift")


def _score_drift(model: Model, scores: np.ndarray, compared: Comparison) -> Finding | None:
    if not (auc := compared.auc(scores, False)):
        return None
    direction = compared.direction(scores)
    differs = compared.is_far(auc) or (model.rule and compared.has_shifted(scores >= model.threshold))
    # A supplied model may have been fitted on any earlier row, but boldness leaves the mean where it was.
    drifted = differs and (direction or not model.card.supplied)
    return auc.finding(
        "score_drift", verdict="drifted" if drifted else None, detail=ScoreShift(mean_is=direction)
    )


def _shifted_share(column: Column, values: np.ndarray, compared: Comparison) -> Shift | None:
    bins = Bins.of(column, values)
    codes, held_out = bins.codes(values), compared.held_out
    states = np.flatnonzero(np.bincount(codes) >= max(MIN_ROWS, len(codes) / 100))
    shifts = [
        Shift(
            state=bins.state(int(code)),
            before=compared.mean(hits, ~held_out).value,
            after=compared.mean(hits, held_out).value,
        )
        for code in states
        if compared.has_shifted(hits := codes == code, len(states))
    ]
    return max(shifts, key=lambda shift: abs(shift.after - shift.before), default=None)
