"""Compile with numba, whether or not there is a folder to keep the result in."""

import os
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numba


def compiler(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    """Return a decorator like `numba.njit(nogil=True, **options)`, which caches on disk if it can."""

    def compiled(function: Callable[..., Any]) -> Any:
        # For a user with no home at all, numba would make a folder named ~ in the current one.
        if os.environ.get("NUMBA_CACHE_DIR") or os.path.expanduser("~") != "~":  # noqa: PTH111
            # Raised when no folder is writable. A shared temporary one would let others plant code.
            with suppress(RuntimeError):
                return numba.njit(cache=True, nogil=True, **options)(function)
        return numba.njit(nogil=True, **options)(function)

    return compiled
