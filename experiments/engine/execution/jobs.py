"""The work that is dispatched to workers. A job needs nothing but its arguments, and never raises."""

import importlib
import sys
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, NamedTuple

from threadpoolctl import ThreadpoolController

from auditfolio.errors import ModelCrashed, logging_to, quote_traceback
from auditfolio.experiments.context import Context, NotApplicable
from auditfolio.experiments.data.dataset import Dataset
from auditfolio.experiments.engine.outputs import run_on_outputs
from auditfolio.experiments.models.media.supplied import SuppliedMediaModel
from auditfolio.experiments.models.model import Model
from auditfolio.experiments.privacy.plans import JointPlan, Plans
from auditfolio.experiments.user_code import USER_FAULTS
from auditfolio.findings import Finding
from auditfolio.privacy_limits import EXACT
from auditfolio.results.artifacts import Artifact, slug
from auditfolio.specs.registry import ANALYSES, MODELS
from auditfolio.specs.spec import MEDIUM_WORDS, Analysis
from auditfolio.study import ModelSettings

# DoWhy and shap draw from numpy's global generator, so jobs in one process must run one at a time.
_ONE_AT_A_TIME = threading.Lock()


class Job(NamedTuple):
    """The call `work(*arguments)`, with a label that identifies it."""

    label: tuple[str, ...]
    work: Callable[..., Any]
    arguments: tuple[Any, ...]
    # Such a job never runs in the main process, which the model could crash.
    calls_users_model: bool = False


@dataclass(frozen=True)
class Done:
    """A finished job's value or, if it failed, the kind of error.

    `trace` is for the console only, since an error's message can quote the table.
    """

    label: tuple[str, ...]
    value: Any
    seconds: float
    error: str | None = None
    trace: str | None = None


def attempt(job: Job, log_is_public: bool) -> Done:
    """Run a job, and return its value or its error as a `Done`.

    The error is the name of the exception's type, or "its process died" for ModelCrashed. SystemExit counts
    as an error, but KeyboardInterrupt is raised. Jobs in one process run one at a time. `log_is_public`
    applies to what is logged during the job, including the traceback.
    """
    with _ONE_AT_A_TIME, logging_to(log_is_public):
        started = time.perf_counter()
        try:
            value = job.work(*job.arguments)
        except ModelCrashed as crash:
            # A traceback would show only the audit's own side of the pipe.
            return Done(
                job.label, None, time.perf_counter() - started, "its process died", f"The model: {crash}"
            )
        except USER_FAULTS as error:
            return Done(
                job.label, None, time.perf_counter() - started, type(error).__name__, quote_traceback(error)
            )
        return Done(job.label, value, time.perf_counter() - started)


def _one_thread(uses_torch: bool) -> Any:
    """Return a context manager that limits the loaded native libraries to one thread.

    Sums are then taken in the same order however many cores there are. With `uses_torch`, PyTorch is imported
    first, so that it is limited too.
    """
    if uses_torch:
        importlib.import_module("torch")
    return _thread_pools(len(sys.modules)).limit(limits=1)


def one_thread_for(context: Context[Any]) -> Any:
    """Return a context manager that limits native libraries to one thread, including the model's PyTorch."""
    media = context.audited and context.audited.media
    return _one_thread(isinstance(media, SuppliedMediaModel) and media.supplied.is_module)


@lru_cache(1)
def _thread_pools(modules: int) -> ThreadpoolController:
    """Return a controller of the loaded thread pools.

    Finding them is slow and only an import adds one, so it is cached by the number of `modules`.
    """
    return ThreadpoolController()


def train(settings: ModelSettings, dataset: Dataset, seed: int, aim: float | None = None) -> Model:
    """Fit a model on one thread."""
    from auditfolio.experiments.models.trained import training

    with _one_thread("torch" in MODELS[settings.name].libraries):
        return training.train(settings, dataset, seed, aim)


def plan(joint: JointPlan, index: int) -> Plans:
    """Make a model's disclosure plan on one thread, pickled for other processes."""
    with _one_thread(uses_torch=False):
        return joint.pickled(index)


class Analysed(NamedTuple):
    """What an analysis's job returns."""

    public: Artifact
    # Private files that the analysis saves, by their paths from the output folder.
    files: dict[str, bytes]
    # None where it was not asked for, or the public figures are exact already.
    exact: Artifact | None


def analyse_public_and_exact(blank: Artifact, context: Context[Any], wants_exact: bool) -> Analysed:
    """Run an analysis under the privacy limits, and again without them if wanted and they were used.

    The first artifact is marked as redacted if it used limits. Only the first run's files are returned. The
    exact artifact is None unless there was a second run.
    """
    public, files = analyse_and_save(blank, context)
    public.is_redacted = context.state.used_privacy and not context.privacy.is_exact
    if not (public.is_redacted and wants_exact):
        return Analysed(public, files, None)
    return Analysed(public, files, analyse(blank, replace(context, _privacy=EXACT)))


def analyse(blank: Artifact, context: Context[Any]) -> Artifact:
    """Run an analysis, and return a copy of `blank` with its results."""
    return analyse_and_save(blank, context)[0]


def analyse_and_save(blank: Artifact, context: Context[Any]) -> tuple[Artifact, dict[str, bytes]]:
    """Run an analysis, and return its artifact and the files to save. Nothing is written here.

    The analyses that it follows are run first. If any of them raises NotApplicable, or the task or medium
    does not suit, the artifact is "not_applicable". Raises ValueError for an undeclared metric or verdict.
    The artifact is a copy of `blank`, and each finding gains its domain, model and analysis. Any other error
    in the analysis is raised.
    """
    spec = ANALYSES[blank.analysis].for_medium(context.dataset.medium)
    # A changed result gets a new folder, so that no file which the user has put to work is replaced.
    context = replace(
        context, folder=f"{spec.name}/{slug(blank.domain)}/{slug(blank.model or '')}-{blank.key[:8]}"
    )
    try:
        if context.dataset.task not in spec.tasks:
            raise NotApplicable(f"It does not apply to {context.dataset.task_spec.phrase}.")
        if context.dataset.medium not in spec.media:
            raise NotApplicable(
                f"It does not apply to models that read {MEDIUM_WORDS[context.dataset.medium]}."
            )
        module = importlib.import_module(spec.run_module)
        with one_thread_for(context):
            for name in spec.follows:
                given = importlib.import_module(ANALYSES[name].run_module).run(context).findings
                context = replace(context, given=context.given | {name: given})
            result, outputs = run_on_outputs(
                module.run if blank.model else module.run_on_table, context, spec
            )
    except NotApplicable as reason:
        return blank.model_copy(update={"status": "not_applicable", "reason": str(reason)}), {}
    for finding in result.findings:
        _check_declared(finding, spec, of_table=not blank.model)
        finding.domain = blank.domain
        finding.model = blank.model
        finding.analysis = blank.analysis
    filled = blank.model_copy(
        update={
            "findings": result.findings,
            "plot": result.plot,
            "outputs": outputs,
            "saved": list(result.files),
        }
    )
    # The round trip through JSON also checks each detail against its declared type.
    serialised = filled.model_dump_json(fallback=lambda value: value.item())
    return Artifact.model_validate_json(serialised), result.files


def _check_declared(finding: Finding[Any], spec: Analysis, of_table: bool) -> None:
    """Raise ValueError for a metric or verdict that the spec lacks, which gates and pages would ignore.

    A metric counts as declared only if its own `of_table` equals `of_table`. A finding needs no verdict.
    """
    metric = spec.by_name.get(finding.metric)
    if metric is None or metric.of_table != of_table:
        raise ValueError(f"{spec.name} declares no metric {finding.metric!r} with of_table={of_table}")
    if finding.verdict and not metric.verdict(finding.verdict):
        raise ValueError(f"{spec.name} declares no verdict {finding.verdict!r} for {metric.name}")
