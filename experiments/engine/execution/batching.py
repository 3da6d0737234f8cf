"""Schedule analyses on an executor, and share out the batches of their slow steps."""

import uuid
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from auditfolio.experiments.context import Context
from auditfolio.experiments.engine.execution import resumable
from auditfolio.experiments.engine.execution.jobs import Done, Job
from auditfolio.experiments.engine.execution.resumable import Finished, Paused, Request
from auditfolio.experiments.engine.execution.workers import Workers
from auditfolio.experiments.progress import Progress
from auditfolio.results.artifacts import Artifact

# The first part of the label of a batch's job. The last is the batch's index.
BATCH = "Batch"
# With this many batches submitted for each worker, none is idle while a result is being collected.
BATCHES_PER_WORKER = 2


@dataclass
class _Step:
    """A step whose batches are being shared out."""

    name: str
    total: int
    results: dict[int, Any]
    unsent: deque[int]
    # It starts with the first batch that is sent, so that time in the queue does not count.
    progress: Progress | None = None


@dataclass(eq=False)
class _Analysis:
    """An unfinished analysis."""

    label: tuple[str, ...]
    request: Request
    context: Context[Any]
    calls_users_model: bool
    finished: list[Finished] = field(default_factory=list)
    step: _Step | None = None
    # The time that its jobs have taken in all.
    seconds: float = 0

    def job(self, label: tuple[str, ...], work: Any, *arguments: Any) -> Job:
        """Return a job that calls `work` with `arguments`, followed by the analysis's own."""
        own = self.request, self.context, *self.finished
        return Job(label, work, (*arguments, *own), self.calls_users_model)


class Batching:
    """Wraps an executor, so that an analysis looks like one job however many it takes."""

    def __init__(self, workers: Workers) -> None:
        self.workers = workers
        self._analyses: dict[tuple[str, ...], _Analysis] = {}
        # The analyses that have unsent batches.
        self._waiting: list[_Analysis] = []
        self._running_batches = 0

    def submit_analysis(
        self,
        label: tuple[str, ...],
        blank: Artifact,
        context: Context[Any],
        wants_exact: bool,
        calls_users_model: bool,
    ) -> None:
        """Queue an analysis, whose result will be an `Analysed`. All of `label` but its start is shown."""
        request = Request(
            uuid.uuid4().hex, " / ".join(label[1:]), blank, wants_exact, self.workers.are_several
        )
        analysis = self._analyses[label] = _Analysis(label, request, context, calls_users_model)
        self.workers.submit(analysis.job(label, resumable.analyse))

    def finished(self) -> Iterator[Done]:
        """Yield the result of each analysis or other job as it ends. A failed batch fails its analysis."""
        for done in self.workers.finished():
            ended: Done | None = done
            if done.label[0] == BATCH:
                ended = self._take_batch(done)
            elif done.label in self._analyses:
                ended = self._take_analysis(done)
            self._send_batches()
            if ended:
                yield ended

    def _take_analysis(self, done: Done) -> Done | None:
        """Return the analysis's result if it has ended. Otherwise queue the batches of its slow step."""
        analysis = self._analyses[done.label]
        analysis.seconds += done.seconds
        if not isinstance(paused := done.value, Paused):
            return self._end(analysis, done)
        self.workers.hold_contexts()
        analysis.finished += paused.finished
        unsent = deque(range(len(paused.done), paused.total))
        analysis.step = _Step(paused.name, paused.total, dict(enumerate(paused.done)), unsent)
        self._waiting.append(analysis)
        return None

    def _take_batch(self, done: Done) -> Done | None:
        """Store a batch's result, and resume its analysis after the last. Return a result only on failure."""
        self._running_batches -= 1
        _, *label, index = done.label
        if not (analysis := self._analyses.get(tuple(label))):
            # Another of its batches has failed.
            return None
        analysis.seconds += done.seconds
        if done.error:
            return self._end(analysis, done)
        step = analysis.step
        assert step and step.progress
        step.results[int(index)] = done.value
        step.progress.advance()
        if len(step.results) == step.total:
            analysis.finished.append((step.name, [step.results[each] for each in range(step.total)]))
            self.workers.submit(analysis.job(analysis.label, resumable.analyse))
        return None

    def _end(self, analysis: _Analysis, done: Done) -> Done:
        """Forget an analysis, and return `done` as its result, with the time of all its jobs."""
        del self._analyses[analysis.label]
        if analysis in self._waiting:
            self._waiting.remove(analysis)
        return replace(done, label=analysis.label, seconds=analysis.seconds)

    def _send_batches(self) -> None:
        """Submit enough batches to keep the workers busy."""
        while self._waiting and self._running_batches < BATCHES_PER_WORKER * self.workers.count:
            # One with many steps goes first. Its gaps between steps would leave workers idle at the end.
            analysis = max(self._waiting, key=lambda each: len(each.finished))
            step = analysis.step
            assert step
            step.progress = step.progress or Progress(
                f"{analysis.request.label}, {step.name}", len(step.unsent)
            )
            index = step.unsent.popleft()
            label = BATCH, *analysis.label, str(index)
            self.workers.submit(analysis.job(label, resumable.run_batch, step.name, index))
            self._running_batches += 1
            if not step.unsent:
                self._waiting.remove(analysis)
