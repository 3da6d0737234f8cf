"""Configure MkDocs, and run it in a process of its own."""

import html
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import yaml

from auditfolio.artifacts import Manifest
from auditfolio.errors import UserError
from auditfolio.site_builder.methods import TEMPLATES
from auditfolio.site_builder.pages import Nav

# With more, a navigation that lists every page on every page would outweigh the site.
FEW_CLASSES = 8
ADDED_TO = ("extra_css", "extra_javascript", "markdown_extensions", "polyfills")
# Most of what a build makes lives to its end, and Python's collector would read it all again and again.
OBJECTS_A_COLLECTION = 200_000
MKDOCS = f"import gc; gc.set_threshold({OBJECTS_A_COLLECTION}); from mkdocs.__main__ import cli; cli()"


def run_mkdocs(manifest: Manifest, nav: Nav, pages: Path, site: Path) -> None:
    config = yaml.safe_load((TEMPLATES / "mkdocs.yml").read_text(encoding="utf-8"))
    # The theme prints the site's name as raw HTML.
    config |= {"site_name": html.escape(manifest.title), "nav": nav}
    if any(len(domain.outcome.classes) > FEW_CLASSES for domain in manifest.domains):
        config["theme"]["features"].append("navigation.prune")
    config = _merged(config, manifest.site.mkdocs)
    (pages / ".mkdocs.yml").write_text(yaml.safe_dump(config, sort_keys=False), encoding="utf-8")
    config |= {"docs_dir": str(pages.resolve()), "site_dir": str(site.resolve())}
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "mkdocs.yml")
        path.write_text(yaml.safe_dump(config, sort_keys=False), encoding="utf-8")
        command = [sys.executable, "-c", MKDOCS, "build", "--config-file", str(path)]
        built = subprocess.run(command, capture_output=True, text=True, cwd=scratch, check=False)
    if built.returncode:
        lines = [line for line in (built.stderr + built.stdout).splitlines() if line.strip()]
        problems = [line for line in lines if line.startswith(("WARNING", "ERROR"))] or lines[-3:]
        raise UserError("MkDocs could not build the site. Correct what it names:\n" + "\n".join(problems))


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
