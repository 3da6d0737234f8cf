"""Turn the artifacts into plot files, Markdown pages and the site."""

import gc
import re
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date
from pathlib import Path

from auditfolio.errors import UserError, quote_traceback
from auditfolio.findings import FlatFinding
from auditfolio.gates import GateResult, evaluate, in_force, without_lapsed
from auditfolio.gates.reporting import Published, redacted, with_failed_pages
from auditfolio.output import RENDERED, check_output_folders, locked, replacing, write_atomically
from auditfolio.results.artifacts import Artifact, Manifest, read_manifest
from auditfolio.site_builder.output.findings_file import FINDINGS_FILES, all_findings, write_findings
from auditfolio.site_builder.output.held_back import held_back
from auditfolio.site_builder.output.mkdocs_process import GC_THRESHOLD
from auditfolio.site_builder.output.mkdocs_run import MkDocs, mkdocs_waiting
from auditfolio.site_builder.output.plots import copy_plotly, write_plots
from auditfolio.site_builder.pages import confidential
from auditfolio.site_builder.pages.drafting import Nav, Pages
from auditfolio.site_builder.pages.methods import TEMPLATES
from auditfolio.site_builder.results import Audit, load_results
from auditfolio.site_builder.text.model_names import with_distinct_labels
from auditfolio.site_builder.view import ViewError


@dataclass(frozen=True)
class Draft:
    """The whole content of a site, in memory, before any of it is written."""

    manifest: Manifest
    findings: list[FlatFinding]
    gates: list[GateResult]
    # The Markdown pages and what lies beside them, and the plot files, by their paths.
    files: dict[str, bytes]
    plots: dict[Path, str]
    # For each page's path, the HTML fragments that MkDocs need not see.
    bulk: dict[str, list[str]]
    nav: Nav
    # The artifacts whose analysis or whose view failed.
    failed: list[Artifact]
    # The home page in brief, as HTML that stands alone.
    summary: str


def render(out: Path) -> Draft:
    """Write the plots, pages and site from the artifacts under `out`, and return their Draft.

    Earlier output is replaced only if the build succeeds. Gates that do not pass are reported on stderr.
    Raises UserError if there are no artifacts, a folder is someone else's, another build holds the lock, or
    MkDocs fails. The folders of a confidential audit get a marker file and a .gitignore.
    """
    artifacts = out / "artifacts"
    if not (artifacts / "manifest.json").is_file():
        raise UserError(
            f"There are no artifacts in {artifacts}. Run `auditfolio run` first, with the same --out."
        )
    check_output_folders(*(out / name for name in RENDERED))
    print("Rendering the site", file=sys.stderr, flush=True)
    with locked(out), _raised_gc_threshold(), mkdocs_waiting() as mkdocs:
        draft = draft_site(artifacts)
        with (
            replacing(out / "plots") as plots,
            replacing(out / "pages") as pages,
            replacing(out / "site") as site,
        ):
            _write_pages(draft, artifacts, pages)
            _build(draft, mkdocs, plots, pages, site)
            if draft.manifest.is_confidential:
                confidential.mark_folders(plots, pages, site)
    for result in draft.gates:
        if result.status != "passed":
            print(f"Gate {result.status}: {result.gate}. See `auditfolio check`.", file=sys.stderr)
    return draft


@contextmanager
def _raised_gc_threshold() -> Iterator[None]:
    """Raise the garbage collector's threshold while the block runs."""
    before = gc.get_threshold()
    gc.set_threshold(GC_THRESHOLD)
    try:
        yield
    finally:
        gc.set_threshold(*before)


def draft_site(artifacts: Path) -> Draft:
    """Render the site in memory. If a view raises, start again with that analysis shown as failed.

    The traceback is printed to stderr. The ViewError is raised instead if that analysis has no findings.
    """
    manifest = read_manifest(artifacts / "manifest.json")
    manifest = manifest.model_copy(update={"domains": with_distinct_labels(manifest.domains)})
    audits = [(domain, load_results(artifacts, domain)) for domain in manifest.domains]
    while True:
        try:
            return _draft(manifest, audits)
        except ViewError as error:
            # Without findings no view is called, so the fault is in what all pages share.
            if not error.results.has_findings:
                raise
            _mark_as_failed(error)


def _draft(manifest: Manifest, audits: list[Audit]) -> Draft:
    """Make one attempt at the draft. Raises ViewError if a view fails."""
    findings = all_findings(audits)
    gates = _gate_results(manifest, findings)
    pages = Pages(manifest, audits, gates, findings)
    nav = pages.write_all()
    every = (results for _, analyses in audits for results in analyses.values())
    failed = [item for results in every for item in results.artifacts.values() if item.status == "failed"]
    return Draft(manifest, findings, gates, pages.files, pages.plots, pages.bulk, nav, failed, pages.summary)


def _gate_results(manifest: Manifest, findings: list[FlatFinding]) -> list[GateResult]:
    """Return the gate results that the run stored, updated for failed pages and expired acceptances.

    Formats 1 and 2 stored none, so their gates are evaluated on the published figures.
    """
    results = manifest.gate_results or [evaluate(gate, findings, manifest.due) for gate in manifest.gates]
    counting = in_force(manifest.provenance().accepted, date.today())
    results = [without_lapsed(result, counting) for result in results]
    published = Published(findings)
    return [redacted(with_failed_pages(result, findings, manifest.due), published) for result in results]


def _mark_as_failed(error: ViewError) -> None:
    """Print the view's traceback, and replace its analysis's results in the audit by failed ones.

    The published reason names only the error's type. The cached answers of the domain's views are cleared.
    """
    results = error.results
    cause = error.__cause__ or error
    where = f"{results.words.domain.name} / {results.analysis}"
    print(f"{where}: its page could not be made.\n{quote_traceback(cause)}", file=sys.stderr)
    # The error's message can quote the table, so only its type is published.
    reason = f"Its page could not be made ({type(cause).__name__}). Its figures are in findings.json."
    results.audit[results.analysis] = results.failed(reason)
    # The other views' cached answers can depend on this one.
    for other in (each for first in results.audit.values() for each in first.by_output.values()):
        other.memory.clear()


def _write_pages(draft: Draft, artifacts: Path, pages: Path) -> None:
    """Write the draft's files, the assets and a copy of the listed artifacts into `pages`.

    The assets include Plotly, and the study's own replace ours of the same name. The manifest is not copied.
    """
    manifest = draft.manifest
    for name, content in draft.files.items():
        write_atomically(pages / name, content)
    shutil.copytree(TEMPLATES / "assets", pages / "assets", copy_function=shutil.copyfile, dirs_exist_ok=True)
    copy_plotly(pages / "assets")
    for file in manifest.site.templates:
        if file.name.startswith("assets/"):
            write_atomically(pages / file.name, file.content)
    for name in (name for domain in manifest.domains for name in domain.artifacts):
        (pages / "artifacts" / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(artifacts / name, pages / "artifacts" / name)


def _build(draft: Draft, mkdocs: MkDocs, plots: Path, pages: Path, site: Path) -> None:
    """Write the plots, add the files of findings to `pages`, and build the site from those.

    For speed, MkDocs sees neither the findings nor the bulk of our pages, which are filled in afterwards. A
    study with its own plugins, hooks or Markdown extensions gets them in full from the start.
    """
    manifest = draft.manifest
    # The study's own additions to MkDocs may read anything, so they are given everything.
    if manifest.site.mkdocs.keys() & {"plugins", "hooks", "markdown_extensions"}:
        write_findings(draft.findings, draft.gates, manifest, pages)
        with mkdocs.building(manifest, draft.nav, pages, site):
            write_plots(draft.plots, plots)
        return
    # To check links, MkDocs needs only their names. They are filled while it runs.
    for name in FINDINGS_FILES:
        (pages / name).touch()
    # On other pages, an author may have put a table where Markdown does not leave it alone.
    ours = [name for name in draft.bulk if re.fullmatch(r"(results/.+/.+|report)\.md", name)]
    bulk = {pages / name: draft.bulk[name] for name in ours}
    with held_back(bulk, site), mkdocs.building(manifest, draft.nav, pages, site):
        write_plots(draft.plots, plots)
        write_findings(draft.findings, draft.gates, manifest, pages)
    for name in FINDINGS_FILES:
        # The study can keep them off the site, with `exclude_docs`.
        if (site / name).exists():
            shutil.copyfile(pages / name, site / name)
