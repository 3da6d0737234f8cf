"""Speed up MkDocs by hiding the bulk of the pages, which it would parse three times and not change.

The bulk is the inside of each table and each chart's data. Neither holds an anchor, and search skips both.
"""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

# Markdown leaves alone the raw HTML that starts a line. macros.j2 writes these.
_EXHIBIT = re.compile(rb'\n<(?:div class="exhibit" data-search-exclude|figure class="chart").*')
_OPENING = rb'(<table class="figures">|<script type="application/json">)'
_BULK = re.compile(_OPENING + rb"((?:[^<]++|<(?!/table>|/script>))*+)")
_STAND_IN = re.compile(_OPENING + rb"held back (\d+)")


@contextmanager
def held_back(pages: list[Path], site: Path) -> Iterator[None]:
    """Replace the bulk of the `pages` files by placeholders while the block runs.

    If the block succeeds, the bulk is put back, both in `pages` and in the HTML files under `site`.
    """
    held: list[bytes] = []

    def hold(bulk: re.Match[bytes]) -> bytes:
        held.append(bulk[2])
        return b"%sheld back %d" % (bulk[1], len(held) - 1)

    for page in pages:
        _rewrite(page, _EXHIBIT, lambda line: _BULK.sub(hold, line[0]))
    yield
    for page in [*pages, *site.rglob("*.html")]:
        _rewrite(page, _STAND_IN, lambda found: found[1] + held[int(found[2])])


def _rewrite(page: Path, pattern: re.Pattern[bytes], change: Callable[[re.Match[bytes]], bytes]) -> None:
    """Replace each match of the pattern in the file. A file without matches is not written."""
    content, changes = pattern.subn(change, page.read_bytes())
    if changes:
        # Some file systems wait for the disk when a file is written over.
        page.unlink()
        page.write_bytes(content)
