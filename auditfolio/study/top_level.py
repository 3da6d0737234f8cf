"""The top level of a study file."""

import hashlib
import json
from pathlib import Path
from typing import Self

from pydantic import Field, PrivateAttr, model_validator

from auditfolio.errors import suggest
from auditfolio.gates import Acceptance, Gate
from auditfolio.schema import Section, Text, Texts
from auditfolio.study.checks import need_distinct
from auditfolio.study.domain import Domain
from auditfolio.study.site import ReportSettings, Site


class Study(Section):
    """A study: the tables and models to audit, the conditions that they must meet, and the site to build."""

    domains: dict[Text, Domain] = Field(min_length=1)
    """The tables to audit, each under a name of your choice. The site has a section for each."""

    title: Text = "Model audit"
    """The name of the site."""

    seed: int = Field(0, ge=0)
    """The seed of every random choice, such as the split and the samples of rows."""

    site: Site = Site()
    """Your own pages, templates and MkDocs settings."""

    report: ReportSettings = ReportSettings()
    """The parts of the [validation report](report.md) that you can replace."""

    gates: list[Gate] = []
    """The [acceptance criteria](gates.md) that `auditfolio check` enforces."""

    accepted: list[Acceptance] = []
    """Known findings that [pass the gates](gates.md#accepted-findings) until a date."""

    history: Texts = []
    """The `findings.json` files of earlier audits, oldest first. They add a page of [trends across
    audits](study-file.md#over-time).
    """

    _folder: Path = PrivateAttr(default_factory=Path.cwd)

    @property
    def folder(self) -> Path:
        """The folder that the study's paths are relative to."""
        return self._folder

    @property
    def is_confidential(self) -> bool:
        """Whether any domain reports exact figures, so that the site must not be published."""
        return any(domain.publish.exact for domain in self.domains.values())

    @property
    def due(self) -> dict[str, dict[str, list[str | None]]]:
        """For each domain and analysis, the models that it is to run on. None stands for the table."""
        return {name: domain.due for name, domain in self.domains.items()}

    def digest(self, domain: str) -> str:
        """Return a hash of the seed and of the domain's non-default settings.

        The order of the domain's own keys does not affect it, but the order within each setting does.
        """
        given = self.domains[domain].model_dump(mode="json", exclude_defaults=True)
        # Installing a package can reorder a domain's keys. The order within each is the author's, and counts.
        settings = json.dumps(sorted(given.items()))
        return hashlib.sha256(f"{self.seed}{settings}".encode()).hexdigest()[:32]

    @model_validator(mode="after")
    def _check(self) -> Self:
        """Raise ValueError if two domains' names have the same slug, or another section has a mistake."""
        need_distinct("domains", list(self.domains))
        for title in self.report.pages or []:
            if title not in self.site.pages:
                raise ValueError(
                    f"report.pages: site.pages has no {title!r}. {suggest(title, self.site.pages)}"
                )
        for key in ("gates", "accepted"):
            for number, selector in enumerate(getattr(self, key), 1):
                if selector.mistake:
                    raise ValueError(f"{key}[{number}]: {selector.mistake}")
        return self
