"""The work that is dealt out to workers. A task needs nothing but its arguments, and never raises."""

import importlib
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from threadpoolctl import threadpool_limits

from auditfolio.artifacts import Artifact
from auditfolio.errors import quote_traceback
from auditfolio.experiments.analyses.case import Case, NotApplicable
from auditfolio.experiments.data.dataset import Dataset
from auditfolio.experiments.models.model import Model
from auditfolio.experiments.user_code import USER_FAULTS
from auditfolio.study import ModelSettings

# DoWhy and shap draw from numpy's global generator, so tasks in one process must take turns.
_ONE_AT_A_TIME = threading.Lock()


@dataclass(frozen=True)
class Done:
    """`trace` is for the console only: an error's message can quote the table."""

    label: Any
    value: Any
    seconds: float
    error: str | None = None
    trace: str | None = None


def attempt(label: Any, work: Callable[..., Any], *arguments: Any) -> Done:
    started = time.perf_counter()
    try:
        with _ONE_AT_A_TIME:
            value = work(*arguments)
    except USER_FAULTS as error:
        return Done(label, None, time.perf_counter() - started, type(error).__name__, quote_traceback(error))
    return Done(label, value, time.perf_counter() - started)


def train(settings: ModelSettings, dataset: Dataset, seed: int) -> Model:
    from auditfolio.experiments.models import training

    with threadpool_limits(1):
        return training.train(settings, dataset, seed)


def analyse(blank: Artifact, case: Case) -> Artifact:
    method = importlib.import_module(f"{__package__}.analyses.{blank.analysis}")
    try:
        # One thread, so that sums are taken in one order however many cores there are.
        with threadpool_limits(1):
            result = method.run(case) if blank.model else method.run_on_data(case)
    except NotApplicable as reason:
        return blank.model_copy(update={"status": "not_applicable", "reason": str(reason)})
    for finding in result.findings:
        finding.domain, finding.model, finding.analysis = blank.domain, blank.model, blank.analysis
    filled = blank.model_copy(update={"findings": result.findings, "plot": result.plot})
    return Artifact.model_validate_json(filled.model_dump_json(fallback=lambda value: value.item()))
