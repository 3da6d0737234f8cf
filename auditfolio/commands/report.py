"""`auditfolio report`: the report of a finished build, as one HTML or PDF file."""

import os
from pathlib import Path

from auditfolio.commands.private_file import check_private, private_file
from auditfolio.errors import UserError
from auditfolio.experiments.engine.cache.freshness import confirm_unchanged
from auditfolio.experiments.engine.cache.store import is_unfinished
from auditfolio.experiments.engine.site_text import site_text
from auditfolio.output import write_atomically
from auditfolio.results.artifacts import Manifest, read_manifest
from auditfolio.results.audit_id import audit_id
from auditfolio.site_builder.output.printing import find_browser, print_pdf
from auditfolio.site_builder.output.render import draft_site
from auditfolio.site_builder.output.report_file import is_unmodified_report, report_html, with_checksum
from auditfolio.study import Study


def report(study: Study | None, out: Path, data: Path | None, to: Path) -> list[str]:
    """Write the report of the artifacts under `out` to the file `to`. Return lines for the user.

    Raises UserError, and writes nothing, if the suffix is neither .html nor .pdf, or a PDF cannot be printed.
    It does the same if the build is missing or unfinished, or differs from the `study`, if there is one,
    or if `to` exists and is not an unmodified report. A confidential report is written as a private file.
    """
    suffix = to.suffix.lower()
    if suffix not in (".html", ".htm", ".pdf"):
        raise UserError(f"--to {to}: name a file that ends in .pdf or .html.")
    _check_replaceable(to)
    browser = find_browser() if suffix == ".pdf" else None
    artifacts = out / "artifacts"
    if not (artifacts / "manifest.json").is_file():
        raise UserError(f"There are no artifacts in {artifacts}. Run `auditfolio build` first.")
    if is_unfinished(out):
        raise UserError(f"The last build in {out} did not finish. Run `auditfolio build` first.")
    manifest = read_manifest(artifacts / "manifest.json")
    if manifest.is_confidential:
        check_private(to, out, study)
    if study:
        _confirm_same_study(study, manifest, out)
        unconfirmed = confirm_unchanged(study, manifest, out, data)
    else:
        unconfirmed = ["There is no audit.yml here, so the build was not compared with its study."]
    draft = draft_site(artifacts)
    content = report_html(draft)
    identifier = audit_id(draft.manifest)
    document = with_checksum(print_pdf(content, identifier, browser) if browser else content.encode())
    # Printing can take minutes, in which the file may have been signed.
    _check_replaceable(to)
    written = f"Wrote {to}, with the audit id {identifier}."
    if manifest.is_confidential:
        to.parent.mkdir(parents=True, exist_ok=True)
        with private_file(to, may_replace=True) as file:
            file.write(document)
        written += " It is confidential, so it is listed in .gitignore."
    else:
        write_atomically(to, document)
    unmet = [f"Gate {result.status}: {result.gate}." for result in draft.gates if result.status != "passed"]
    return [*unconfirmed, *unmet, written]


def _check_replaceable(to: Path) -> None:
    """Raise UserError if `to` exists, unless it is a report that is still as this command wrote it."""
    if os.path.lexists(to) and not (to.is_file() and is_unmodified_report(to.read_bytes())):
        raise UserError(
            f"--to: {to} exists, and is not a report as auditfolio wrote it. It may have been signed or "
            "edited. Move it, or choose another name."
        )


def _confirm_same_study(study: Study, manifest: Manifest, out: Path) -> None:
    """Raise UserError if the build lacks a domain, or the study's parts outside its domains have changed."""
    built_text = manifest.site.model_copy(update={"repository": None})
    comparisons = {
        "domains": list(study.domains) == [card.name for card in manifest.domains],
        "title": study.title == manifest.title,
        "gates": study.gates == manifest.gates,
        "accepted findings": study.accepted == manifest.provenance().accepted,
        "text": site_text(study).model_copy(update={"repository": None}) == built_text,
    }
    for what, is_same in comparisons.items():
        if not is_same:
            raise UserError(
                f"The build in {out} and the study differ in their {what}. Run `auditfolio build` first, or "
                "name the study that was built."
            )
