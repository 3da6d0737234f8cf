"""The worker processes of a run. They start before its tables are read."""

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
from auditfolio.signals import on_stop

T = TypeVar("T")
# Libraries that are loaded later take their number of threads from these.
THREADS = (*(f"{name}_NUM_THREADS" for name in ("OMP", "OPENBLAS", "MKL", "NUMBA")), "VECLIB_MAXIMUM_THREADS")
_kept: dict[int, ReusableProcesses] = {}


class Modules(NamedTuple):
    # This process needs these too. It has no need of the others.
    shared: list[str]
    heavy: list[str]


class Pool:
    """With a `count` of 1 it starts nothing, and is not to be used."""

    def __init__(self, count: int | None, modules: Modules, is_fresh: bool) -> None:
        """Until the first call is submitted, the workers import `modules`.

        A process `is_fresh` if it has run nothing but auditfolio. Only then is it safe to fork, which spares
        each worker seconds of imports: OpenMP and jax hang in the fork of a process that has used them.
        """
        self.count, self._modules, self._forks = count or cpu_count(), modules, is_fresh and CAN_FORK

    def __enter__(self) -> Self:
        if self.count == 1:
            return self
        self._processes = _kept.setdefault(self.count, ReusableProcesses(self.count, _start))
        self._while_idle = tempfile.TemporaryDirectory()
        if self._forks:
            _load(self._modules.shared, self._while_idle.name)
            forked = multiprocessing.get_context("fork")
            self._processes.executor = ProcessPoolExecutor(
                self.count, context=forked, initializer=_start, initargs=(os.getpid(),)
            )
        # One core is left for reading.
        for heavy in [self._modules.heavy] * (self.count - 1) + [[]]:
            self._processes.submit(_load, self._modules.shared + heavy, self._while_idle.name)
        return self

    def submit(self, function: Callable[..., T], *arguments: Any) -> "Future[T]":
        """When a worker dies, every unfinished call raises BrokenProcessPool. Later ones get new workers."""
        self._while_idle.cleanup()
        return self._processes.submit(function, *arguments)

    def abandon(self) -> None:
        """Ends the work that is under way."""
        self._processes.end(at_once=True)

    def __exit__(self, kind: type | None, error: BaseException | None, trace: TracebackType | None) -> None:
        if self.count > 1:
            self._while_idle.cleanup()
            if error or self._forks:
                self._processes.end(at_once=bool(error))


def _start(parent: int) -> None:
    start_worker(parent)
    # The run ends its workers itself. A fork would have kept its handlers.
    on_stop(signal.SIG_DFL)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    for name in THREADS:
        os.environ.setdefault(name, "1")


def _load(modules: list[str], sign: str) -> None:
    for module in modules:
        # The job that needs it will report why it cannot be imported.
        with suppress(Exception):
            if Path(sign).exists():
                importlib.import_module(module)
