"""Keep the bulk of the pages from MkDocs, which would parse it three times and change nothing.

That is the inside of each table and of each chart's data. Neither holds an anchor, and search skips both.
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
    """Inside, `pages` lack their bulk. After, they are whole again, and so is the `site` built from them."""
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
    content, changes = pattern.subn(change, page.read_bytes())
    if changes:
        # Some file systems wait for the disk when a file is written over.
        page.unlink()
        page.write_bytes(content)
