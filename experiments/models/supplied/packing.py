"""Pickle a model's adapter together with the user's code, so that it can travel to a worker or a file."""

import sys
from pathlib import Path
from typing import Any

import cloudpickle

from auditfolio import pickling
from auditfolio.experiments.user_code import look_first_in, modules_beside


def pack(thing: Any, folder: Path) -> bytes | None:
    """Return `thing` pickled with the modules from beside the study, or None if it cannot be pickled."""
    modules = [sys.modules[name] for name in modules_beside(folder)]
    for module in modules:
        cloudpickle.register_pickle_by_value(module)
    # pickle would find a function such as scipy's expit under this alias of the caller, which a worker lacks.
    alias = sys.modules.pop("__mp_main__", None)
    try:
        return pickling.dumps(thing)
    # An open file or a runtime's session, each with an error of its own.
    except Exception:
        return None
    finally:
        sys.modules.update({"__mp_main__": alias} if alias else {})
        for module in modules:
            cloudpickle.unregister_pickle_by_value(module)


def unpack(packed: bytes, folder: Path) -> Any:
    """Return what `pack` pickled. From now on, imports look first in `folder`."""
    # Its methods may import their neighbours only when they are called.
    look_first_in(folder)
    return pickling.loads(packed)
