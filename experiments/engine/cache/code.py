"""Digests of the source code of auditfolio and its extensions. A process reads each file only once.

A cache key covers the imports of one module, so that an edit redoes few results. A domain's fingerprint
covers all the code, which is far quicker than following the imports.
"""

import ast
import hashlib
import importlib.resources
import importlib.util
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path

# With the modules at auditfolio's root, these packages hold all the code that a result can depend on.
PACKAGES = ("specs", "gates", "results", "study", "experiments")


@cache
def module_digest(module: str) -> str:
    """Return a digest of a module and its transitive imports from its own package and from auditfolio."""
    return _digest(_imported_files(module))


def overall_digest(extensions: Iterable[str]) -> str:
    """Return a digest of auditfolio's root modules, its PACKAGES, and the `extensions` with their imports."""
    files = set(_folder("auditfolio").glob("*.py"))
    for package in PACKAGES:
        files.update(_folder(f"auditfolio.{package}").rglob("*.py"))
    for module in extensions:
        files.update(_imported_files(module))
    return _digest(files)


def _digest(files: Iterable[Path]) -> str:
    """Return a digest of the files' contents, which depends on neither their order nor their paths."""
    return hashlib.sha256("".join(sorted(map(_file_digest, files))).encode()).hexdigest()


@cache
def _file_digest(file: Path) -> str:
    """Return the SHA-256 of a source file, which is the same for every system's line endings."""
    return hashlib.sha256(file.read_text(encoding="utf-8").encode()).hexdigest()


def _folder(package: str) -> Path:
    return Path(str(importlib.resources.files(package)))


def _imported_files(module: str) -> set[Path]:
    """Return the files of a module and its transitive imports from its own package and from auditfolio.

    Imports inside functions count too. Modules with no .py file are skipped.
    """
    packages = {"auditfolio", module.partition(".")[0]}
    reached = {}
    waiting = [module]
    while waiting:
        name = waiting.pop()
        if name not in reached and name.partition(".")[0] in packages and (file := _module_file(name)):
            reached[name] = file
            waiting += _imports(name, file)
    return set(reached.values())


@cache
def _module_file(module: str) -> Path | None:
    """Return a module's .py file, or None if it has none.

    Its parent packages are imported, but the module itself is not.
    """
    parent = module.rpartition(".")[0]
    if parent and (file := _module_file(parent)) and file.name != "__init__.py":
        return None
    try:
        spec = importlib.util.find_spec(module)
    except (ImportError, ValueError):
        return None
    return Path(spec.origin) if spec and spec.origin and spec.origin.endswith(".py") else None


def _statements(node: ast.AST) -> Iterator[ast.AST]:
    """Yield the statements at any depth. `ast.walk` would visit expressions too, and take thrice as long.

    They come in depth-first order, without `node` itself. `except` handlers and `match` cases are yielded
    too.
    """
    for part in ("body", "orelse", "finalbody", "handlers", "cases"):
        for child in getattr(node, part, ()):
            yield child
            yield from _statements(child)


@cache
def _imports(module: str, file: Path) -> list[str]:
    """Return the absolute dotted names that a module imports, at any depth of its code.

    `from a import b` gives both `a` and `a.b`, so some names are attributes and not modules. For `from
    auditfolio import b`, the root itself is left out.
    """
    names = []
    package = module if file.name == "__init__.py" else module.rpartition(".")[0]
    for node in _statements(ast.parse(file.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            origin = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
            # auditfolio's root only re-exports the API.
            if origin != "auditfolio":
                names.append(origin)
            names += [f"{origin}.{alias.name}" for alias in node.names]
    return names
