"""Write a file about real people atomically, never where a build publishes, and never over another file."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from auditfolio.errors import UserError
from auditfolio.output import MARKER, RENDERED


def check_private(path: Path, out: Path, copied: list[Path]) -> None:
    """Raise UserError unless `path` is a new file in an existing folder that no build publishes or replaces.

    That rules out the folders of `out`, those of any other build, and those that are `copied` to the site.
    """
    folders = [*copied, *(out / name for name in (*RENDERED, "artifacts", "cache", "private"))]
    # What a link inside the site points to is published with it.
    folders += [link for link in (out / "site").rglob("*") if link.is_symlink()]
    forbidden = {os.path.realpath(folder) for folder in folders}
    # As written and as resolved, since a link may lead into a site or out of one.
    for absolute in map(Path, (os.path.abspath(path), os.path.realpath(path))):  # noqa: PTH100
        for ancestor in (absolute, *absolute.parents):
            if os.path.realpath(ancestor) in forbidden or os.path.lexists(ancestor / MARKER):
                raise UserError(
                    f"--to: {path} is in {ancestor}, which a build publishes or replaces. The file is about "
                    "real people, so choose a private folder."
                )
    if os.path.lexists(path):
        raise _exists_error(path)
    if not path.parent.is_dir():
        raise UserError(f"--to: there is no folder {path.parent}. Make it, or choose another.")


@contextmanager
def private_file(path: Path) -> Iterator[IO[bytes]]:
    """Yield a binary file that only its owner can read. It appears at `path` once the block has succeeded.

    If the block fails, nothing is left. Raises UserError if the folder is not writable, or if `path` exists
    when the block ends.
    """
    try:
        handle, draft = tempfile.mkstemp(".part", f"{MARKER}-", path.parent.resolve())
    except OSError as error:
        raise UserError(
            f"--to: cannot write in {path.parent} ({error.strerror}). Choose another folder."
        ) from None
    try:
        with os.fdopen(handle, "wb") as file:
            yield file
            file.flush()
            os.fsync(handle)
        _give_name(Path(draft), path)
    finally:
        Path(draft).unlink(missing_ok=True)


def _give_name(draft: Path, path: Path) -> None:
    """Give the finished draft the name `path`. Raises UserError if that exists.

    It makes a hard link where it can, so the caller must still remove `draft`.
    """
    try:
        # Unlike a rename, this fails if the name was taken meanwhile.
        os.link(draft, path)
    except OSError:
        if os.path.lexists(path):
            raise _exists_error(path) from None
        # Some file systems have no links.
        draft.rename(path)


def _exists_error(path: Path) -> UserError:
    return UserError(f"--to: {path} exists, and is never overwritten. Move it, or choose another name.")
