"""The jobs of an analysis that may hand its slow steps over to all the workers. See `experiments.steps`."""

from dataclasses import replace
from typing import Any, NamedTuple

from auditfolio.experiments.context import Context, JobState
from auditfolio.experiments.engine.execution.jobs import Analysed, analyse_public_and_exact, one_thread_for
from auditfolio.experiments.steps import HandOver, Steps
from auditfolio.results.artifacts import Artifact

# A process keeps the contexts of this many unfinished analyses, with their loaded models and caches.
KEPT_CONTEXTS = 6
_contexts: dict[str, Context[Any]] = {}

# The name of a finished step, and the results of its batches.
Finished = tuple[str, list[Any]]


class Request(NamedTuple):
    """What stays the same in all the jobs of one analysis."""

    # Unique to this run of the analysis.
    token: str
    label: str
    blank: Artifact
    wants_exact: bool
    may_hand_over: bool


class Paused(NamedTuple):
    """An analysis that has stopped at the step `name`, of `total` batches."""

    name: str
    total: int
    # The results of the step's first batches.
    done: list[Any]
    # The steps that ended in this job.
    finished: list[Finished]


def analyse(request: Request, context: Context[Any], *finished: Finished) -> Analysed | Paused:
    """Run an analysis to its end or to its next slow step, given the steps that are `finished`."""
    context = _kept_context(request, context, finished)
    try:
        analysed = analyse_public_and_exact(request.blank, context, request.wants_exact)
    except HandOver as step:
        known = dict(finished)
        new = [each for each in context.state.steps.results.items() if each[0] not in known]
        return Paused(step.name, step.total, step.done, new)
    except BaseException:
        _contexts.pop(request.token, None)
        raise
    _contexts.pop(request.token, None)
    return analysed


def run_batch(name: str, index: int, request: Request, context: Context[Any], *finished: Finished) -> Any:
    """Return the result of one batch of the step `name`, given the earlier steps."""
    context = _kept_context(request, context, finished)
    with one_thread_for(context):
        return context.state.steps.run_batch(
            name, index, lambda: analyse_public_and_exact(request.blank, context, request.wants_exact)
        )


def forget_contexts() -> None:
    """Drop the contexts that this process has kept, which hold rows of the data."""
    _contexts.clear()


def _kept_context(request: Request, context: Context[Any], finished: tuple[Finished, ...]) -> Context[Any]:
    """Return this process's own context for the analysis, which is told of the finished steps."""
    # Another run on the same cluster may forget the contexts at any time.
    steps = Steps(request.label, request.may_hand_over)
    kept = _contexts.pop(request.token, None) or replace(context, state=JobState(steps=steps))
    for token in list(_contexts)[: 1 - KEPT_CONTEXTS]:
        _contexts.pop(token, None)
    _contexts[request.token] = kept
    kept.state.steps.results.update(finished)
    return kept
