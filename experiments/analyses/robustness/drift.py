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
from auditfolio.experiments.models.model import Model
from auditfolio.experiments.models.multiclass import Classifier
from auditfolio.experiments.stats import intervals
from auditfolio.experiments.stats.intervals import Estimate
from auditfolio.experiments.stats.power import detectable, detectable_auc
from auditfolio.experiments.stats.univariate import column_auc, halves
from auditfolio.experiments.stats.verdicts import MIN_ROWS
from auditfolio.findings import Detail, Finding
from auditfolio.specs.analyses.robustness import ScoreShift, Shift
from auditfolio.specs.settings import WithEffort
from auditfolio.verdicts import VerdictName

MAX_ROWS = 20_000
# Fewer rows are used for the score, because the earlier rows must first be predicted.
MAX_SCORED = 4000
# The lower end of the interval of an AUC, above which a column has drifted.
DRIFT = 0.56
# The AUC of a shift by half a standard deviation. A search that could miss that is inconclusive.
LARGE = 0.64
# Bonferroni-corrected over the columns, since with few rows one of many passes DRIFT by chance.
ALPHA = 0.01
# A change in a bin's share counts if it is significantly beyond this difference, or this ratio either way.
SHIFT = 0.12
SHIFT_RATIO = 2 / 3


@dataclass(frozen=True)
class Comparison:
    """Two-sample tests between earlier and held-out rows, which are stacked in that order.

    `half` splits the people for cross-fitting. `columns` is the number of tests, for the Bonferroni
    correction.
    """

    held_out: np.ndarray
    design: Design
    half: np.ndarray
    columns: int

    @classmethod
    def of(cls, before: Rows, after: Rows, columns: int, rng: np.random.Generator) -> "Comparison":
        """Stack the two sets of rows, and draw the half of their people that cross-fitting uses."""
        design = Rows.joined(before, after).design
        return cls(np.arange(len(design)) >= len(before), design, halves(design.people, rng), columns)

    @property
    def _critical_z(self) -> float:
        """The two-sided normal critical value at the Bonferroni-corrected ALPHA."""
        return float(special.ndtri(1 - ALPHA / self.columns / 2))

    def auc(self, values: np.ndarray, is_category: bool) -> Estimate | None:
        """Return the AUC with which `values` tells held-out from earlier rows, or None if too few rows."""
        return column_auc(values, is_category, self.held_out, self.design, self.half)

    def mean(self, values: np.ndarray, side: np.ndarray) -> Estimate:
        """Return the mean of `values` over the rows in the mask `side`."""
        return intervals.mean(values[side], self.design[side])

    def direction(self, values: np.ndarray) -> Literal["higher", "lower"] | None:
        """Return which way the held-out mean differs, or None if not significantly (Bonferroni)."""
        rise = intervals.difference(self.mean(values, self.held_out), self.mean(values, ~self.held_out))
        widening = special.ndtri(intervals.ALPHA / self.columns / 2) / special.ndtri(intervals.ALPHA / 2)
        if abs(rise.value) <= widening * (rise.high - rise.value):
            return None
        return "higher" if rise.value > 0 else "lower"

    def is_far(self, auc: Estimate) -> bool:
        """Return whether the AUC's interval is above DRIFT, and above 0.5 after the Bonferroni correction."""
        error = (auc.value - auc.low) / special.ndtri(1 - intervals.ALPHA / 2)
        return bool(auc.low > DRIFT and auc.value - self._critical_z * error > 0.5)

    def detectable(self, metric: str) -> Finding:
        """Return a finding with the smallest AUC that these tests would reliably detect."""
        size = detectable_auc(self.held_out, self.design, DRIFT, errors=self._critical_z)
        return detectable(metric, size, LARGE, n=len(self.design))

    def has_shifted(self, hits: np.ndarray, states: int = 1) -> bool:
        """Return whether the share of `hits` changed significantly by more than SHIFT or SHIFT_RATIO.

        The ratio is that of the complement if most earlier rows are hits. `states` is the number of bins
        tested in the column, for the Bonferroni correction. This test is needed because the AUC hardly moves
        when a rare value triples.
        """
        rarer = ~hits if self.mean(hits, ~self.held_out).value > 0.5 else hits
        after, before = (
            intervals.Rate.of(rarer[side], self.design[side]).estimate(
                intervals.ALPHA / self.columns / states
            )
            for side in (self.held_out, ~self.held_out)
        )
        difference = intervals.difference(after, before)
        ratio = intervals.ratio(after, before)
        return (
            difference.low > SHIFT
            or difference.high < -SHIFT
            or ratio.high < SHIFT_RATIO
            or ratio.low > 1 / SHIFT_RATIO
        )


def _comparable(dataset: Dataset) -> np.ndarray:
    """Return the indices of the held-out rows that have an outcome, or of all if the task has none.

    Every earlier row has an outcome, so those without would differ by construction.
    """
    return np.flatnonzero(dataset.test.labelled | (not dataset.has_outcome))


def of_columns(context: Context[WithEffort]) -> Iterator[Finding]:
    """Yield the drift of each feature and of any outcome, then the minimum detectable drift.

    A column is `drifted` if its AUC is significantly over DRIFT, or the share of one of its bins has shifted.
    It is skipped if it has too few rows for an AUC. If the task has an outcome, held-out rows without one are
    left out.
    """
    dataset = context.dataset
    rng = context.rng()
    later = dataset.test.with_outcome() if dataset.has_outcome else dataset.test
    before, after = (rows.at_most(MAX_ROWS, rng) for rows in (dataset.train, later))
    columns = dataset.features if not dataset.has_outcome else (*dataset.features, dataset.outcome)
    table = np.vstack([np.column_stack([rows.x, rows.y]) for rows in (before, after)])[:, : len(columns)]
    comparison = Comparison.of(before, after, max(1, len(columns)), rng)
    for column, values in zip(columns, table.T, strict=True):
        if auc := comparison.auc(values, column.is_category):
            shift = _shifted_share(column, values, comparison)
            verdict: VerdictName | None = "drifted" if comparison.is_far(auc) or shift else None
            yield auc.finding("drift", feature=column.name, verdict=verdict, detail=shift or Detail())
    yield comparison.detectable("detectable_drift")


def of_score(context: Context[WithEffort]) -> Iterator[Finding]:
    """Yield the drift of the model's score, then the minimum detectable drift.

    The earlier rows are the training rows for a supplied model, and otherwise the validation rows. Nothing is
    yielded if there are no earlier rows. With too few rows for an AUC, only the minimum is yielded. If the
    task has an outcome, held-out rows without one are left out. For multiclass, only the class with the
    clearest drift is reported. Small shifts in many columns, or a change in their correlations, show only in
    the score.
    """
    dataset = context.dataset
    model = context.model
    rng = context.rng()
    # A model is more confident on its own training rows. Ours were not fitted on the validation rows.
    before = (dataset.train if model.card.supplied else dataset.validation).at_most(MAX_SCORED, rng)
    if not len(before):
        return
    kept = rng.permutation(_comparable(dataset))[:MAX_ROWS]
    outputs: dict[str | None, Model] = {None: model}
    if isinstance(model, Classifier):
        classes = dataset.outcome.levels
        outputs = dict(zip(classes, model.outputs([(code,) for code in range(len(classes))]), strict=True))
    after = dataset.test.take(kept)
    comparison = Comparison.of(
        before, after.with_outcome() if dataset.has_outcome else after, len(outputs), rng
    )
    found = []
    for output, output_model in outputs.items():
        scores = np.concatenate([output_model.predict(before.x), output_model.scores[kept]])
        if finding := _score_drift(output_model, scores, comparison):
            found.append(finding.updated(output=output))
    # When one class's probability moves, others must, so only the clearest is reported.
    yield from sorted(found, key=lambda finding: (bool(finding.verdict), finding.interval[0]))[-1:]
    yield comparison.detectable("detectable_score_drift")


def _score_drift(model: Model, scores: np.ndarray, comparison: Comparison) -> Finding | None:
    """Return the drift finding for the stacked `scores`, or None if their AUC cannot be estimated.

    It is `drifted` if the AUC is significantly over DRIFT, or the share at or above the threshold has
    shifted. For a supplied model, the mean score must also differ significantly.
    """
    if not (auc := comparison.auc(scores, False)):
        return None
    direction = comparison.direction(scores)
    differs = comparison.is_far(auc) or (model.rule and comparison.has_shifted(scores >= model.threshold))
    # A supplied model may have been fitted on any earlier row, but overfitting leaves the mean unchanged.
    drifted = differs and (direction or not model.card.supplied)
    return auc.finding(
        "score_drift", verdict="drifted" if drifted else None, detail=ScoreShift(mean_is=direction)
    )


def _shifted_share(column: Column, values: np.ndarray, comparison: Comparison) -> Shift | None:
    """Return the largest significant shift in the share of one of the column's bins, or None.

    Bins with under MIN_ROWS rows, or under 1% of the rows, are not tested.
    """
    bins = Bins.of(column, values)
    codes = bins.codes(values)
    held_out = comparison.held_out
    states = np.flatnonzero(np.bincount(codes) >= max(MIN_ROWS, len(codes) / 100))
    shifts = [
        Shift(
            state=bins.state(int(code)),
            before=comparison.mean(hits, ~held_out).value,
            after=comparison.mean(hits, held_out).value,
        )
        for code in states
        if comparison.has_shifted(hits := codes == code, len(states))
    ]
    return max(shifts, key=lambda shift: abs(shift.after - shift.before), default=None)
