"""Check that a finished build still matches the current study, tables, models and code."""

from pathlib import Path

from auditfolio.errors import UserError
from auditfolio.experiments.engine.cache.fingerprints import OUR_CODE, source_digests
from auditfolio.experiments.engine.cache.store import data_folders
from auditfolio.experiments.engine.history import read_history
from auditfolio.results.artifacts import DomainCard, Manifest
from auditfolio.results.migrations import format_1_key
from auditfolio.results.provenance import Provenance
from auditfolio.study import Study


def confirm_unchanged(study: Study, manifest: Manifest, out: Path, data: Path | None) -> list[str]:
    """Raise UserError if the history, or an input of a built domain, changed after the build or is missing.

    Only domains in both the study and the manifest are compared. Returns a warning for each that was built in
    format 1, whose models cannot be checked. Without `data`, tables are sought in the folder that each domain
    was last run with. Nothing is downloaded for the comparison of files. A domain whose digests do not cover
    every input is loaded again, which runs the user's code and models.
    """
    if read_history(study, out) != manifest.history:
        raise UserError("The study's history changed after the site was built. Run `auditfolio build` first.")
    unconfirmed = []
    folders = data_folders(out)
    for card in (card for card in manifest.domains if card.name in study.domains):
        compare = _format_1_changes if card.stored_as == 1 else _changes
        if changed := compare(study, card, data or folders.get(card.name)):
            raise _stale_error(card.name, changed[0])
        if card.stored_as == 1:
            unconfirmed.append(
                f"{card.name}: an earlier release built it, by its own rules, and kept no digest of its "
                "models."
            )
    return unconfirmed


def confirm_site_unchanged(study: Study, built: Provenance | None, out: Path, data: Path | None) -> list[str]:
    """Raise UserError if a site lacks one of the study's domains, or if its settings or files have changed.

    It serves a site without its artifacts, and ignores changes to auditfolio's own code. Returns a warning
    for each input that is absent or cannot be compared, or a single one if `built` is None. Without `data`,
    tables are sought in the folder that each domain was last run with.
    """
    if built is None:
        return [f"There are no artifacts in {out}, so nothing shows that the site is of this study."]
    unconfirmed = []
    folders = data_folders(out)
    for name in study.domains:
        if name not in built.domains:
            raise UserError(f"{name}: the site has no results for it. Run `auditfolio build` first.")
        domain = built.domains[name]
        if domain.settings != study.digest(name):
            raise _stale_error(name, "its settings")
        now = source_digests(study, name, data or folders.get(name), domain.code, download=False)
        for what, digest in domain.sources.items():
            if what not in now:
                unconfirmed.append(f"{name}: {what} is not here, so it was not compared.")
            elif now[what] != digest and what != OUR_CODE:
                raise _stale_error(name, what)
        if study.domains[name].runs_users_code or study.domains[name].image:
            unconfirmed.append(f"{name}: images, and files that its own code reads, were not compared.")
    return unconfirmed


def _stale_error(domain: str, what: str) -> UserError:
    return UserError(f"{domain}: {what} changed after the site was built. Run `auditfolio build` first.")


def _changes(study: Study, card: DomainCard, data: Path | None) -> list[str]:
    """Return a description of each input that changed. Raises UserError if one is missing.

    Changed settings, or a build that recorded no digests, are reported alone. If the files match but do not
    cover every input, the domain is loaded again and its supplied models are called, to compare their
    outputs.
    """
    if card.key != study.digest(card.name):
        return ["its settings"]
    if not card.sources:
        return ["a file, while it was being read,"]
    now = source_digests(study, card.name, data, card.code, download=False)
    changed = [what for what, digest in card.sources.items() if now.get(what, digest) != digest]
    missing = [what for what in card.sources if what not in now]
    if missing:
        raise UserError(
            f"{card.name}: {missing[0]} is not here, so nothing shows that the site is current. Run `check` "
            "where the site was built, or name the tables' folder with --data."
        )
    if not (changed or card.stamp_suffices):
        # The user's code can read anything, so only its outputs can show that it is unchanged.
        from auditfolio.experiments.engine.audit import open_audit

        if open_audit(study, card.name, data).card.answers != card.answers:
            changed.append(
                "an image, or what a model or its own code makes of the table,"
                if card.medium == "image"
                else "what its own code makes of the table"
            )
    return changed


def _format_1_changes(study: Study, card: DomainCard, data: Path | None) -> list[str]:
    """Return the changes since a build in format 1, which kept digests of only settings and tables.

    Changed settings are reported alone, and a missing table is ignored.
    """
    if card.key != format_1_key(study.seed, study.domains[card.name]):
        return ["its settings"]
    now = source_digests(study, card.name, data, [], download=False)
    return [
        what
        for what, digest in now.items()
        if what.startswith("the table") and digest not in card.tables.values()
    ]
