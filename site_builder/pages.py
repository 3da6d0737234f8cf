"""Fill the templates in, and list the pages for the navigation."""

import html
import re
from pathlib import Path
from typing import Any

from jinja2 import (
    ChoiceLoader,
    DictLoader,
    Environment,
    FileSystemLoader,
    PrefixLoader,
    StrictUndefined,
)
from markupsafe import Markup

from auditfolio.artifacts import DomainCard, File, Manifest, artifact_path, slug
from auditfolio.errors import UserError, suggest
from auditfolio.gates import Held
from auditfolio.output import write_whole
from auditfolio.site_builder import charts, drawings, numbers, records, sentences
from auditfolio.site_builder.graph_chart import graph
from auditfolio.site_builder.headlines import across, headlines
from auditfolio.site_builder.markup import front_matter, literal, script_json
from auditfolio.site_builder.methods import TEMPLATES, method
from auditfolio.site_builder.plots import Plots
from auditfolio.site_builder.results import ANY, Results, ranked
from auditfolio.site_builder.scorecard import scorecard
from auditfolio.site_builder.sentences.leaders import any_clear
from auditfolio.site_builder.tables import side_by_side
from auditfolio.site_builder.words import Words

Nav = list[Any]
STYLES = {name: style for name, style in vars(numbers).items() if isinstance(style, numbers.Style)}


class Pages:
    def __init__(
        self,
        manifest: Manifest,
        audits: list[tuple[DomainCard, dict[str, Results]]],
        gates: list[Held],
        folder: Path,
        plots: Plots,
    ) -> None:
        self.manifest, self.audits, self.folder = manifest, audits, folder
        self.page = ""
        ours = FileSystemLoader(TEMPLATES)
        overrides = {
            file.name: file.content.decode() for file in manifest.site.templates if file.name.endswith(".j2")
        }
        for name in overrides.keys() - ours.list_templates():
            if name.endswith(".md.j2"):
                known = [name for name in ours.list_templates() if name.endswith(".md.j2")]
                raise UserError(f"site.templates: {name} overrides no template. {suggest(name, known)}")
        self.environment = Environment(
            loader=ChoiceLoader([DictLoader(overrides), PrefixLoader({"default": ours}), ours]),
            autoescape=True,
            finalize=literal,
            undefined=StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
        )
        done = [name for _, analyses in audits for name, results in analyses.items() if results.has_findings]
        self.environment.globals.update(
            STYLES,
            ANY=ANY,
            manifest=manifest,
            audits=audits,
            gates=gates,
            methods=[method(name) for name in dict.fromkeys(["primer", "ground_rules", *done])],
            method=method,
            words_of=Words,
            answer=sentences.answer,
            wording=sentences.module,
            charts=charts,
            graph=graph,
            if_clear=lambda findings, title: (
                title if any_clear(findings) else "No feature is clearly above zero"
            ),
            records=records,
            scorecard=scorecard,
            headlines=headlines,
            across=across,
            data_script=self._data_script,
            drawings=drawings,
            side_by_side=side_by_side,
            ranked=ranked,
            listed=numbers.listed,
            artifact_path=lambda *names: Markup(artifact_path(*names)),
            save_plot=lambda name, chart: plots.save(self.page, name, chart),
        )
        self.environment.filters.update(
            slug=lambda name: Markup(slug(name)),
            json=script_json,
            number=lambda count: f"{count:,}",
            markdown=Markup,
        )

    def write_all(self) -> Nav:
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
                own = {"results": results, "say": sentences.module(name)}
                nav.append(self._write(f"{folder}/{name}.md", method(name).title, template, **context, **own))
        if "shapley" in analyses and analyses["shapley"].models and domain.people:
            cases = [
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
            nav.append({"Cases": cases})
        cards = [
            self._write(
                f"{folder}/model-{slug(card.name)}.md", card.label, "model.md.j2", **context, card=card
            )
            for card in domain.models
        ]
        return [*nav, {"Model cards": cards}]

    def _data_script(self, name: str, data: object) -> Markup:
        """Beside the page, to keep it light. As a script, since a page opened from disk may not fetch."""
        path = Path(self.page).with_suffix(".js")
        write_whole(self.folder / path, f"window.{name} = {script_json(data)};".encode())
        return Markup(path.name)

    def _write(self, path: str, title: str, template: str, **context: Any) -> dict[str, str]:
        self.page = path
        try:
            markdown = self.environment.get_template(template).render(context)
        # An override is code, and can raise anything.
        except Exception as error:
            if not self.manifest.site.templates:
                raise
            raise UserError(f"site.templates: {template} failed ({error}). Correct the override.") from None
        write_whole(self.folder / path, (front_matter(title) + markdown).encode())
        return {html.escape(title): path}

    def _authored(self, section: str, files: list[File]) -> Nav | str:
        nav = []
        for file in files:
            path = f"{slug(section)}/{file.name}"
            if (self.folder / path).exists():
                raise UserError(f"site.pages: two files would both be {path}. Rename one.")
            write_whole(self.folder / path, file.content)
            if file.name.endswith(".md"):
                heading = re.search(r"^# (.+)$", file.content.decode(), re.MULTILINE)
                nav.append((html.escape(heading[1].strip() if heading else Path(file.name).stem), path))
        return nav[0][1] if len(nav) == 1 else [{title: path} for title, path in nav]
