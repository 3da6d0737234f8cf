"""Import what a study names as "module:name", and find the user's code behind a model.

This module also runs in a model's own environment. See `auditfolio.experiments.adapters`.
"""

from __future__ import annotations

import importlib
import io
import operator
import pickle
import re
import sys
from pathlib import Path
from types import FunctionType
from typing import Any
from uuid import UUID, uuid4

from ..errors import UserError, quote_error
from ..extras import advice_for_module

# A script that calls sys.exit would otherwise end the build as if all were well.
USER_FAULTS = (Exception, SystemExit)

_READ_NO_FILES = {
    "auditfolio", "builtins", "collections", "copyreg", "lightgbm", "numpy", "pandas", "pyarrow", "scipy",
    "sklearn", "xgboost", "_loss", "catboost", "_catboost", "category_encoders", "imblearn",
}  # fmt: skip

# Stands for the modules behind the parts of an object that cannot be pickled.
UNSEEN_CODE = "(unseen)"

# The folder that `look_first_in` put on the import path, and the modules that were imported before it did.
_study_folder: Path | None = None
_imported_before: set[str] = set()
# Workers are kept between runs, and must not keep an earlier run's copy of the user's modules.
_import_scope = uuid4()


def import_named(path: str, folder: Path) -> Any:
    """Return the object that `path` names as "module:name", looking in the study's `folder` first.

    Raises UserError if the module cannot be imported or lacks the name. The module may end in ".py", and the
    name may be dotted. `folder` stays on the import path afterwards.
    """
    module_name, _, name = path.partition(":")
    module_name = re.sub(r"\.py$", "", module_name)
    look_first_in(folder)
    # Cached bytecode is trusted by its time in whole seconds, and would hide a quick edit.
    dont_write_bytecode = sys.dont_write_bytecode
    sys.dont_write_bytecode = True
    try:
        module = importlib.import_module(module_name)
    except ModuleNotFoundError as error:
        advice = f"Put {module_name}.py beside the study file" if error.name == module_name else "Install it"
        raise UserError(
            f"{path}: there is no module {error.name!r}. {advice_for_module(error.name, advice)}."
        ) from None
    except USER_FAULTS as error:
        raise UserError(
            f"{path}: importing {module_name} raised {quote_error(error)}. Correct that module."
        ) from None
    finally:
        sys.dont_write_bytecode = dont_write_bytecode
    try:
        return operator.attrgetter(name)(module)
    except AttributeError:
        raise UserError(f"{path}: {module.__name__} defines no {name!r}. Correct the name.") from None


def look_first_in(folder: Path) -> None:
    """Put a study's folder first on the import path, after forgetting any other study's imports.

    Nothing happens if `folder` is already the current study's.
    """
    global _study_folder, _imported_before
    if _study_folder != folder:
        forget_imports()
        sys.path.insert(0, str(folder))
        importlib.invalidate_caches()
        _study_folder = folder
        _imported_before = set(sys.modules)


def forget_imports() -> None:
    """Take the study's folder off the import path, and its modules out of `sys.modules`.

    Two studies often both have a scoring.py. Modules that the caller had imported before are kept.
    """
    global _study_folder
    if _study_folder:
        for name in modules_beside(_study_folder).keys() - _imported_before:
            del sys.modules[name]
        if str(_study_folder) in sys.path:
            sys.path.remove(str(_study_folder))
    _study_folder = None


def begin_import_scope(scope: UUID | None = None) -> None:
    """Enter the import scope `scope`, or a new one if it is None. Nothing happens if it is the current one.

    Otherwise `forget_imports` is called. A scope is one reading of a study. A worker enters the sender's, so
    that it never runs stale code.
    """
    global _import_scope
    if scope != _import_scope:
        forget_imports()
        _import_scope = scope or uuid4()


def current_import_scope() -> UUID:
    return _import_scope


def modules_beside(folder: Path) -> dict[str, Path]:
    """Return the file of each module that was imported from `folder`, by the module's name.

    Only modules that are found with `folder` itself on the import path count, so a virtual environment inside
    it does not. auditfolio's own modules and `__main__` are left out.
    """
    found = {}
    for name, module in list(sys.modules.items()):
        file = getattr(module, "__dict__", {}).get("__file__")
        if (
            isinstance(file, str)
            and file.startswith(str(folder))
            and not name.startswith(("auditfolio.", "_auditfolio", "__"))
            and name != "auditfolio"
        ):
            top = folder / name.partition(".")[0]
            if top in Path(file).parents or Path(file) == top.with_suffix(".py"):
                found[name] = Path(file)
    return found


def foreign_code(thing: Any) -> set[str]:
    """Return the modules of an object's classes and functions, except libraries known to read no files.

    Everything that pickling reaches counts. If some part cannot be pickled, the search ends there, and
    UNSEEN_CODE is included.
    """
    found = set()

    class Spy(pickle.Pickler):
        def reducer_override(self, part: Any) -> Any:
            if not isinstance(part, (type, FunctionType)) or part is str:
                return NotImplemented
            found.add(part.__module__ or "")
            # The pickle is never loaded, and a placeholder also works for a lambda.
            return str, ()

    try:
        Spy(io.BytesIO(), protocol=4).dump(thing)
    except Exception:
        found.update({type(thing).__module__, UNSEEN_CODE})
    return {name for name in found if name.partition(".")[0] not in _READ_NO_FILES}
