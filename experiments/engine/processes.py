"""Run what may end or crash its process in another one, which never outlives ours."""

import ctypes
import os
import signal
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures.process import BrokenProcessPool
from functools import cache
from typing import Any, TypeVar

from joblib.externals.loky import ProcessPoolExecutor

T = TypeVar("T")
# The process is kept for the next call, since its imports take seconds.
IDLE_SECONDS = 60
PR_SET_PDEATHSIG = 1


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
    return ProcessPoolExecutor(1, timeout=IDLE_SECONDS, initializer=end_with, initargs=(os.getpid(),))


def end_with(parent: int) -> None:
    """Make this process end when its parent does, even if that is killed outright."""
    if sys.platform == "linux":
        # This works even while compiled code keeps the thread below from running.
        ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, int(signal.SIGKILL))

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
