"""Run code that may crash or exit in a child process, which never outlives this one."""

import atexit
import ctypes
import faulthandler
import gc
import math
import mmap
import os
import signal
import sys
import threading
import time
import warnings
from collections.abc import Callable
from concurrent.futures import Future, wait
from concurrent.futures.process import BrokenProcessPool
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

import psutil
from joblib.externals.loky import ProcessPoolExecutor, process_executor

from auditfolio.signals import interrupt_once, on_stop

# loky replaces a worker that has been idle, which is no news to the user.
warnings.filterwarnings("ignore", "A worker stopped while some jobs were given")

T = TypeVar("T")
# On macOS the system's own libraries do not survive a fork.
CAN_FORK = sys.platform == "linux"
# Processes are kept for the next call, since their imports take seconds.
IDLE_SECONDS = 60
SECONDS_TO_STOP = 5
# A signal that reaches another thread does not wake the main thread, so that never waits for longer.
SIGNAL_POLL_SECONDS = 0.2
PR_SET_PDEATHSIG = 1
# The codes of two options of glibc's `mallopt`.
M_TRIM_THRESHOLD = -1
M_MMAP_THRESHOLD = -3
# A larger block goes back to the system as soon as it is freed. glibc allows no higher limit.
LARGEST_REUSED_BYTES = 32 * 2**20
MAX_KEPT_BYTES = 2**31 - 1
# Imports make many objects that last, which Python's collector would read again and again.
GC_THRESHOLD = 20_000


class ProcessDied(Exception):
    """The process ended without an answer."""


@dataclass(frozen=True)
class WorkerEnvironment:
    """A snapshot of the working folder, import path and environment, which user code may have changed."""

    folder: Path = field(default_factory=Path.cwd)
    import_path: list[str] = field(default_factory=lambda: list(sys.path))
    variables: dict[str, str] = field(default_factory=lambda: dict(os.environ))

    def run(self, function: Callable[..., T], *arguments: Any) -> T:
        """Apply the snapshot to this process, where it stays, and return the function's value.

        Import paths and variables that only this process has are kept. The snapshot sets the working
        directory, adds import paths at the front, and overwrites environment variables.
        """
        os.chdir(self.folder)
        sys.path[:0] = [entry for entry in self.import_path if entry not in sys.path]
        os.environ.update(self.variables)
        return function(*arguments)


@dataclass
class ReusableProcesses:
    """A process pool that starts on first use, and restarts after one of its processes dies."""

    count: int
    # Each process calls this first, with the id of its parent.
    initializer: Callable[[int], None]
    executor: ProcessPoolExecutor | None = None

    def submit(self, function: Callable[..., T], *arguments: Any) -> "Future[T]":
        """Start a call in one of the processes, under this process's current WorkerEnvironment.

        The pool is started if necessary, and replaced if it is broken.
        """
        call = WorkerEnvironment().run, function, *arguments
        try:
            future: Future[T] = self._running().submit(*call)
        except BrokenProcessPool:
            self.executor = None
            future = self._running().submit(*call)
        # loky watches a process that it has just restarted only once another call wakes it.
        with suppress(BrokenProcessPool):
            self._running().submit(int)
        return future

    def end(self, at_once: bool) -> None:
        """Shut the pool down. With `at_once`, kill its processes and wait for them.

        Otherwise it returns without waiting. A later `submit` starts a new pool.
        """
        if self.executor:
            self.executor.shutdown(wait=at_once, kill_workers=at_once)
        self.executor = None

    def _running(self) -> ProcessPoolExecutor:
        """Return the executor, starting one if necessary."""
        self.executor = self.executor or ProcessPoolExecutor(
            self.count, timeout=IDLE_SECONDS, initializer=self.initializer, initargs=(os.getpid(),)
        )
        return self.executor


def start_worker(parent: int) -> None:
    """Initialise a child process: tie its life to the process `parent`, and tune its use of memory.

    It also turns off loky's replacement of workers whose memory grows.
    """
    _end_with(parent)
    gc.set_threshold(GC_THRESHOLD)
    _reuse_freed_memory()
    # Python would spend half a second collecting what is about to be freed anyway.
    atexit.register(gc.freeze)
    # loky would take the imports for a leak, and replace the worker, which would then import them again.
    # Worse, the replacement of a forked worker could hang. loky has no public setting for this.
    process_executor._MEMORY_LEAK_CHECK_DELAY = math.inf


def _reuse_freed_memory() -> None:
    """Have glibc keep freed blocks for reuse. Each pass of a network would otherwise fault them in again."""
    if sys.platform == "linux" and (set_option := getattr(ctypes.CDLL(None), "mallopt", None)):
        set_option(M_MMAP_THRESHOLD, LARGEST_REUSED_BYTES)
        set_option(M_TRIM_THRESHOLD, MAX_KEPT_BYTES)


_own = ReusableProcesses(1, start_worker)


def in_own_process(function: Callable[..., T], *arguments: Any) -> T:
    """Call a function in a reusable child process, and return its value or raise its exception.

    Raises ProcessDied if that process ends without an answer. A KeyboardInterrupt kills the process, and is
    raised again.
    """
    try:
        future = _own.submit(function, *arguments)
        while not future.done():
            wait([future], SIGNAL_POLL_SECONDS)
        return future.result()
    except BrokenProcessPool as error:
        _own.end(at_once=True)
        raise ProcessDied(str(error)) from None
    except KeyboardInterrupt:
        _own.end(at_once=True)
        raise


def end_own_process() -> None:
    """End the process that `in_own_process` keeps for its next call."""
    _own.end(at_once=True)


def exit_status_in_child(command: Callable[[], int]) -> int:
    """Run a command in a child process and return its exit status. Raises ProcessDied if it crashes.

    It forks where it can, so call it only from a process that has just started. A child that ends before the
    command returns counts as crashed. On KeyboardInterrupt, the child gets SECONDS_TO_STOP to end, and the
    interrupt is raised again. The status must be from 0 to 255.
    """
    if not CAN_FORK:
        return in_own_process(command)
    parent = os.getpid()
    # Two shared bytes: whether the command returned, and its status.
    returned = mmap.mmap(-1, 2)
    if not (child := os.fork()):
        start_worker(parent)
        faulthandler.enable()
        on_stop(interrupt_once)
        returned[:] = bytes([True, command()])
        sys.exit()
    try:
        code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    except KeyboardInterrupt:
        # It has files to remove. If it takes too long, it ends with us.
        os.kill(child, signal.SIGTERM)
        deadline = time.monotonic() + SECONDS_TO_STOP
        while not os.waitpid(child, os.WNOHANG)[0] and time.monotonic() < deadline:
            time.sleep(0.05)
        raise
    if not returned[0]:
        raise ProcessDied(f"{signal.strsignal(-code)}." if code < 0 else f"Its exit status was {code}.")
    return returned[1]


def _end_with(parent: int) -> None:
    """Make this process end when its parent does, even if that is killed outright."""
    if sys.platform == "linux":
        # This works even while compiled code keeps the thread below from running.
        ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, int(signal.SIGKILL))

    def watch() -> None:
        # On Windows, os.getppid goes on giving the id of a parent that has ended.
        with suppress(psutil.NoSuchProcess):
            process = psutil.Process(parent)
            while os.getppid() == parent and process.is_running():
                time.sleep(0.5)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
