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
from auditfolio.site_builder.output import mkdocs_process
from auditfolio.site_builder.pages.drafting import Nav
from auditfolio.site_builder.pages.methods import TEMPLATES

# With more classes the navigation is pruned, since a full copy on every page would dominate the site's size.
MAX_CLASSES_UNPRUNED = 8
JOINED_LISTS = ("extra_css", "extra_javascript", "markdown_extensions", "polyfills")


class MkDocs:
    """A handle on a waiting MkDocs process, which can build one site."""

    def __init__(self, process: "subprocess.Popen[str]", config: Path) -> None:
        self._process = process
        self._config = config

    @contextmanager
    def building(self, manifest: Manifest, nav: Nav, pages: Path, site: Path) -> Iterator[None]:
        """Build `site` from `pages` in the background while the block runs, and then wait for the build.

        The study's MkDocs settings override ours, but a confidential site's name always says that it is. The
        configuration is saved as .mkdocs.yml in `pages`. The process is always dead on exit. Raises UserError
        if MkDocs fails.
        """
        config = yaml.safe_load((TEMPLATES / "mkdocs.yml").read_text(encoding="utf-8"))
        # The theme prints the site's name as raw HTML.
        config |= {"site_name": html.escape(manifest.title), "nav": nav}
        if any(len(domain.outcome.classes) > MAX_CLASSES_UNPRUNED for domain in manifest.domains):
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
    """Start a process that imports MkDocs and waits to build. It is killed when the block ends."""
    with tempfile.TemporaryDirectory() as scratch:
        config = Path(scratch, "mkdocs.yml")
        # By path, since the process needs nothing else of auditfolio. -P keeps this folder off `sys.path`.
        command = [sys.executable, "-P", mkdocs_process.__file__, "build", "--config-file", str(config)]
        with subprocess.Popen(
            command, stdin=PIPE, stdout=PIPE, stderr=STDOUT, text=True, cwd=scratch
        ) as process:
            try:
                yield MkDocs(process, config)
            finally:
                process.kill()


def _merged(defaults: Any, overrides: Any) -> Any:
    """Merge two configurations recursively, without changing either.

    Overrides win, but a list named in JOINED_LISTS is appended to the default one. Unless both arguments are
    dicts, the result is `overrides`.
    """
    if not (isinstance(defaults, dict) and isinstance(overrides, dict)):
        return overrides
    # Without our own styles, scripts and extensions the pages would break, so theirs are added to them.
    added = {
        name: defaults[name] + overrides[name]
        for name in JOINED_LISTS
        if name in defaults and isinstance(overrides.get(name), list)
    }
    return defaults | {name: _merged(defaults.get(name), value) for name, value in overrides.items()} | added
