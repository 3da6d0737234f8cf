"""Share datasets, models and large arrays with workers through files. Arrays are memory-mapped."""

import io
import pickle
import shutil
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import cloudpickle
import numpy as np
from joblib.externals.loky.backend import resource_tracker

from auditfolio.experiments.data.dataset import Dataset
from auditfolio.experiments.engine.execution.send_once import SendOnce
from auditfolio.experiments.models.model import Model

LARGE_BYTES = 500_000
Reduction = tuple[Callable[[Path], Any], tuple[Path]]


class MappedStore:
    """A private temporary folder of shared objects, which must not change until it is cleared."""

    def __init__(self) -> None:
        """Create a temporary folder, which is deleted by `clear` or else when this process ends."""
        self._folder = Path(tempfile.mkdtemp(prefix="auditfolio-"))
        # It holds rows, so it must go even if this process is killed.
        resource_tracker.register(str(self._folder), "folder")
        self._stored = SendOnce[Reduction]()

    def pickled(self, thing: object, parts: tuple[type, ...] = (Dataset, Model)) -> bytes:
        """Return a pickle that refers to files for large arrays and for instances of the types `parts`.

        Each such object is written to the folder the first time that it is seen. Arrays of objects stay in
        the pickle.
        """
        put = partial(self._stored.handle, send=self._write)
        file = io.BytesIO()

        class Pickler(cloudpickle.Pickler):
            def reducer_override(self, part: Any) -> Any:
                is_large = type(part) is np.ndarray and part.nbytes > LARGE_BYTES and not part.dtype.hasobject
                return put(part) if is_large or isinstance(part, parts) else super().reducer_override(part)

        Pickler(file).dump(thing)
        return file.getvalue()

    def clear(self) -> None:
        """Delete the folder."""
        shutil.rmtree(self._folder, ignore_errors=True)
        # Windows deletes no file that a worker still maps. The tracker will try again at the end.
        if not self._folder.exists():
            resource_tracker.unregister(str(self._folder), "folder")

    def _write(self, thing: object) -> Reduction:
        """Write an object to the folder, and return the pickle reduction that reads it back.

        An array is read back memory-mapped. Any other object is pickled, with its large arrays in files of
        their own.
        """
        if isinstance(thing, np.ndarray):
            path = self._folder / f"{id(thing)}.npy"
            np.save(path, thing)
            return _mapped, (path,)
        path = self._folder / f"{id(thing)}.pickle"
        path.write_bytes(self.pickled(thing, ()))
        return _unpickled, (path,)


def _mapped(path: Path) -> np.ndarray:
    """Memory-map an array as copy-on-write, since numba would recompile for a read-only one."""
    return np.asarray(np.load(path, "c"))


def _unpickled(path: Path) -> Any:
    return pickle.loads(path.read_bytes())
