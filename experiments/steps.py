"""Steps of an analysis whose batches can run on several workers.

A step starts in the analysis's own job. If it proves slow, the job ends with `HandOver`, and the scheduler
sends the remaining batches to the workers. A worker finds the step by running the analysis as far as that.
When all batches are done, the analysis is run again, and the step returns their results at once.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol, TypeVar

from auditfolio.experiments.progress import Progress

Batch = TypeVar("Batch")
T = TypeVar("T")
# A step is handed over if its remaining batches would take longer than this.
HAND_OVER_SECONDS = 3.0


class RunStep(Protocol):
    """The signature of `Steps.run`."""

    def __call__(self, name: str, work: Callable[[Batch], T], batches: Iterable[Batch]) -> list[T]: ...


def in_order(name: str, work: Callable[[Batch], T], batches: Iterable[Batch]) -> list[T]:
    """Run a step here, and remember nothing of it."""
    return [work(batch) for batch in batches]


# These two are not Exceptions, since analyses catch those around calls of the user's model.
class HandOver(BaseException):
    """Ends a job at a slow step of `total` batches. `done` holds the results of the first few."""

    def __init__(self, name: str, done: list[Any], total: int) -> None:
        self.name = name
        self.done = done
        self.total = total


class StepFound(BaseException):
    """Ends the run of an analysis that was started only to find a step."""


@dataclass
class Steps:
    """The steps of one analysis, as far as one process knows them."""

    # Names the analysis in reports of progress.
    label: str = ""
    may_hand_over: bool = False
    # By the name of each finished step, the results of its batches.
    results: dict[str, list[Any]] = field(default_factory=dict)
    _found: dict[str, tuple[Callable[[Any], Any], Sequence[Any]]] = field(default_factory=dict)
    _sought: str | None = None
    _is_in_batch: bool = False

    def run(self, name: str, work: Callable[[Batch], T], batches: Iterable[Batch]) -> list[T]:
        """Return `work(batch)` for each batch, in order. Do not change the results.

        `name` is shown to the user, and must be unique in the analysis. Batches may run in any order and in
        any process, so `work` must share no random generator between them, and its results must be
        picklable. They must not depend on the privacy limits. The code before the step may run several
        times, so anything costly there belongs in an earlier step or in `Context.once`.
        """
        if self._is_in_batch:
            return in_order(name, work, batches)
        if name not in self.results:
            self._found[name] = work, list(batches)
            if name == self._sought:
                raise StepFound
            self.results[name] = self._run_while_quick(name)
        return self.results[name]

    def run_batch(self, name: str, index: int, run_analysis: Callable[[], object]) -> Any:
        """Return the result of one batch of a step. If the step is not known here, the analysis finds it."""
        if name not in self._found:
            self._sought = name
            try:
                run_analysis()
            except StepFound:
                pass
            finally:
                self._sought = None
        return self._result(name, index)

    def _run_while_quick(self, name: str) -> list[Any]:
        """Return the results of a step's batches, or raise HandOver."""
        total = len(self._found[name][1])
        progress = Progress(f"{self.label}, {name}", total)
        done: list[Any] = []
        for index in range(total):
            if self.may_hand_over and done and progress.seconds_left > HAND_OVER_SECONDS:
                raise HandOver(name, done, total)
            done.append(self._result(name, index))
            progress.advance()
        return done

    def _result(self, name: str, index: int) -> Any:
        work, batches = self._found[name]
        self._is_in_batch = True
        try:
            return work(batches[index])
        finally:
            self._is_in_batch = False
