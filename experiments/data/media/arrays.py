"""The arrays of an .npz file, read without holding them in memory."""

import shutil
import tempfile
import zipfile
import zlib
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np

from auditfolio.errors import UserError, quote_error

MAX_UNPACKED_BYTES = 2**36


@dataclass(frozen=True)
class Slice:
    """One image of an array in an .npz. `white` is the value that stands for a full pixel."""

    path: Path
    array: str
    index: int
    white: int

    def __str__(self) -> str:
        return f"{self.path.name}, {self.array}[{self.index}]"

    def pixels(self) -> np.ndarray:
        return np.asarray(arrays_in(self.path)[self.array][self.index])


def arrays_in(path: Path) -> dict[str, np.ndarray]:
    """Return an .npz file's arrays by name, memory-mapped.

    Raises UserError if it is damaged or too large. Empty arrays and scalars are left out, as are object
    arrays, since reading one would run code.
    """
    state = path.stat()
    return _mapped(path, state.st_mtime_ns, state.st_size)


@lru_cache(maxsize=4)
def _mapped(path: Path, *_version: int) -> dict[str, np.ndarray]:
    """Unpack and map the arrays. `_version` only keys the cache, so that a changed file is read again.

    The last four results are cached. Raises UserError if the file is damaged, or unpacks to over
    MAX_UNPACKED_BYTES. The arrays are read-only, and keyed by name without ".npy". Empty arrays, scalars and
    arrays of objects are left out.
    """
    try:
        with zipfile.ZipFile(path) as archive:
            members = [item for item in archive.infolist() if item.filename.endswith(".npy")]
            if sum(item.file_size for item in members) > MAX_UNPACKED_BYTES:
                raise UserError(f"it unpacks to over {MAX_UNPACKED_BYTES >> 30} GB. Audit a part of it.")
            found = {item.filename.removesuffix(".npy"): _unpacked(archive, item) for item in members}
    except (zipfile.BadZipFile, zlib.error, EOFError, ValueError) as error:
        raise UserError(
            f"it is damaged, or is not an .npz file ({quote_error(error)}). Save it again."
        ) from None
    return {name: array for name, array in found.items() if array is not None}


def _unpacked(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> np.ndarray | None:
    """Return one array, or None if it is empty, a scalar or of objects.

    It is mapped from an unnamed temporary file, which cannot outlive the process.
    """
    with archive.open(member) as packed, tempfile.TemporaryFile() as file:
        is_first_format = np.lib.format.read_magic(packed) == (1, 0)
        read_header = (
            np.lib.format.read_array_header_1_0 if is_first_format else np.lib.format.read_array_header_2_0
        )
        shape, is_fortran, dtype = read_header(packed)
        if dtype.hasobject or not shape or 0 in shape:
            return None
        shutil.copyfileobj(packed, file)
        file.flush()
        return np.memmap(file, dtype, "r", shape=shape, order="F" if is_fortran else "C")
