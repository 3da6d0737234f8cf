"""Write once what many jobs need, for the workers to read. They share the memory of large arrays."""

import io
import pickle
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import cloudpickle
import numpy as np
from joblib.externals.loky.backend import resource_tracker

from auditfolio.experiments.data.dataset import Dataset
from auditfolio.experiments.models.model import Model

LARGE_BYTES = 500_000
Reduction = tuple[Callable[[Path], Any], tuple[Path]]


class MappedStore:
    """A private folder. What is put on it must not change until it is cleared."""

    def __init__(self) -> None:
        self._folder = Path(tempfile.mkdtemp(prefix="auditfolio-"))
        # It holds rows, so it must go even if this process is killed.
        resource_tracker.register(str(self._folder), "folder")
        # By id. Each thing is held, so that no other can get its id.
        self._things: dict[int, tuple[object, Reduction]] = {}

    def pickled(self, thing: object, parts: tuple[type, ...] = (Dataset, Model)) -> bytes:
        """For `pickle.loads`. Large arrays, and things of the types `parts`, stay on the shelf."""
        put, file = self._put, io.BytesIO()

        class Pickler(cloudpickle.Pickler):
            def reducer_override(self, part: Any) -> Any:
                is_large = type(part) is np.ndarray and part.nbytes > LARGE_BYTES and not part.dtype.hasobject
                return put(part) if is_large or isinstance(part, parts) else super().reducer_override(part)

        Pickler(file).dump(thing)
        return file.getvalue()

    def clear(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)
        # Windows deletes no file that a worker still maps. The tracker will try again at the end.
        if not self._folder.exists():
            resource_tracker.unregister(str(self._folder), "folder")

    def _put(self, thing: object) -> Reduction:
        if id(thing) not in self._things:
            if isinstance(thing, np.ndarray):
                read, path = _mapped, self._folder / f"{id(thing)}.npy"
                np.save(path, thing)
            else:
                read, path = _unpickled, self._folder / f"{id(thing)}.pickle"
                path.write_bytes(self.pickled(thing, ()))
            self._things[id(thing)] = thing, (read, (path,))
        return self._things[id(thing)][1]


def _mapped(path: Path) -> np.ndarray:
    """Copied on write, since numba would compile everything again for arrays that are read-only."""
    return np.asarray(np.load(path, "c"))


def _unpickled(path: Path) -> Any:
    return pickle.loads(path.read_bytes())
