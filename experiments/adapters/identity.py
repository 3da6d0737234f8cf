"""What identifies a model: the code that it rests on, and its weights."""

from __future__ import annotations

import hashlib
import io
import pickle
import sys
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

from ..user_code import foreign_code, modules_beside
from .base import Adapter

# A longer text in a model is its content, such as LightGBM's trees. A shorter one is a name.
MIN_HASHED_TEXT = 1000


def foreign_modules(adapter: Adapter) -> set[str]:
    """The modules behind the model, apart from the libraries that are known to read no files."""
    return foreign_code(adapter.native)


def module_files(adapter: Adapter, folder: Path, names: set[str]) -> dict[str, Path]:
    """By name, the files of the modules that were imported from `folder`, and of those with these names.

    A name is skipped if it is `__main__`, has not been imported, or has no file.
    """
    found = modules_beside(folder)
    for name in names - {"__main__"}:
        file = getattr(sys.modules.get(name), "__file__", None)
        if file and Path(file).is_file():
            found[name] = Path(file)
    return found


def weights_digest(adapter: Adapter) -> str | None:
    """Return the SHA-256 of the model's floats, arrays, tensors, bytes and long texts.

    Python integers, short texts, sets and functions do not affect it. It is None if nothing is hashed, or if
    the model cannot be pickled. The digest of a pickle would not do: it changes with addresses in memory and
    with the order of sets.
    """
    hasher = _NumberHasher()
    try:
        hasher.dump(adapter.weights)
    # An open file or a runtime's session, each with an error of its own.
    except Exception:
        return None
    return hasher.digest.hexdigest() if hasher.count else None


class _NumberHasher(pickle.Pickler):
    """Visits an object's parts as pickling does, and hashes the floats, arrays, tensors and bytes."""

    def __init__(self) -> None:
        """Start with an empty SHA-256 `digest`, and a `count` of 0 hashed parts."""
        super().__init__(io.BytesIO(), protocol=4)
        self.digest = hashlib.sha256()
        self.count = 0

    def persistent_id(self, part: Any) -> bool | None:
        """Hash a part if it holds numbers. Return True to skip its insides, or None to visit them.

        Classes, functions, modules and sets are skipped without being hashed.
        """
        if isinstance(part, (type, FunctionType, ModuleType, set, frozenset)):
            return True
        content = _content(part)
        if content is None:
            return None
        self.digest.update(content)
        self.count += 1
        return True


def _content(part: Any) -> bytes | None:
    """Return the bytes to hash for a float, array, tensor, bytes or long text; None for anything else.

    An array of objects also gives None. A tensor is hashed as 64-bit floats, whatever its type.
    """
    if isinstance(part, (bytes, bytearray)):
        return bytes(part)
    if isinstance(part, float):
        return part.hex().encode()
    if isinstance(part, str):
        return part.encode(errors="surrogatepass") if len(part) >= MIN_HASHED_TEXT else None
    library = type(part).__module__.partition(".")[0]
    if library == "torch" and getattr(part, "is_quantized", None) is not None:
        numbers = part.dequantize() if part.is_quantized else part.detach()
        return bytes(numbers.cpu().double().numpy().tobytes())
    if library == "numpy" and hasattr(part, "tobytes") and not part.dtype.hasobject:
        # The records of a scikit-learn tree have padding between their fields, which holds anything.
        fields = [part[name] for name in part.dtype.names] if part.dtype.names else [part]
        return b"".join(field.tobytes() for field in fields)
    return None
