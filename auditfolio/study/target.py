"""The section `target`: the outcome that a domain's models predict."""

from typing import Any, Literal, Self

from pydantic import Field, model_validator

from auditfolio.schema import Section, Text, Texts
from auditfolio.specs.tasks import BINARY, NO_OUTCOME, TASK_SPECS, TASKS_WITH_TARGET, TaskName, TaskSpec

TargetTask: Any = Literal[TASKS_WITH_TARGET]


class Target(Section):
    """The outcome that the models predict. With no `column` or `event`, only decisions are audited."""

    column: Text | None = None
    """The column of actual outcomes (the ground truth)."""

    task: TargetTask = BINARY.name
    """The [kind of prediction](study-file.md#tasks)."""

    positive: Texts | None = None
    """The values of the positive class. For a binary outcome they are [inferred](tables.md#the-target) by
    default. For a multiclass one, list the classes that `positive_is` describes.
    """

    negative: Texts | None = None
    """The values of the negative class of a binary outcome."""

    above: float | Literal["mean", "median"] | None = None
    """Makes a numeric column binary: values above this cut-off are positive. It excludes `positive` and
    `negative`.
    """

    positive_is: Literal["good", "bad"] | None = None
    """Whether the positive outcome is good or bad for the person. For regression, it describes a higher
    value. Impact ratios and the analyses `lewis` and `recourse` need it.
    """

    label: Text | None = None
    """The site's word for the positive outcome. The default comes from the values. For a regression or
    multiclass target, it names what is predicted.
    """

    negative_label: Text | None = None
    """The site's word for the negative outcome. The default comes from the values."""

    unit: Text | None = None
    """The unit of a regression target, or of `duration`."""

    aim: float | None = None
    """For regression, the value that a prediction should reach. It turns each prediction into a binary
    decision.
    """

    event: Text | None = None
    """For a [time-to-event outcome](study-file.md#time-to-event-outcomes), the column that says whether the
    event occurred. Give it in place of `column`.
    """

    duration: Text | None = None
    """For a time-to-event outcome, the column of follow-up times."""

    horizon: float | None = Field(None, gt=0)
    """For a time-to-event outcome, the time by which the event must occur, in the unit of `duration`."""

    competing: Texts = []
    """The values of `event` that are competing risks: after one, the event of interest can no longer occur.
    """

    @property
    def is_derived(self) -> bool:
        """Whether a binary outcome is computed from the column, so that its values are not the classes."""
        return self.above is not None or self.horizon is not None

    @model_validator(mode="before")
    @classmethod
    def _take_event_as_column(cls, given: Any) -> Any:
        """Return the input with its `event` as its `column`. Raises ValueError if it names another one."""
        if not (isinstance(given, dict) and given.get("event")):
            return given
        if given.get("column") not in (None, given["event"]):
            raise ValueError("give either column or event")
        return given | {"column": given["event"]}

    @property
    def kind(self) -> TaskName:
        """The task, or "no_outcome" if there is no target column."""
        return self.task if self.column else NO_OUTCOME.name

    @property
    def task_spec(self) -> TaskSpec:
        return TASK_SPECS[self.kind]

    @model_validator(mode="after")
    def _check(self) -> Self:
        """Raise ValueError if a key does not suit the task, or conflicts with another.

        `above` excludes `positive` and `negative`. A multiclass target with `positive_is` must also list its
        `positive` classes. A time-to-event outcome needs all of its keys.
        """
        self._check_time_to_event()
        if self.above is not None and (self.positive or self.negative):
            raise ValueError("give either above, or positive and negative values")
        task = self.task_spec
        allowed = task.target_keys | ({"unit"} if self.horizon else set())
        for key in self.model_dump(exclude_defaults=True, exclude={"column", "label", "positive_is"}):
            if key not in allowed:
                raise ValueError(f"{key} does not apply to {task.phrase}. {task.target_advice}")
        if task.is_multiclass and self.positive_is and not self.positive:
            raise ValueError(f"list under positive the classes that are {self.positive_is} for the person")
        return self

    def _check_time_to_event(self) -> None:
        """Raise ValueError if a time-to-event outcome lacks one of its keys, or is also cut by `above`."""
        if not (self.event or self.duration or self.horizon or self.competing):
            return
        needed = {
            "event, the column that says whether the event occurred": self.column,
            "duration, the column of follow-up times": self.duration,
            "horizon, the time by which the event must occur, in the unit of duration": self.horizon,
        }
        if missing := [key for key, value in needed.items() if not value]:
            raise ValueError(f"a time-to-event outcome also needs {missing[0]}")
        if self.duration == self.column:
            raise ValueError("event and duration must be two different columns")
        if self.above is not None:
            raise ValueError("above does not apply to a time-to-event outcome. Remove it")
