"""A model's AUC beside a cross-validated one, and the rows and folds on which both are measured."""

from dataclasses import dataclass

import numpy as np

from auditfolio.experiments.analyses.performance.overfitting.families import (
    CLEAR_LEAD,
    FAR_LEAD,
    LeakageFamily,
)
from auditfolio.experiments.data.design import Design
from auditfolio.experiments.stats import intervals
from auditfolio.experiments.stats.intervals import Estimate
from auditfolio.experiments.stats.measures import AUC
from auditfolio.specs.analyses.performance import Basis
from auditfolio.verdicts import VerdictName

FOLDS = 5
MAX_ROWS = 8000
# With fewer of either outcome, no learner comes near a model that had its own training rows.
MIN_OF_EACH = 50
# A model with a lower AUC is not tested.
MIN_AUC = 0.65


@dataclass(frozen=True)
class Comparison:
    """A model's AUC, and its lead over a cross-validated rival on the same rows."""

    auc: Estimate
    # The model's AUC minus the cross-validated one.
    lead: Estimate
    family: LeakageFamily

    @classmethod
    def of(
        cls, y: np.ndarray, scores: np.ndarray, rival: np.ndarray, design: Design, family: LeakageFamily
    ) -> "Comparison":
        """Compare the model's `scores` with the `rival`'s out-of-fold ones, on the boolean outcomes `y`."""
        return cls(intervals.auc(y, scores, design), AUC.lead(y, scores, rival, design), family)

    @property
    def rival_auc(self) -> float:
        return self.auc.value - self.lead.value

    @property
    def leads_far(self) -> bool:
        """Whether the lead is large, in itself or relative to the rival's shortfall from an AUC of 1.

        Its lower limit must exceed FAR_LEAD, or CLEAR_LEAD if the model surely halves the shortfall. In a
        regression, SLIGHT_LEAD is enough if under a twentieth of the shortfall is left.
        """
        shortfall = 1 - self.rival_auc
        if self.lead.low > FAR_LEAD:
            return True
        if self.lead.low > CLEAR_LEAD and 1 - self.auc.low < shortfall / 2:
            return True
        return self.lead.low > self.family.slight_lead and 1 - self.auc.value < shortfall / 20

    @property
    def is_near_perfect(self) -> bool:
        return self.auc.value >= self.family.near_perfect_auc


@dataclass(frozen=True)
class Judgement:
    """The result of the leakage test. A verdict of None means that no leakage was found."""

    # None where no rival could be fitted.
    comparison: Comparison | None
    verdict: VerdictName | None = None
    basis: Basis | None = None
    control_lead: float | None = None

    @classmethod
    def untested(cls, basis: Basis, comparison: Comparison | None = None) -> "Judgement":
        """Return the judgement that the test says nothing about this model, for the reason `basis`."""
        return cls(comparison, "not_applicable", basis)


def sample_rows(rows: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return a random sample of at most `MAX_ROWS` of these indices, in their original order."""
    return rows[np.sort(rng.permutation(len(rows))[:MAX_ROWS])]


def assign_folds(design: Design, rng: np.random.Generator) -> np.ndarray:
    """The fold of each row. One person's rows share a fold."""
    return (rng.permutation(design.head_count) % FOLDS)[design.person]


def why_untestable(y: np.ndarray, scores: np.ndarray, design: Design) -> Basis | None:
    """Return why the test has no power here: too few rows of an outcome, or too low an AUC. Else None."""
    if min(y.sum(), (~y).sum()) < MIN_OF_EACH:
        return "few_rows"
    return "low_auc" if intervals.auc(y, scores, design).value < MIN_AUC else None
