"""Cache keys: a result is reused only while all that went into it is unchanged."""

import ast
import hashlib
import importlib.util
import platform
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

from auditfolio.specs.registry import ANALYSES, MODELS

CORE_LIBRARIES = ("auditfolio", "faker", "numba", "numpy", "pandas", "phonenumbers", "scikit-learn", "scipy")


@cache
def versions() -> dict[str, str]:
    """Return the versions of Python and of each installed library that a result can depend on."""
    found = {"python": platform.python_version()}
    declared = [
        library for specs in (ANALYSES, MODELS) for spec in specs.values() for library in spec.libraries
    ]
    for library in sorted({*CORE_LIBRARIES, *declared}):
        with suppress(PackageNotFoundError):
            found[library] = version(library)
    return found


def key(*parts: object) -> str:
    """Return a hash of `parts` and of the library versions."""
    import joblib

    return str(joblib.hash((versions(), parts)))


def seed_for(seed: int, purpose: str) -> int:
    """Derive a seed for one purpose, so that no result depends on the order of jobs or number of workers."""
    import joblib

    return int(str(joblib.hash((seed, purpose)))[:7], 16)


@cache
def source(module: str) -> str:
    """Return a digest of a module and its transitive imports from its own package and from auditfolio."""
    packages = {"auditfolio", module.partition(".")[0]}
    reached = set()
    waiting = [module]
    while waiting:
        name = waiting.pop()
        if name not in reached and name.partition(".")[0] in packages and module_file(name):
            reached.add(name)
            waiting += _imports(name)
    digests = (hashlib.sha256(_text(name).encode()).hexdigest() for name in sorted(reached))
    return hashlib.sha256("".join(digests).encode()).hexdigest()


@cache
def module_file(module: str) -> Path | None:
    """Return a module's .py file without importing the module itself, or None if it has none."""
    parent = module.rpartition(".")[0]
    if parent and (file := module_file(parent)) and file.name != "__init__.py":
        return None
    try:
        spec = importlib.util.find_spec(module)
    except (ImportError, ValueError):
        return None
    return Path(spec.origin) if spec and spec.origin and spec.origin.endswith(".py") else None


@cache
def _text(module: str) -> str:
    """Return a module's source, or "" if it has none."""
    file = module_file(module)
    return file.read_text(encoding="utf-8") if file else ""


def _statements(node: ast.AST) -> Iterator[ast.AST]:
    """Yield the statements at any depth. `ast.walk` would visit expressions too, and take thrice as long."""
    for part in ("body", "orelse", "finalbody", "handlers", "cases"):
        for child in getattr(node, part, ()):
            yield child
            yield from _statements(child)


@cache
def _imports(module: str) -> list[str]:
    """Return the dotted names that a module imports. Some may be attributes and not modules."""
    file = module_file(module)
    names = []
    package = module if file and file.name == "__init__.py" else module.rpartition(".")[0]
    for node in _statements(ast.parse(_text(module))):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            origin = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
            # auditfolio's root only re-exports the API.
            if origin != "auditfolio":
                names.append(origin)
            names += [f"{origin}.{alias.name}" for alias in node.names]
    return names
