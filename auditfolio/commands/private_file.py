"""Write a file about real people atomically, where no build publishes it and git does not take it."""

import os
import re
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain, takewhile
from pathlib import Path
from typing import IO

from auditfolio.errors import UserError
from auditfolio.output import MARKER, RENDERED
from auditfolio.study import Study


def check_private(path: Path, out: Path, study: Study | None) -> None:
    """Raise UserError if git tracks `path`, or if it is in a folder that a build publishes or replaces.

    Those are the folders of `out`, those of any other build, and those that the study copies to its site.
    """
    copied = []
    if study:
        names = [*chain(*study.site.pages.values()), *filter(None, [study.site.templates])]
        copied = [study.folder / name for name in names]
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
    if _is_tracked(path):
        raise UserError(
            f"--to: git tracks {path}, and would commit what it says about real people. Choose another name."
        )


def check_new(path: Path) -> None:
    """Raise UserError unless `path` is a new file in an existing folder."""
    if os.path.lexists(path):
        raise _exists_error(path)
    if not path.parent.is_dir():
        raise UserError(f"--to: there is no folder {path.parent}. Make it, or choose another.")


@contextmanager
def private_file(path: Path, may_replace: bool = False) -> Iterator[IO[bytes]]:
    """Yield a binary file that only its owner can read. It appears at `path` once the block has succeeded.

    It is then listed in its folder's .gitignore. If the block fails, nothing is left. Raises UserError if the
    folder is not writable or, unless `may_replace`, if `path` exists when the block ends.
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
        _ignore_in_git(path)
        if may_replace:
            Path(draft).replace(path)
        else:
            _give_name(Path(draft), path)
    finally:
        Path(draft).unlink(missing_ok=True)


def _is_tracked(path: Path) -> bool:
    """Whether the file is in a git index, in which case no .gitignore applies to it."""
    command = ["git", "--literal-pathspecs", "ls-files", "--error-unmatch", "--", path.name]
    try:
        return subprocess.run(command, cwd=path.parent, capture_output=True, check=False).returncode == 0
    except OSError:
        # Git is not installed, or the folder does not exist yet.
        return False


def _ignore_in_git(path: Path) -> None:
    """List the file in its folder's .gitignore, or raise UserError.

    This is done outside a repository too, since the folder may become one.
    """
    gitignore = path.with_name(".gitignore")
    pattern = b"/" + os.fsencode(re.sub(r"[\\*?[]", r"\\\g<0>", path.name).replace("\n", "?"))
    if gitignore.is_symlink():
        raise UserError(f"--to: {gitignore} is a link, which git does not read. Choose another folder.")
    try:
        content = gitignore.read_bytes() if gitignore.exists() else b""
        # A later line that starts with "!" could include the file again.
        if pattern in takewhile(lambda line: not line.startswith(b"!"), reversed(content.splitlines())):
            return
        separator = b"\n" if content and not content.endswith(b"\n") else b""
        with gitignore.open("ab") as file:
            file.write(separator + pattern + b"\n")
    except OSError as error:
        raise UserError(
            f"--to: cannot list {path.name} in {gitignore} ({error.strerror}). Choose another folder."
        ) from None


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
