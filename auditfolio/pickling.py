"""Pickle our objects under permanent names, so that a saved alternative opens after our code has moved.

Saved files name `auditfolio.pickling.restore`, so that function must stay where it is.
"""

import importlib
import io
import pickle
import sys
from pkgutil import resolve_name
from types import FunctionType, ModuleType
from typing import Any

import cloudpickle

from auditfolio.errors import UserError
from auditfolio.results.stored_names import FORMAT_2_MODULES, FORMAT_2_NAMES, LOCATIONS, RENAMED_FIELDS

# The permanent name for each (module, name) that a pickle of format 2 can hold.
_FORMAT_2 = {
    (f"auditfolio.{module}", FORMAT_2_NAMES.get(name, name)): name
    for module, names in FORMAT_2_MODULES.items()
    for name in names
}


def dumps(thing: object) -> bytes:
    """Return a pickle for `loads`, which refers to what LOCATIONS lists by its permanent name.

    Those classes and functions may therefore move between releases. Anything else is pickled as cloudpickle
    does.
    """
    file = io.BytesIO()
    _Pickler(file).dump(thing)
    return file.getvalue()


def loads(data: bytes) -> Any:
    """Return the object in a pickle from `dumps`, or in one of format 2."""
    return _Unpickler(io.BytesIO(data)).load()


def restore(name: str, fields: bytes) -> Any:
    """Return an instance of the class with this permanent name, from `dumps` of its arguments by name."""
    return _resolve(name)(**loads(fields))


def restore_fields(self: object, state: dict[str, Any]) -> None:
    """Set an unpickled object's fields, under their current names if RENAMED_FIELDS lists them.

    It serves as the `__setstate__` of those classes.
    """
    renamed = RENAMED_FIELDS.get(_permanent_name(type(self)) or "", {})
    vars(self).update({renamed.get(field, field): value for field, value in state.items()})


def provide_format_2_paths() -> None:
    """Make the import paths of format 2 resolve in this process, so that `joblib.load` opens its files.

    It sets the old names on existing modules, and adds stand-ins to `sys.modules` for those that are gone.
    """
    for (module_name, old_name), name in _FORMAT_2.items():
        try:
            module = importlib.import_module(module_name)
        except ModuleNotFoundError:
            module = sys.modules[module_name] = ModuleType(module_name)
        setattr(module, old_name, _resolve(name))


def _resolve(name: str) -> Any:
    """Return the class or function with this permanent name. Raises UserError if this version has none."""
    if name not in LOCATIONS:
        raise UserError("this alternative was saved by a later version of auditfolio. Upgrade auditfolio.")
    return resolve_name(LOCATIONS[name])


def _permanent_name(thing: type | FunctionType) -> str | None:
    """Return the key under which LOCATIONS lists this class or function, or None."""
    location = f"{thing.__module__}:{thing.__qualname__}"
    return next((name for name in LOCATIONS if LOCATIONS[name] == location), None)


class _Pickler(cloudpickle.Pickler):
    def persistent_id(self, thing: object) -> str | None:
        return _permanent_name(thing) if isinstance(thing, type | FunctionType) else None


class _Unpickler(pickle.Unpickler):
    def persistent_load(self, name: str) -> Any:
        return _resolve(name)

    def find_class(self, module: str, name: str) -> Any:
        """Return the named object, from its current location if it has a path of format 2."""
        if (module, name) in _FORMAT_2:
            return _resolve(_FORMAT_2[module, name])
        return super().find_class(module, name)
