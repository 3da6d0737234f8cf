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

_SELF_CONTAINED = {
    "auditfolio", "builtins", "collections", "copyreg", "lightgbm", "numpy", "pandas", "pyarrow", "scipy",
    "sklearn", "xgboost", "_loss", "catboost", "_catboost", "category_encoders", "imblearn",
}  # fmt: skip

# Stands for the modules behind the parts of an object that cannot be pickled.
UNSEEN_CODE = "(unseen)"

_current: Path | None = None
_theirs: set[str] = set()
# Workers are kept between runs, and must not keep an earlier run's copy of the user's modules.
_import_scope = uuid4()


def import_named(path: str, folder: Path) -> Any:
    """The module is looked for beside the study first."""
    module_name, _, name = path.partition(":")
    module_name = re.sub(r"\.py$", "", module_name)
    look_first_in(folder)
    # Cached bytecode is trusted by its time in whole seconds, and would hide a quick edit.
    wrote_bytecode, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    try:
        module = importlib.import_module(module_name)
    except ModuleNotFoundError as error:
        cure = f"Put {module_name}.py beside the study file" if error.name == module_name else "Install it"
        raise UserError(
            f"{path}: there is no module {error.name!r}. {advice_for_module(error.name, cure)}."
        ) from None
    except USER_FAULTS as error:
        raise UserError(
            f"{path}: importing {module_name} raised {quote_error(error)}. Correct that module."
        ) from None
    finally:
        sys.dont_write_bytecode = wrote_bytecode
    try:
        return operator.attrgetter(name)(module)
    except AttributeError:
        raise UserError(f"{path}: {module.__name__} defines no {name!r}. Correct the name.") from None


def look_first_in(folder: Path) -> None:
    global _current, _theirs
    if _current != folder:
        forget_imports()
        sys.path.insert(0, str(folder))
        importlib.invalidate_caches()
        # What the caller had imported already is theirs to keep.
        _current, _theirs = folder, set(sys.modules)


def forget_imports() -> None:
    """Forget what was imported for a study, as two studies often both have a scoring.py."""
    global _current
    if _current:
        for name in modules_beside(_current).keys() - _theirs:
            del sys.modules[name]
        if str(_current) in sys.path:
            sys.path.remove(str(_current))
    _current = None


def begin_import_scope(scope: UUID | None = None) -> None:
    """Forget the imports of any other reading of a study. Without an argument, this is a new one."""
    global _import_scope
    if scope != _import_scope:
        forget_imports()
        _import_scope = scope or uuid4()


def current_import_scope() -> UUID:
    return _import_scope


def modules_beside(folder: Path) -> dict[str, Path]:
    """The imported modules that were found in `folder`, and their files."""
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
    """The modules behind an object's classes and functions, but for libraries known to read no files."""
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
    return {name for name in found if name.partition(".")[0] not in _SELF_CONTAINED}
