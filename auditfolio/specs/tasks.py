"""What each prediction task declares. `experiments/tasks/` has the class that reads its target."""

from dataclasses import dataclass, replace
from typing import Literal

TaskName = Literal["binary", "no_outcome", "regression", "multiclass"]
# A task shares the statistics and the wording of its family.
Family = Literal["binary", "no_outcome", "regression", "multiclass"]


@dataclass(frozen=True)
class TaskSpec:
    """The declaration of a task. Other code asks for these properties, and never for a task's name."""

    name: TaskName
    family: Family
    # A noun phrase that can follow “does not apply to”.
    phrase: str
    # The keys of `target` that it takes, besides `column`, `label` and `positive_is`.
    target_keys: frozenset[str]
    # What an author who wrote another key of `target` may have meant.
    target_advice: str
    # The keys of a model that it takes, among those that suit only some tasks.
    model_keys: frozenset[str]
    # The metric and its minimum in the gate that `init` writes. A model must be clearly better than guessing.
    min_performance: tuple[str, float] | None
    # The metric of the gate on performance over time. None if it depends on whether the models give scores.
    drift_metric: str | None = None

    @property
    def has_outcome(self) -> bool:
        """Whether the table has a target column."""
        return self.family != "no_outcome"

    @property
    def has_binary_outcome(self) -> bool:
        """Whether the table has a target column with two outcomes."""
        return self.family == "binary"

    @property
    def is_regression(self) -> bool:
        return self.family == "regression"

    @property
    def is_multiclass(self) -> bool:
        return self.family == "multiclass"


_SINGLE_OUTPUT_KEYS = frozenset({"production_scores", "exposure", "offset"})

BINARY = TaskSpec(
    name="binary",
    family="binary",
    phrase="a binary outcome",
    target_keys=frozenset(
        {"positive", "negative", "above", "negative_label", "event", "duration", "horizon", "competing"}
    ),
    target_advice="For a numeric target, set task: regression",
    model_keys=_SINGLE_OUTPUT_KEYS
    | {"threshold", "higher_is", "positive_class", "favourable", "label", "softmax"},
    min_performance=("auc", 0.6),
)
NO_OUTCOME = replace(
    BINARY,
    name="no_outcome",
    family="no_outcome",
    phrase="decisions with no outcome",
    target_keys=frozenset({"negative_label"}),
    target_advice=(
        "Name the outcome under column; or, for a model's positive decision, set its positive_class"
    ),
    min_performance=None,
)
REGRESSION = TaskSpec(
    name="regression",
    family="regression",
    phrase="regression",
    target_keys=frozenset({"task", "unit", "aim"}),
    target_advice="For the value that a prediction should reach, set aim",
    model_keys=_SINGLE_OUTPUT_KEYS | {"predicts"},
    min_performance=("r2", 0.1),
    drift_metric="mae",
)
MULTICLASS = TaskSpec(
    name="multiclass",
    family="multiclass",
    phrase="a multiclass outcome",
    target_keys=frozenset({"task", "positive"}),
    target_advice="List the classes that are good or bad under positive",
    model_keys=frozenset({"classes"}),
    min_performance=("auc", 0.6),
    drift_metric="accuracy",
)

TASK_SPECS = {spec.name: spec for spec in (BINARY, NO_OUTCOME, REGRESSION, MULTICLASS)}
# The values of `target.task`. A study has no outcome when it names no target column.
TASKS_WITH_TARGET = tuple(name for name, spec in TASK_SPECS.items() if spec.has_outcome)


def tasks_of(*families: Family) -> frozenset[TaskName]:
    """Return the names of all tasks in these families."""
    return frozenset(name for name, spec in TASK_SPECS.items() if spec.family in families)


class TaskTraits:
    """A mixin that gives a class with a `task` name the properties of that task."""

    task: TaskName

    @property
    def task_spec(self) -> TaskSpec:
        return TASK_SPECS[self.task]

    @property
    def has_outcome(self) -> bool:
        """Whether the table has a target column."""
        return self.task_spec.has_outcome

    @property
    def has_binary_outcome(self) -> bool:
        """Whether the table has a target column with two outcomes."""
        return self.task_spec.has_binary_outcome

    @property
    def is_amount(self) -> bool:
        """Whether the task is a regression."""
        return self.task_spec.is_regression

    @property
    def is_multiclass(self) -> bool:
        return self.task_spec.is_multiclass
