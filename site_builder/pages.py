"""Fill the templates in, and list the pages for the navigation."""

import html
import re
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from jinja2 import Environment
from markupsafe import Markup

from auditfolio.artifacts import DomainCard, File, Manifest, slug
from auditfolio.errors import UserError
from auditfolio.gates import GateResult
from auditfolio.site_builder.methods import METHODS, read_method
from auditfolio.site_builder.plots import add_plot
from auditfolio.site_builder.results import Audit, Results
from auditfolio.site_builder.templating import environment, result_context
from auditfolio.site_builder.text.markup import front_matter, script_json
from auditfolio.site_builder.text.words import Words
from auditfolio.site_builder.view import ViewError, blamed_on, view_of

Nav = list[Any]


class Pages:
    """`write_all` fills `files` and `plots`. They are kept in memory, so that a fault leaves no part."""

    def __init__(self, manifest: Manifest, audits: list[Audit], gates: list[GateResult]) -> None:
        self.manifest, self.audits, self.gates = manifest, audits, gates
        self.files: dict[str, bytes] = {}
        self.plots: dict[Path, str] = {}
        self.page = ""
        self.overrides = {
            file.name: file.content.decode() for file in manifest.site.templates if file.name.endswith(".j2")
        }
        self.environment = self._environment(self.overrides)

    def _environment(self, overrides: dict[str, str]) -> Environment:
        every = [results for _, analyses in self.audits for results in analyses.values()]
        done = dict.fromkeys(results.analysis for results in every if results.has_findings)
        general = [read_method(name, METHODS) for name in ("primer", "ground_rules")]
        made = environment((results.analysis for results in every), overrides)
        made.globals.update(
            manifest=self.manifest,
            audits=self.audits,
            gates=self.gates,
            methods=general
            + [method for name in done if (method := view_of(name).method).summary or method.details],
            data_script=self._data_script,
            save_plot=lambda name, chart: add_plot(self.plots, self.page, name, chart),
        )
        return made

    def write_all(self) -> Nav:
        """A fault in a view or its templates is a ViewError, and one in an override a UserError."""
        nav = [
            self._write("index.md", "Introduction", "index.md.j2"),
            self._write("datasets.md", "Datasets", "datasets.md.j2"),
            self._write("methods.md", "Methods", "methods.md.j2"),
            {
                "Results": [
                    {html.escape(domain.title): self._domain(domain, analyses)}
                    for domain, analyses in self.audits
                ]
            },
            self._write("report.md", "Report", "report.md.j2"),
        ]
        nav += [
            {html.escape(title): self._authored(title, pages)}
            for title, pages in self.manifest.site.pages.items()
            if pages
        ]
        return [*nav, self._write("references.md", "References", "references.md.j2")]

    def _domain(self, domain: DomainCard, analyses: dict[str, Results]) -> Nav:
        folder = f"results/{slug(domain.name)}"
        context = {"domain": domain, "words": Words(domain), "analyses": analyses}
        self._write(f"{folder}/index.md", domain.title, "domain.md.j2", **context)
        nav: Nav = [f"{folder}/index.md"]
        for name, results in analyses.items():
            if results.has_page:
                template = f"results/{name}.md.j2" if results.has_findings else "result.md.j2"
                title = view_of(name).method.title
                nav.append(self._write(f"{folder}/{name}.md", title, template, **result_context(results)))
        if cases := self._cases(folder, domain, context):
            nav.append({"Cases": cases})
        cards = [
            self._write(
                f"{folder}/model-{slug(card.name)}.md", card.label, "model.md.j2", **context, card=card
            )
            for card in domain.models
        ]
        return [*nav, {"Model cards": cards}]

    def _cases(self, folder: str, domain: DomainCard, context: dict[str, Any]) -> Nav:
        """A page for each case, if any analysis has something to say of one."""
        if not self._render("has_cases.j2", context).strip():
            return []
        return [
            self._write(
                f"{folder}/case-{number}.md",
                Words(domain).tab(person),
                "case.md.j2",
                **context,
                person=person,
                number=number,
            )
            for number, person in enumerate(domain.people, 1)
        ]

    def _data_script(self, name: str, data: object) -> Markup:
        """Beside the page, to keep it light. As a script, since a page opened from disk may not fetch."""
        path = Path(self.page).with_suffix(".js")
        self.files[path.as_posix()] = f"window.{name} = {script_json(data)};".encode()
        return Markup(path.name)

    def _write(self, path: str, title: str, template: str, **context: Any) -> dict[str, str]:
        self.page = path
        self.files[path] = (front_matter(title) + self._render(template, context)).encode()
        return {html.escape(title): path}

    def _render(self, template: str, context: dict[str, Any]) -> str:
        try:
            return _filled(self.environment, template, context)
        # An override is code, and can raise anything.
        except Exception as error:
            if not self.overrides:
                raise
            # If the page fails without the overrides too, the fault is not the user's, and this raises it.
            _filled(self._environment({}), template, context)
            cause = error.__cause__ if isinstance(error, ViewError) else error
            where = (
                error.results.analysis if isinstance(error, ViewError) and "results" not in context else None
            )
            name = f"sections/{where}.md.j2" if where else template
            raise UserError(f"site.templates: {name} failed ({cause}). Correct the override.") from None

    def _authored(self, section: str, files: list[File]) -> Nav | str:
        nav = []
        for file in files:
            path = f"{slug(section)}/{file.name}"
            if path.casefold() in map(str.casefold, self.files):
                raise UserError(f"site.pages: two files would both be {path}. Rename one.")
            self.files[path] = file.content
            if file.name.endswith(".md"):
                heading = re.search(r"^# (.+)$", file.content.decode(), re.MULTILINE)
                nav.append((html.escape(heading[1].strip() if heading else Path(file.name).stem), path))
        return nav[0][1] if len(nav) == 1 else [{title: path} for title, path in nav]


def _filled(made: Environment, template: str, context: dict[str, Any]) -> str:
    """An analysis answers for the whole of its own page."""
    with blamed_on(context["results"]) if "results" in context else nullcontext():
        return made.get_template(template).render(context)
