"""Write under the output folder without harming earlier output, or files that are someone else's."""

import ctypes
import json
import os
import posixpath
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout
from pydantic import TypeAdapter, conlist

from auditfolio.errors import UserError

# A file of this name marks a folder as written by auditfolio.
MARKER = ".auditfolio"
RENDERED = ("pages", "plots", "site")
_NAMES = TypeAdapter(conlist(str, min_length=1))
# Linux's constants for renameat2.
_AT_FDCWD = -100
_RENAME_EXCHANGE = 2


def check_output_folders(*folders: Path) -> None:
    """Raise UserError unless each folder is absent, empty, or marked as written by auditfolio."""
    for folder in folders:
        if folder.exists() and not (folder / MARKER).exists() and (folder.is_file() or any(folder.iterdir())):
            raise UserError(f"{folder} holds files that auditfolio did not write. Choose another --out.")


def claim(folder: Path) -> Path:
    """Create the folder, mark it as auditfolio's and return it. Raises UserError if it is someone else's."""
    check_output_folders(folder)
    folder.mkdir(parents=True, exist_ok=True)
    (folder / MARKER).touch()
    return folder


def claim_private(folder: Path) -> Path:
    """Claim and return a folder that will hold values of the table.

    Unless it has a .gitignore, it gets one that ignores everything. Raises UserError if the folder is someone
    else's.
    """
    gitignore = claim(folder) / ".gitignore"
    if not gitignore.exists():
        gitignore.write_text("*\n", encoding="utf-8")
    return folder


@contextmanager
def locked(out: Path) -> Iterator[None]:
    """Create the output folder if need be, and hold its lock. Raises UserError at once if it is held."""
    out.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(out / f"{MARKER}.lock").acquire(blocking=False)
    except Timeout:
        raise UserError(f"Another build is writing to {out}. Wait for it, or choose another --out.") from None
    with lock:
        yield


def write_atomically(path: Path, content: bytes) -> None:
    """Write the file, creating its folders. Readers see the old content or the new, never a part.

    Only one writer at a time may write to a path.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.part")
    draft.write_bytes(content)
    draft.replace(path)


@contextmanager
def replacing(folder: Path) -> Iterator[Path]:
    """Yield an empty folder, which replaces `folder` if the block ends without an error.

    The new folder gets a marker that lists the files written. Files in `folder` that auditfolio did not write
    are kept, and a link to a folder stays a link. What a killed build left behind is restored or removed
    first. Raises UserError if `folder` is someone else's, its marker is damaged, or a foreign file is in the
    way.
    """
    check_output_folders(folder)
    # A link to a folder elsewhere stays a link.
    folder = folder.resolve()
    draft = folder.with_name(f"{MARKER}-{folder.name}-new")
    old = folder.with_name(f"{MARKER}-{folder.name}-old")
    # Recover from a build that was killed between the two renames below.
    if old.exists() and not folder.exists():
        old.rename(folder)
    for leftover in (draft, old):
        shutil.rmtree(leftover, ignore_errors=True)
    ours = _files_in_marker(folder)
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
    """Swap two folders atomically, which only Linux can, and return whether that succeeded."""
    swap = getattr(ctypes.CDLL(None), "renameat2", None) if sys.platform == "linux" else None
    return swap is not None and swap(_AT_FDCWD, bytes(one), _AT_FDCWD, bytes(other), _RENAME_EXCHANGE) == 0


def _files(folder: Path) -> set[str]:
    """Return the relative paths of all files and links under the folder, except its marker."""
    return {name for name, is_folder in _entries(folder) if not is_folder} - {MARKER}


def _entries(folder: Path | str, prefix: str = "") -> Iterator[tuple[str, bool]]:
    """Yield the relative path of everything under the folder, and whether it is a folder and not a link."""
    with os.scandir(folder) as entries:
        for entry in entries:
            is_folder = entry.is_dir(follow_symlinks=False)
            yield prefix + entry.name, is_folder
            if is_folder:
                yield from _entries(entry.path, f"{prefix}{entry.name}/")


def _files_in_marker(folder: Path) -> set[str]:
    """Return the files that the last build wrote, as the folder's marker lists them.

    With no marker there are none. Raises UserError if the marker is empty or malformed.
    """
    marker = folder / MARKER
    try:
        return set(_NAMES.validate_json(marker.read_bytes())) if marker.exists() else set()
    except ValueError:
        raise UserError(f"{marker} is damaged. Move {folder} away, and build again.") from None


def _carry_over_foreign_files(folder: Path, draft: Path, ours: set[str], written: set[str]) -> None:
    """Copy into `draft` whatever in `folder` the last build did not write.

    `ours` are the last build's files, and `written` this build's. Raises UserError if a foreign file has the
    name of one in `written`.
    """
    # Empty folders are copied too, since a git repository is broken without them.
    parents = {posixpath.dirname(name) for name in ours}
    our_folders = {path.as_posix() for parent in parents for path in (Path(parent), *Path(parent).parents)}
    for name, is_folder in _entries(folder):
        if is_folder and name not in our_folders:
            (draft / name).mkdir((folder / name).stat().st_mode | 0o700, parents=True, exist_ok=True)
    for name in _files(folder) - ours:
        if name in written:
            raise UserError(f"{folder / name} was not written by auditfolio and is in the way. Move it.")
        (draft / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(folder / name, draft / name, follow_symlinks=False)
