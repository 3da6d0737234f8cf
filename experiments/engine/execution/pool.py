"""The pool of worker processes, which starts early so that imports overlap with reading the tables."""

import importlib
import multiprocessing
import os
import signal
import tempfile
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from pathlib import Path
from types import TracebackType
from typing import Any, NamedTuple, Self, TypeVar

from joblib import cpu_count
from joblib.externals.loky import ProcessPoolExecutor

from auditfolio.experiments.engine.execution.processes import CAN_FORK, ReusableProcesses, start_worker
from auditfolio.experiments.threads import THREAD_VARIABLES
from auditfolio.signals import on_stop

T = TypeVar("T")
# By their size, the pools that are kept for the next run.
_kept: dict[int, ReusableProcesses] = {}


class Modules(NamedTuple):
    """The modules that workers import while they are idle."""

    # The main process needs the `shared` modules too, but not the `heavy` ones.
    shared: list[str]
    heavy: list[str]


class Pool:
    """A context manager for `count` worker processes, or one per core if `count` is None.

    With a `count` of 1 it starts nothing, and must not be given work.
    """

    def __init__(self, count: int | None, modules: Modules, is_fresh: bool) -> None:
        """Describe a pool of `count` workers (None means one for each core), without starting them.

        Once it is entered, and until the first call is submitted, the workers import `modules`. A process
        `is_fresh` if it has run nothing but auditfolio. Only then is it safe to fork, which spares each
        worker seconds of imports: OpenMP and jax hang in the fork of a process that has used them.
        """
        self.count = count or cpu_count()
        self._modules = modules
        self._forks = is_fresh and CAN_FORK

    def __enter__(self) -> Self:
        """Start the workers, or reuse an earlier run's, and set them importing.

        A `count` of 1 starts none. A pool that forks first imports the shared modules into this process, and
        always starts new workers.
        """
        if self.count == 1:
            return self
        self._processes = _kept.setdefault(self.count, ReusableProcesses(self.count, _start))
        self._while_idle = tempfile.TemporaryDirectory()
        if self._forks:
            _preload(self._modules.shared, self._while_idle.name)
            forked = multiprocessing.get_context("fork")
            self._processes.executor = ProcessPoolExecutor(
                self.count, context=forked, initializer=_start, initargs=(os.getpid(),)
            )
        # One worker skips the heavy imports, to leave a core for reading the tables.
        for heavy in [self._modules.heavy] * (self.count - 1) + [[]]:
            self._processes.submit(_preload, self._modules.shared + heavy, self._while_idle.name)
        return self

    def submit(self, function: Callable[..., T], *arguments: Any) -> "Future[T]":
        """Run a call in a worker, and stop the workers' idle imports.

        When a worker dies, every unfinished call raises BrokenProcessPool. Later calls get new workers.
        """
        self._while_idle.cleanup()
        return self._processes.submit(function, *arguments)

    def abandon(self) -> None:
        """Kill the workers, with any work that is under way."""
        self._processes.end(at_once=True)

    def __exit__(self, kind: type | None, error: BaseException | None, trace: TracebackType | None) -> None:
        """Kill the workers after an error. Otherwise end forked ones, and keep others for the next run."""
        if self.count > 1:
            self._while_idle.cleanup()
            if error or self._forks:
                self._processes.end(at_once=bool(error))


def _start(parent: int) -> None:
    """Initialise a pool's worker: tie its life to `parent`, and default its libraries to one thread.

    It ignores Ctrl-C, and other stop signals get their default handlers.
    """
    start_worker(parent)
    # The run ends its workers itself. A fork would have kept its handlers.
    on_stop(signal.SIG_DFL)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    for name in THREAD_VARIABLES:
        os.environ.setdefault(name, "1")


def _preload(modules: list[str], idle_marker: str) -> None:
    """Import modules for as long as the folder `idle_marker` exists, ignoring errors."""
    for module in modules:
        # The job that needs it will report why it cannot be imported.
        with suppress(Exception):
            if Path(idle_marker).exists():
                importlib.import_module(module)
