"""What can be predicted: a file for each kind of target. `data/task.py` says what each must do."""

from auditfolio.experiments.data.task import Task
from auditfolio.experiments.tasks.binary import Binary
from auditfolio.study import Target


def task_for(target: Target) -> Task:
    return Binary(target)
