"""The prediction tasks, with a module for each kind of target. `data/task.py` defines their interface."""

from collections.abc import Callable

from auditfolio.experiments.data.task import Task
from auditfolio.experiments.tasks.binary import Binary
from auditfolio.experiments.tasks.multiclass import Multiclass
from auditfolio.experiments.tasks.no_outcome import NoOutcome
from auditfolio.experiments.tasks.regression import Regression
from auditfolio.experiments.tasks.time_to_event import TimeToEvent
from auditfolio.specs.tasks import TaskName
from auditfolio.study import Target

TASKS: dict[TaskName, Callable[[Target], Task]] = {
    "binary": Binary,
    "no_outcome": NoOutcome,
    "regression": Regression,
    "multiclass": Multiclass,
}


def task_for(target: Target) -> Task:
    """Return the task for this kind of target."""
    if target.horizon:
        return TimeToEvent(target)
    return TASKS[target.kind](target)
