"""The sections `site` and `report`."""

from pathlib import Path
from typing import Any

from pydantic import Field, field_validator

from auditfolio.schema import Section, Text, Texts
from auditfolio.study.checks import WEB_ADDRESS


class Site(Section):
    """Your own pages, templates and MkDocs settings.

    [Publishing](publishing.md#your-own-pages) has examples.
    """

    introduction: Text | None = None
    """A Markdown file whose text ends the home page."""

    pages: dict[Text, Texts] = {}
    """Sections to add to the site. Map each section's title to its files or folders. A plain list makes a
    section of each file.
    """

    references: Texts = []
    """Entries for the References page, in Markdown."""

    repository: str | None = Field(None, pattern=WEB_ADDRESS)
    """The web address of the study's repository, which the home page links to. The environment variable
    `AUDITFOLIO_REPOSITORY` can also give it.
    """

    templates: Text | None = None
    """A folder of Jinja templates that [override the built-in ones](publishing.md#template-overrides)."""

    mkdocs: dict[str, Any] = {}
    """Settings to merge into the site's MkDocs configuration."""

    @field_validator("pages", mode="before")
    @classmethod
    def _allow_list(cls, given: Any) -> Any:
        """Accept a list of files, and title each page by its file's capitalised stem.

        Raises ValueError if two get the same title. Anything but a list passes through.
        """
        if not isinstance(given, list):
            return given
        pages = {Path(str(name)).stem.capitalize(): name for name in given}
        if len(pages) < len(given):
            raise ValueError("two pages have one name. Give each a title, as in Policy: policy.md")
        return pages

    @field_validator("mkdocs")
    @classmethod
    def _restore_types(cls, given: Any) -> Any:
        """Convert strings to booleans and integers, recursively, since a study's values are read as text.

        Only true, false and runs of digits are converted. Negative numbers, decimals and keys stay strings.
        """
        if isinstance(given, dict):
            return {key: cls._restore_types(value) for key, value in given.items()}
        if isinstance(given, list):
            return [cls._restore_types(value) for value in given]
        if isinstance(given, str) and given.isdecimal():
            return int(given)
        if isinstance(given, str):
            return {"true": True, "false": False}.get(given.lower(), given)
        return given


class ReportSettings(Section):
    """The parts of the validation report that a study can replace."""

    mapping: Text | None = None
    """A YAML file that [maps a regulation's items to the evidence](report.md#the-mapping). The default is a
    mapping of Annex IV of the EU AI Act.
    """

    pages: Texts | None = None
    """The titles under `site.pages` whose pages the report includes. By default, it includes all of them."""

    signatures: Texts | None = None
    """The roles that sign the report. The default is "Prepared by", "Reviewed by" and "Approved by"."""
