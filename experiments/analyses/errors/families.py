"""What an error is in each family of tasks: a wrong decision, or a prediction's distance from the outcome."""

from abc import ABC, abstractmethod
from dataclasses import replace

import numpy as np

from auditfolio.experiments.data.dataset import Dataset, Rows
from auditfolio.experiments.data.design import Design
from auditfolio.experiments.models.model import Model
from auditfolio.experiments.privacy.accounts import Accounts
from auditfolio.experiments.stats import intervals
from auditfolio.experiments.stats.intervals import Estimate
from auditfolio.specs.analyses.errors import CLASSIFICATION_KINDS, REGRESSION_KINDS, Kind
from auditfolio.specs.tasks import Family

# If fewer people's decisions flip, a t interval is too narrow, and it is widened to an exact one.
FEW_FLIPS = 30


class ErrorFamily(ABC):
    """How errors are measured, how an effect on them is bounded, and what publishing it reveals."""

    # The kinds of error that a question may ask about.
    kinds: tuple[Kind, ...]
    # Whether errors are those of decisions, rather than of scores.
    uses_decisions: bool
    # Whether all the rows that can have one kind of error share an outcome, which is thereby held fixed.
    fixes_outcome: bool

    def predictions(self, model: Model) -> np.ndarray:
        """Return the held-out decisions or scores, whichever are compared with the outcomes."""
        return model.decisions if self.uses_decisions else model.scores

    @abstractmethod
    def summed_rows(
        self, kind: Kind, predictions: np.ndarray, test: Rows, errors: np.ndarray, accounts: Accounts
    ) -> np.ndarray:
        """Return a mask of the held-out rows whose outcomes a total of these `errors` sums.

        Afterwards `accounts` can tell those rows from the others.
        """

    @abstractmethod
    def offer_count(
        self, accounts: Accounts, rows: np.ndarray, summed: np.ndarray, at_risk: np.ndarray
    ) -> bool:
        """Return whether the number of errors at the indices `rows` may be published, and if so enter it."""

    @abstractmethod
    def needed_rows(self, errors: np.ndarray) -> list[np.ndarray]:
        """Return masks that must each select enough rows before `errors` can be regressed on a treatment."""

    @abstractmethod
    def clipped(self, effect: Estimate) -> Estimate:
        """Return the effect of a binary treatment, limited to the values that are possible."""

    @abstractmethod
    def rescored_estimate(self, effect: Estimate, change: np.ndarray, design: Design) -> Estimate:
        """Return a rescored effect with its final interval. `change` is each row's mean change in error."""

    @abstractmethod
    def outcome_weights(self, change: np.ndarray, moved: np.ndarray) -> np.ndarray:
        """Return the weight with which a rescored effect sums each row's outcome, of shape (rows,).

        `change` is the change in prediction, and `moved` says whether it is more than rounding. Both have
        shape (draws, rows).
        """

    @abstractmethod
    def is_inexact(self, weights: np.ndarray) -> np.ndarray:
        """Return a mask of the `outcome_weights` that keep an effect from being an exact sum of outcomes."""


class ClassificationErrors(ErrorFamily):
    """An error is a false positive or a false negative, and has size 1."""

    kinds = CLASSIFICATION_KINDS
    uses_decisions = True
    fixes_outcome = True

    def summed_rows(
        self, kind: Kind, predictions: np.ndarray, test: Rows, errors: np.ndarray, accounts: Accounts
    ) -> np.ndarray:
        # The ledger already tells the two decisions apart.
        return test.labelled & (predictions == (kind == "false_positive"))

    def offer_count(
        self, accounts: Accounts, rows: np.ndarray, summed: np.ndarray, at_risk: np.ndarray
    ) -> bool:
        """Return whether the count may be published, and if so enter it.

        Even if it is refused, `accounts` afterwards tells `rows` from the others.
        """
        accounts.distinguish(np.isin(np.arange(len(summed)), rows))
        return accounts.offer(accounts.whole(rows), [summed], [at_risk])

    def needed_rows(self, errors: np.ndarray) -> list[np.ndarray]:
        return [errors > 0, errors == 0]

    def clipped(self, effect: Estimate) -> Estimate:
        return effect.clipped(-1, 1)

    def rescored_estimate(self, effect: Estimate, change: np.ndarray, design: Design) -> Estimate:
        """Return the effect clipped to [-1, 1].

        If fewer than FEW_FLIPS people's errors change, its interval is first widened to cover an exact one.
        """

        def exact_share(gains: np.ndarray) -> Estimate:
            share = float(design.mean(np.maximum(gains, 0)))
            return Estimate(share, *intervals.clopper_pearson(share, design.effective_people), len(change))

        if design[change != 0].effective_people < FEW_FLIPS:
            exact = intervals.difference(exact_share(change), exact_share(-change))
            effect = replace(effect, low=min(effect.low, exact.low), high=max(effect.high, exact.high))
        return self.clipped(effect)

    def outcome_weights(self, change: np.ndarray, moved: np.ndarray) -> np.ndarray:
        return change.mean(0)

    def is_inexact(self, weights: np.ndarray) -> np.ndarray:
        # These decisions flip in only some of the draws.
        return weights != weights.round()


class RegressionErrors(ErrorFamily):
    """An error is how far a prediction is too high, or too low, and is otherwise 0."""

    kinds = REGRESSION_KINDS
    uses_decisions = False
    fixes_outcome = False

    def summed_rows(
        self, kind: Kind, predictions: np.ndarray, test: Rows, errors: np.ndarray, accounts: Accounts
    ) -> np.ndarray:
        """Return a mask of the rows whose error is above zero, and distinguish them in `accounts`."""
        has_error = errors > 0
        accounts.distinguish(has_error)
        return has_error

    def offer_count(
        self, accounts: Accounts, rows: np.ndarray, summed: np.ndarray, at_risk: np.ndarray
    ) -> bool:
        # These errors are sized, and not counted.
        return False

    def needed_rows(self, errors: np.ndarray) -> list[np.ndarray]:
        # No error-free rows are needed, since errors still differ in size.
        return [errors > 0]

    def clipped(self, effect: Estimate) -> Estimate:
        return effect

    def rescored_estimate(self, effect: Estimate, change: np.ndarray, design: Design) -> Estimate:
        return effect

    def outcome_weights(self, change: np.ndarray, moved: np.ndarray) -> np.ndarray:
        return np.asarray(moved.any(0))

    def is_inexact(self, weights: np.ndarray) -> np.ndarray:
        # An error is cut off at zero, so it is no exact sum for anyone whose prediction moves.
        return weights != 0


FAMILIES: dict[Family, ErrorFamily] = {
    "binary": ClassificationErrors(),
    "multiclass": ClassificationErrors(),
    "regression": RegressionErrors(),
}


def family_of(dataset: Dataset) -> ErrorFamily:
    """Return the ErrorFamily of the dataset's task, which must have an outcome."""
    return FAMILIES[dataset.task_spec.family]
