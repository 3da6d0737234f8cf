"""Run what may end or crash its process in another one, which never outlives ours."""

import atexit
import ctypes
import gc
import importlib
import os
import signal
import sys
import tempfile
import threading
import time
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

from joblib import Parallel, cpu_count, delayed
from joblib.externals.loky import ProcessPoolExecutor

T = TypeVar("T")
# The process is kept for the next call, since its imports take seconds.
IDLE_SECONDS = 60
PR_SET_PDEATHSIG = 1
# Imports make many objects that last, which Python's collector would read again and again.
OBJECTS_A_COLLECTION = 20_000


class ProcessDied(Exception):
    """The process ended without an answer."""


def in_own_process(function: Callable[..., T], *arguments: Any) -> T:
    """The function's value or exception, as if it were called here."""
    try:
        future = _executor().submit(function, *arguments)
    # It was ended while it was idle.
    except BrokenProcessPool:
        _executor.cache_clear()
        future = _executor().submit(function, *arguments)
    executor = _executor()
    try:
        # loky watches a process that it has just restarted only once another call wakes it.
        executor.submit(int)
        value: T = future.result()
    except (BrokenProcessPool, KeyboardInterrupt) as error:
        _executor.cache_clear()
        executor.shutdown(kill_workers=True)
        raise ProcessDied(str(error)) if isinstance(error, BrokenProcessPool) else error from None
    return value


@cache
def _executor() -> ProcessPoolExecutor:
    return ProcessPoolExecutor(1, timeout=IDLE_SECONDS, initializer=start_worker, initargs=(os.getpid(),))


def pool_of(count: int) -> Parallel:
    """joblib keeps its workers from one pool to the next."""
    return Parallel(
        count,
        return_as="generator_unordered",
        batch_size=1,
        initializer=start_worker,
        initargs=(os.getpid(),),
    )


@contextmanager
def workers_starting(count: int | None, modules: list[str]) -> Iterator[None]:
    """While the block keeps one core busy, the workers start, and import as many modules as they can."""
    if (count := count or cpu_count()) == 1:
        yield
        return
    sign = tempfile.mkdtemp()
    started = pool_of(count)(delayed(_load)(modules, sign) for _ in range(count))
    try:
        yield
    except BaseException:
        # An error need not wait for them. joblib would warn that their work is lost.
        with warnings.catch_warnings(action="ignore"):
            started.close()
        raise
    finally:
        Path(sign).rmdir()
    # If one has died, the jobs will get new workers.
    with suppress(BrokenProcessPool):
        list(started)


@dataclass(frozen=True)
class Surroundings:
    """What a worker would inherit if it started now. The user's code may have changed it since."""

    folder: Path = field(default_factory=Path.cwd)
    import_path: list[str] = field(default_factory=lambda: list(sys.path))
    environment: dict[str, str] = field(default_factory=lambda: dict(os.environ))

    def call(self, function: Callable[..., T], *arguments: Any) -> T:
        os.chdir(self.folder)
        sys.path[:0] = [entry for entry in self.import_path if entry not in sys.path]
        os.environ.update(self.environment)
        return function(*arguments)


def _load(modules: list[str], sign: str) -> None:
    for module in modules:
        # The job that needs it will report why it cannot be imported.
        with suppress(Exception):
            if Path(sign).exists():
                importlib.import_module(module)


def start_worker(parent: int) -> None:
    _end_with(parent)
    gc.set_threshold(OBJECTS_A_COLLECTION)
    # Python would spend half a second collecting what is about to be freed anyway.
    atexit.register(gc.freeze)


def _end_with(parent: int) -> None:
    """Make this process end when its parent does, even if that is killed outright."""
    if sys.platform == "linux":
        # This works even while compiled code keeps the thread below from running.
        ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, int(signal.SIGKILL))

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
