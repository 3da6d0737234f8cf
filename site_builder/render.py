"""From artifacts to plot files, Markdown pages and the site."""

import html
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import yaml

from auditfolio.artifacts import Artifact, Manifest, read_record
from auditfolio.errors import UserError
from auditfolio.gates import hold
from auditfolio.output import RENDERED, check_ours, locked, replacing, write_whole
from auditfolio.site_builder.findings_file import all_findings, write_findings
from auditfolio.site_builder.methods import TEMPLATES
from auditfolio.site_builder.pages import Nav, Pages
from auditfolio.site_builder.plots import Plots, copy_plotly
from auditfolio.site_builder.results import load_results

ADDED_TO = ("extra_css", "extra_javascript", "markdown_extensions")


def render(out: Path) -> list[Artifact]:
    """Returns the artifacts of the analyses that failed, which the site also shows."""
    artifacts = out / "artifacts"
    if not (artifacts / "manifest.json").is_file():
        raise UserError(
            f"There are no artifacts in {artifacts}. Run `auditfolio run` first, with the same --out."
        )
    check_ours(*(out / name for name in RENDERED))
    print("Rendering the site", file=sys.stderr, flush=True)
    with locked(out):
        manifest = read_record(artifacts / "manifest.json", Manifest)
        audits = [(domain, load_results(artifacts, domain)) for domain in manifest.domains]
        with (
            replacing(out / "plots") as plots,
            replacing(out / "pages") as pages,
            replacing(out / "site") as site,
        ):
            findings = all_findings(audits)
            gates = [hold(gate, findings) for gate in manifest.gates]
            nav = Pages(manifest, audits, gates, pages, Plots(plots)).write_all()
            shutil.copytree(
                TEMPLATES / "assets", pages / "assets", copy_function=shutil.copyfile, dirs_exist_ok=True
            )
            copy_plotly(pages / "assets")
            for file in manifest.site.templates:
                if file.name.startswith("assets/"):
                    write_whole(pages / file.name, file.content)
            write_findings(findings, manifest.run, pages)
            for name in (name for domain in manifest.domains for name in domain.artifacts):
                (pages / "artifacts" / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(artifacts / name, pages / "artifacts" / name)
            _run_mkdocs(manifest, nav, pages, site)
    for held in gates:
        if held.status != "passed":
            print(f"Gate {held.status}: {held.gate}. See `auditfolio check`.", file=sys.stderr)
    everything = (
        artifact
        for _, analyses in audits
        for results in analyses.values()
        for artifact in results.artifacts.values()
    )
    return [artifact for artifact in everything if artifact.status == "failed"]


def _run_mkdocs(manifest: Manifest, nav: Nav, pages: Path, site: Path) -> None:
    config = yaml.safe_load((TEMPLATES / "mkdocs.yml").read_text(encoding="utf-8"))
    # The theme prints the site's name as raw HTML.
    config |= {"site_name": html.escape(manifest.title), "nav": nav}
    config = _merged(config, manifest.site.mkdocs)
    (pages / ".mkdocs.yml").write_text(yaml.safe_dump(config, sort_keys=False), encoding="utf-8")
    config |= {"docs_dir": str(pages.resolve()), "site_dir": str(site.resolve())}
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "mkdocs.yml")
        path.write_text(yaml.safe_dump(config, sort_keys=False), encoding="utf-8")
        command = [sys.executable, "-m", "mkdocs", "build", "--config-file", str(path)]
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
