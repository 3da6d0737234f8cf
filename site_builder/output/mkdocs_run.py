"""Configure MkDocs, and run it in a process of its own."""

import html
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from subprocess import PIPE, STDOUT
from typing import Any

import yaml

from auditfolio.errors import UserError
from auditfolio.results.artifacts import Manifest
from auditfolio.site_builder.pages.drafting import Nav
from auditfolio.site_builder.pages.methods import TEMPLATES

# With more, a navigation that lists every page on every page would outweigh the site.
FEW_CLASSES = 8
ADDED_TO = ("extra_css", "extra_javascript", "markdown_extensions", "polyfills")
# Most of what a build makes lives to its end, and Python's collector would read it all again and again.
OBJECTS_A_COLLECTION = 200_000
# It loads its code while the pages are being written, and builds when it is told to.
MKDOCS = f"""
import atexit, gc, sys
atexit.register(gc.freeze)
gc.set_threshold({OBJECTS_A_COLLECTION})
from mkdocs.__main__ import cli
import mkdocs.commands.build, mkdocs.config.defaults, pymdownx.superfences
sys.stdin.readline() and cli()
"""


class MkDocs:
    def __init__(self, process: "subprocess.Popen[str]", config: Path) -> None:
        self._process, self._config = process, config

    @contextmanager
    def building(self, manifest: Manifest, nav: Nav, pages: Path, site: Path) -> Iterator[None]:
        """It builds while the block runs. After the block it writes nothing more, whatever has happened."""
        config = yaml.safe_load((TEMPLATES / "mkdocs.yml").read_text(encoding="utf-8"))
        # The theme prints the site's name as raw HTML.
        config |= {"site_name": html.escape(manifest.title), "nav": nav}
        if any(len(domain.outcome.classes) > FEW_CLASSES for domain in manifest.domains):
            config["theme"]["features"].append("navigation.prune")
        config = _merged(config, manifest.site.mkdocs)
        if manifest.is_confidential:
            config["site_name"] = f"Confidential: {config['site_name']}"
        (pages / ".mkdocs.yml").write_text(yaml.safe_dump(config, sort_keys=False), encoding="utf-8")
        config |= {"docs_dir": str(pages.resolve()), "site_dir": str(site.resolve())}
        self._config.write_text(yaml.safe_dump(config, sort_keys=False), encoding="utf-8")
        try:
            # If it has died, its status says so below.
            with suppress(OSError):
                print(file=self._process.stdin, flush=True)
            yield
            printed = self._process.communicate()[0]
        finally:
            self._process.kill()
            self._process.wait()
        if self._process.returncode:
            lines = [line for line in printed.splitlines() if line.strip()]
            problems = [line for line in lines if line.startswith(("WARNING", "ERROR"))] or lines[-3:]
            raise UserError("MkDocs could not build the site. Correct what it names:\n" + "\n".join(problems))


@contextmanager
def mkdocs_waiting() -> Iterator[MkDocs]:
    with tempfile.TemporaryDirectory() as scratch:
        config = Path(scratch, "mkdocs.yml")
        command = [sys.executable, "-c", MKDOCS, "build", "--config-file", str(config)]
        with subprocess.Popen(
            command, stdin=PIPE, stdout=PIPE, stderr=STDOUT, text=True, cwd=scratch
        ) as process:
            try:
                yield MkDocs(process, config)
            finally:
                process.kill()


def _merged(ours: Any, theirs: Any) -> Any:
    if not (isinstance(ours, dict) and isinstance(theirs, dict)):
        return theirs
    # Without our own styles, scripts and extensions the pages would break, so theirs are added to them.
    added = {
        name: ours[name] + theirs[name]
        for name in ADDED_TO
        if name in ours and isinstance(theirs.get(name), list)
    }
    return ours | {name: _merged(ours.get(name), value) for name, value in theirs.items()} | added
