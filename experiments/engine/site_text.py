"""Read the author's own pages, templates and settings, for the manifest."""

import os
import re
from pathlib import Path

from auditfolio.errors import UserError
from auditfolio.results.artifacts import File, SiteText
from auditfolio.results.mapping import Mapping
from auditfolio.strict_yaml import parse_yaml, validate
from auditfolio.study import WEB_ADDRESS, Study

TEXT = (".md", ".j2")
# A folder gives only these, so that a table kept beside the pages is not published with them.
PAGES = (".md", ".png", ".jpg", ".jpeg", ".svg", ".gif", ".webp")
TEMPLATES = (*PAGES, ".j2", ".css", ".js", ".ico")


def site_text(study: Study) -> SiteText:
    """Read the files that the study's `site` and `report` name. Raises UserError if one is unusable.

    A folder gives only its files of known types, and a folder of pages is not searched recursively. Without
    `site.repository`, the address comes from AUDITFOLIO_REPOSITORY.
    """
    site = study.site
    folder = study.folder
    pages = {
        section: [_file(path, path.name) for name in names for path in _files(folder / name, "*", PAGES)]
        for section, names in site.pages.items()
    }
    overrides = folder / (site.templates or "")
    if site.templates and not overrides.is_dir():
        raise UserError(
            f"site.templates: there is no folder {overrides}. Paths are relative to the study file."
        )
    templates = _files(overrides, "**/*", TEMPLATES) if site.templates else []
    return SiteText(
        introduction=_text(folder / site.introduction) if site.introduction else None,
        pages=pages,
        references=site.references,
        repository=site.repository or _repository_of_run(),
        templates=[_file(path, path.relative_to(overrides).as_posix()) for path in templates],
        mkdocs=site.mkdocs,
        mapping=_mapping(folder / study.report.mapping) if study.report.mapping else None,
        report_pages=study.report.pages,
        signatures=study.report.signatures,
    )


def _mapping(path: Path) -> Mapping:
    """Read the report's mapping. Raises UserError if the file is missing or malformed."""
    if not path.is_file():
        raise UserError(f"report.mapping: there is no file {path}. Paths are relative to the study file.")
    mapping = validate(Mapping, parse_yaml(_text(path), path.name), path.name)
    if mapping.mistake:
        raise UserError(f"{path.name}: {mapping.mistake}")
    return mapping


def _repository_of_run() -> str | None:
    """Return the address in AUDITFOLIO_REPOSITORY, by which a workflow names its repository, or None.

    Raises UserError if it is not a web address.
    """
    address = os.environ.get("AUDITFOLIO_REPOSITORY")
    if address and not re.fullmatch(WEB_ADDRESS, address):
        raise UserError("AUDITFOLIO_REPOSITORY must be a web address, such as https://example.org/audit.")
    return address or None


def _files(path: Path, pattern: str, suffixes: tuple[str, ...]) -> list[Path]:
    """Return a folder's files that match `pattern` and one of `suffixes`, sorted and without hidden ones.

    If `path` is no folder, returns `[path]`, even if it is missing or has another suffix.
    """
    if not path.is_dir():
        return [path]
    return sorted(
        file
        for file in path.glob(pattern)
        if file.suffix.lower() in suffixes and "/." not in f"/{file.relative_to(path).as_posix()}"
    )


def _file(path: Path, name: str) -> File:
    """Read a file for publication as `name`. Raises UserError if it is hidden or missing.

    Markdown and Jinja files must be UTF-8, and lose any byte order mark. Others are read as bytes.
    """
    if name.startswith("."):
        raise UserError(f"site: {name} is a hidden file, which MkDocs leaves out. Rename it.")
    return File(
        name=name,
        content=_text(path).encode()
        if path.suffix.lower() in TEXT or not path.exists()
        else path.read_bytes(),
    )


def _text(path: Path) -> str:
    """Return a UTF-8 file's text, less any byte order mark.

    Raises UserError if it is missing or in another encoding.
    """
    try:
        return path.read_text(encoding="utf-8-sig")
    except FileNotFoundError:
        raise UserError(f"site: there is no file {path}. Paths are relative to the study file.") from None
    except UnicodeDecodeError:
        raise UserError(f"site: {path} is not UTF-8 text. Save it as UTF-8.") from None
