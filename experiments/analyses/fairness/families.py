"""What is compared and judged in each family of tasks. A multiclass model is audited one-vs-rest."""

from collections.abc import Callable
from dataclasses import dataclass

from auditfolio.experiments.analyses.fairness.measures import Measure, binary_measures, regression_measures
from auditfolio.experiments.context import Context
from auditfolio.experiments.data.dataset import Dataset
from auditfolio.specs.analyses.fairness import RATE_OF, Tolerances
from auditfolio.specs.tasks import Family


@dataclass(frozen=True)
class FairnessFamily:
    """The measures of one family of tasks, and the rules for their tests."""

    # The measures by metric name, beside the selection and scoring rates that every task has.
    measures: Callable[[Context[Tolerances]], dict[str, Measure]]
    # Whether a test of this measure is one of decisions, which a nearly constant model cannot pass. None
    # stands for a finding that compares no measure, such as causal discrimination.
    is_of_decisions: Callable[[str | None], bool] = lambda measure: measure != "scoring_rate"
    # The tests that are reported as not applicable if their measure is missing.
    expected_tests: tuple[str, ...] = ()
    # Whether the scoring impact ratio gets a verdict, as it does with no outcome to test the scores against.
    tests_scoring_ratio: bool = False
    # Whether a changed score counts as a flip. It does where the score is what a person gets, like a price.
    counts_moved_scores: bool = False


FAMILIES: dict[Family, FairnessFamily] = {
    "binary": FairnessFamily(binary_measures, expected_tests=tuple(RATE_OF)),
    "no_outcome": FairnessFamily(lambda _: {}, tests_scoring_ratio=True),
    "regression": FairnessFamily(
        regression_measures,
        is_of_decisions=lambda measure: measure == "selection_rate",
        counts_moved_scores=True,
    ),
}


def family_of(dataset: Dataset) -> FairnessFamily:
    """Return the FairnessFamily of the dataset's task, which must not be multiclass."""
    return FAMILIES[dataset.task_spec.family]
