"""Speed up MkDocs by hiding the bulk of the pages, which it would parse three times and not change.

The bulk is whatever a template passed through `bulk`: each table's cells and each chart's data. It must be
raw HTML that no Markdown link leads into, and that search skips.
"""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4


@contextmanager
def held_back(bulk: Mapping[Path, list[str]], site: Path) -> Iterator[None]:
    """Replace the first occurrence of each page's listed fragments by a placeholder while the block runs.

    If the block succeeds, they are put back, both in the pages and in the HTML files under `site`. If it
    fails, the placeholders stay.
    """
    # A placeholder is a fragment's index between two copies of a marker that no page holds.
    marker = uuid4().hex.encode()
    held: list[bytes] = []
    for page, fragments in bulk.items():
        content = page.read_bytes()
        for fragment in map(str.encode, fragments):
            content = content.replace(fragment, b"%s%d%s" % (marker, len(held), marker), 1)
            held.append(fragment)
        _overwrite(page, content)
    yield
    for page in [*bulk, *site.rglob("*.html")]:
        parts = page.read_bytes().split(marker)
        if indices := parts[1::2]:
            parts[1::2] = [held[int(index)] for index in indices]
            _overwrite(page, b"".join(parts))


def _overwrite(page: Path, content: bytes) -> None:
    # Some file systems wait for the disk when a file is written over.
    page.unlink()
    page.write_bytes(content)
