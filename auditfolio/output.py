"""Write under the output folder without harming earlier output, or files that are someone else's."""

import ctypes
import json
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout
from pydantic import TypeAdapter, conlist

from auditfolio.errors import UserError

MARKER = ".auditfolio"
RENDERED = ("pages", "plots", "site")
_NAMES = TypeAdapter(conlist(str, min_length=1))


def check_ours(*folders: Path) -> None:
    for folder in folders:
        if folder.exists() and not (folder / MARKER).exists() and (folder.is_file() or any(folder.iterdir())):
            raise UserError(f"{folder} holds files that auditfolio did not write. Choose another --out.")


def claim(folder: Path) -> Path:
    check_ours(folder)
    folder.mkdir(parents=True, exist_ok=True)
    (folder / MARKER).touch()
    return folder


def claim_private(folder: Path) -> Path:
    """For what holds values of the table. It stays out of git, whatever the user adds."""
    if not (ignored := claim(folder) / ".gitignore").exists():
        ignored.write_text("*\n", encoding="utf-8")
    return folder


@contextmanager
def locked(out: Path) -> Iterator[None]:
    out.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(out / f"{MARKER}.lock").acquire(blocking=False)
    except Timeout:
        raise UserError(f"Another build is writing to {out}. Wait for it, or choose another --out.") from None
    with lock:
        yield


def write_whole(path: Path, content: bytes) -> None:
    """Readers see the old file or the new one, never a part."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.part")
    draft.write_bytes(content)
    draft.replace(path)


@contextmanager
def replacing(folder: Path) -> Iterator[Path]:
    """Yield an empty folder that takes the place of `folder` once it is complete."""
    check_ours(folder)
    # A link to a folder elsewhere stays a link.
    folder = folder.resolve()
    draft, old = (folder.with_name(f"{MARKER}-{folder.name}-{age}") for age in ("new", "old"))
    if old.exists() and not folder.exists():
        old.rename(folder)
    for leftover in (draft, old):
        shutil.rmtree(leftover, ignore_errors=True)
    ours = _listed(folder)
    draft.mkdir(parents=True)
    try:
        yield draft
        written = _files(draft)
        if folder.exists():
            _carry_over_foreign_files(folder, draft, ours, written)
        (draft / MARKER).write_text(json.dumps(sorted(written)), encoding="utf-8")
        if not (folder.exists() and _exchange(draft, folder)):
            if folder.exists():
                folder.rename(old)
            draft.rename(folder)
        shutil.rmtree(old, ignore_errors=True)
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def _exchange(one: Path, other: Path) -> bool:
    """Swap two folders in one step, where Linux can. Elsewhere there is an instant between two renames."""
    swap = getattr(ctypes.CDLL(None), "renameat2", None) if sys.platform == "linux" else None
    here, exchange = -100, 2  # AT_FDCWD and RENAME_EXCHANGE
    return swap is not None and swap(here, bytes(one), here, bytes(other), exchange) == 0


def _files(folder: Path) -> set[str]:
    paths = (path for path in folder.rglob("*") if path.is_file() or path.is_symlink())
    return {path.relative_to(folder).as_posix() for path in paths} - {MARKER}


def _listed(folder: Path) -> set[str]:
    """The files that the last build wrote."""
    marker = folder / MARKER
    try:
        return set(_NAMES.validate_json(marker.read_bytes())) if marker.exists() else set()
    except ValueError:
        raise UserError(f"{marker} is damaged. Move {folder} away, and build again.") from None


def _carry_over_foreign_files(folder: Path, draft: Path, ours: set[str], written: set[str]) -> None:
    # Empty folders too: a git repository is none without its own.
    our_folders = {parent for name in ours for parent in (folder / name).parents}
    for path in sorted(folder.rglob("*")):
        if path.is_dir() and not path.is_symlink() and path not in our_folders:
            (draft / path.relative_to(folder)).mkdir(path.stat().st_mode | 0o700, parents=True, exist_ok=True)
    for name in _files(folder) - ours:
        if name in written:
            raise UserError(f"{folder / name} was not written by auditfolio and is in the way. Move it.")
        (draft / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(folder / name, draft / name, follow_symlinks=False)
