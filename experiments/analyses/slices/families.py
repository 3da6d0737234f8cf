"""What the search for slices looks for in each family of tasks. `errors.py` has each kind of error."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np

from auditfolio.experiments.analyses.slices.errors import Errors, pieces, regression_errors, wrong_decisions
from auditfolio.experiments.data.dataset import Dataset, Rows
from auditfolio.experiments.models.model import Model
from auditfolio.experiments.stats.calibration import score_bands
from auditfolio.specs.tasks import Family

# Scores in one of this many bands count as alike.
BANDS = 10


class SliceFamily(ABC):
    """The errors that are searched for, and how they are published. `test` is all the held-out rows."""

    # The metric that counts the slices tested.
    checks_metric: str
    # Whether each sensitive group is due an AUC, if the model has scores.
    has_group_auc = False

    @abstractmethod
    def kinds(self, model: Model, test: Rows) -> Sequence[Errors]:
        """Return the kinds of error, each of which gets a search of its own."""

    @abstractmethod
    def errors_by_metric(self, model: Model, test: Rows) -> dict[str, np.ndarray]:
        """Return each row's error, by the metric that is their mean. It is meaningless without an outcome."""

    @abstractmethod
    def peers(self, model: Model, test: Rows) -> np.ndarray:
        """Return a code for each labelled row. Rows with one code set each other's expected error."""

    def ledger_sums(self, model: Model, test: Rows) -> tuple[list[np.ndarray], list[np.ndarray]]:
        """Return the weights with which a slice's mean error sums the outcomes, and the decisions."""
        everyone = np.ones(len(test), bool)
        return [everyone], [everyone]


class ClassificationSlices(SliceFamily):
    checks_metric = "error_rate_checks"

    def kinds(self, model: Model, test: Rows) -> Sequence[Errors]:
        return [wrong_decisions(model, test)]

    def errors_by_metric(self, model: Model, test: Rows) -> dict[str, np.ndarray]:
        return {"error_rate": model.decisions != test.y}


class BinarySlices(ClassificationSlices):
    has_group_auc = True

    def peers(self, model: Model, test: Rows) -> np.ndarray:
        return score_bands(model.scores[test.labelled], 1 if model.card.is_probability else BANDS)

    def ledger_sums(self, model: Model, test: Rows) -> tuple[list[np.ndarray], list[np.ndarray]]:
        # A count of wrong binary decisions is a signed sum of outcomes, and also one of decisions.
        return [1 - 2 * model.decisions], [1 - 2 * test.y]


class MulticlassSlices(ClassificationSlices):
    def peers(self, model: Model, test: Rows) -> np.ndarray:
        """Return one code for all labelled rows if scores are probabilities, and else a code per decision."""
        if model.card.is_probability:
            return score_bands(model.scores[test.labelled], 1)
        return np.unique(model.decisions[test.labelled], return_inverse=True)[1]


class RegressionSlices(SliceFamily):
    checks_metric = "error_checks"

    def kinds(self, model: Model, test: Rows) -> Sequence[Errors]:
        return regression_errors(model, test)

    def errors_by_metric(self, model: Model, test: Rows) -> dict[str, np.ndarray]:
        errors = model.scores - test.y
        return {"mae": np.abs(errors), "bias": errors}

    def peers(self, model: Model, test: Rows) -> np.ndarray:
        return score_bands(model.scores[test.labelled], pieces(test.design[test.labelled]) + 1)


FAMILIES: dict[Family, SliceFamily] = {
    "binary": BinarySlices(),
    "multiclass": MulticlassSlices(),
    "regression": RegressionSlices(),
}


def family_of(dataset: Dataset) -> SliceFamily:
    """Return the SliceFamily of the dataset's task, which must have an outcome."""
    return FAMILIES[dataset.task_spec.family]
