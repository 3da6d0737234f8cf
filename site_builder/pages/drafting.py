"""Render the templates into Markdown pages, and build the site's navigation."""

import html
import math
import re
from contextlib import nullcontext
from datetime import date
from pathlib import Path, PurePosixPath
from typing import Any

from jinja2 import Environment
from markupsafe import Markup

from auditfolio.errors import UserError
from auditfolio.findings import FlatFinding
from auditfolio.gates import GateResult
from auditfolio.results.artifacts import DomainCard, File, Manifest, slug
from auditfolio.results.audit_id import audit_id, digests
from auditfolio.site_builder.components.exhibits import TABLES_A_PAGE, Address, Exhibits
from auditfolio.site_builder.output.plots import add_plot
from auditfolio.site_builder.pages import confidential, report
from auditfolio.site_builder.pages.assurance import Assurance
from auditfolio.site_builder.pages.authors_text import AuthorsText, authors_text
from auditfolio.site_builder.pages.criteria import Criteria
from auditfolio.site_builder.pages.embeds import Embeds
from auditfolio.site_builder.pages.history import History
from auditfolio.site_builder.pages.links import Links, sought_findings
from auditfolio.site_builder.pages.methods import METHODS, built_in_terms, kinds_of_model, read_method
from auditfolio.site_builder.pages.overview import by_topic
from auditfolio.site_builder.pages.templating import environment, result_context
from auditfolio.site_builder.results import Audit, Results, stem_of
from auditfolio.site_builder.text.glossary import Term, terms_in
from auditfolio.site_builder.text.markup import front_matter, script_json
from auditfolio.site_builder.text.words import Words
from auditfolio.site_builder.view import ViewError, blamed_on, method_of, view_of
from auditfolio.specs.spec import Topic

Nav = list[Any]
# A search for a term or a column should find its definition first. The report only repeats other pages.
SEARCH_BOOSTS = {"glossary.md": 3, "datasets.md": 2, "report.md": 0}


class Pages:
    """Renders every page of a site. `write_all` fills `files`, `bulk`, `plots` and `summary`.

    All are kept in memory, so that an error leaves no half-written site.
    """

    def __init__(
        self, manifest: Manifest, audits: list[Audit], gates: list[GateResult], findings: list[FlatFinding]
    ) -> None:
        """Prepare the templates, with the study's overrides, and any history. No page is rendered yet."""
        self.manifest = manifest
        self.audits = audits
        self.gates = gates
        self.history = History(manifest, audits, findings) if manifest.history else None
        self._words: dict[str | None, Words] = {domain.name: Words(domain) for domain, _ in audits}
        self._criteria = Criteria(audits, gates, manifest.accepted, findings, date.today())
        self._assurance = Assurance(findings, manifest.due, gates)
        self.files: dict[str, bytes] = {}
        # For each page's path, the HTML fragments that MkDocs need not see.
        self.bulk: dict[str, list[str]] = {}
        self.plots: dict[Path, str] = {}
        # The exhibits of the page that is being rendered.
        self.page = Exhibits(PurePosixPath())
        # The exhibits of each result page and case page, by (domain folder, page name).
        self.exhibits: dict[tuple[str, str], Exhibits] = {}
        self.summary = ""
        # The terms that any page uses, each with the pages of the analysis that defines it, by title.
        self.glossary: dict[Term, dict[str, PurePosixPath]] = {}
        # The findings of the current domain that other pages link to.
        self._sought: set[Address] = set()
        self.overrides = {
            file.name: file.content.decode() for file in manifest.site.templates if file.name.endswith(".j2")
        }
        self.environment = self._environment(self.overrides)

    def _environment(self, overrides: dict[str, str]) -> Environment:
        """Return a Jinja environment with these overrides, and this run's data and callbacks as globals."""
        all_results = [results for _, analyses in self.audits for results in analyses.values()]
        stems_with_findings = dict.fromkeys(results.stem for results in all_results if results.has_findings)
        tasks = frozenset(domain.outcome.task for domain, _ in self.audits)
        tags = tasks.union(*(kinds_of_model(domain) for domain, _ in self.audits))
        general_methods = [read_method(name, METHODS, tags) for name in ("primer", "ground_rules")]
        env = environment((results.analysis for results in all_results), overrides)
        env.globals.update(
            manifest=self.manifest,
            audits=self.audits,
            gates=self.gates,
            criteria=self._criteria,
            assurance=self._assurance,
            history=self.history,
            method=lambda name, words=None: (
                view_of(stem_of(name, words.domain)).method(frozenset({words.task}))
                if words
                else view_of(name).method(tasks)
            ),
            methods=general_methods
            + [
                method
                for name in stems_with_findings
                if (method := view_of(name).method(tasks)).summary or method.details
            ],
            bulk=self._add_bulk,
            is_report=lambda: self.page.page.as_posix() == "report.md",
            data_script=self._data_script,
            save_plot=lambda name, chart: add_plot(
                self.plots, str(self.page.page), name, chart, self._with_banner("")
            ),
            add_chart=lambda *arguments: self.page.add_chart(*arguments),
            add_gallery=lambda *arguments: self.page.add_gallery(*arguments),
            galleries_of=lambda results: self._exhibits_of(results).galleries,
            add_passages=lambda *arguments: self.page.add_passages(*arguments),
            add_anchor=lambda finding: self.page.add_anchor(finding),
            add_table=lambda *arguments: self.page.add_table(*arguments),
            charts_of=lambda results: self._exhibits_of(results).charts,
            links=Links(self._exhibits_of),
            new_terms=self._new_terms,
            glossary=self.glossary,
            model_labels={card.label for domain, _ in self.audits for card in domain.models},
        )
        return env

    def write_all(self) -> Nav:
        """Render all the pages and return the MkDocs navigation.

        Raises ViewError if a view or its templates fail, and UserError if an override or an embed does.
        Nothing is written to disk. It fills `files`, `plots`, `bulk` and `summary`, and adds embeds.txt to
        the files.
        """
        # The results come first, since the other pages link to their evidence and repeat their charts.
        results = [
            {html.escape(domain.title): self._domain(domain, analyses)} for domain, analyses in self.audits
        ]
        embeds = Embeds(
            self.manifest, self.audits, self.exhibits, self.environment.get_template("macros.j2").module
        )
        self.files["embeds.txt"] = "".join(f"{name}\n" for name in embeds.names()).encode()
        self.summary = self._with_banner(self._render("summary.html.j2", {}))
        introduction = self.manifest.site.introduction or ""
        return [
            self._write(
                "index.md",
                "Home",
                "index.md.j2",
                introduction=lambda: Markup(embeds.filled(introduction, "site.introduction", "")),
            ),
            {"Results": results},
            *([self._write("history.md", "History", "history.md.j2")] if self.history else []),
            *(
                {html.escape(title): self._author_section(title, pages, embeds)}
                for title, pages in self.manifest.site.pages.items()
                if pages
            ),
            self._write("datasets.md", "Datasets", "datasets.md.j2"),
            self._write("methods.md", "Methods", "methods.md.j2"),
            self._report(embeds),
            self._write("glossary.md", "Glossary", "glossary.md.j2"),
            self._write("references.md", "References", "references.md.j2"),
        ]

    def _report(self, embeds: Embeds) -> dict[str, str]:
        """Render the report, and return its navigation entry. The author's files must be in `files`."""
        site = self.manifest.site
        files = self.files | {file.name: file.content for file in site.templates}
        pages = [("Introduction", "", site.introduction)] if site.introduction else []
        pages += [
            (section if len(listed) == 1 else Path(file.name).stem, slug(section), file.content.decode())
            for section, listed in site.pages.items()
            if site.report_pages is None or section in site.report_pages
            for file in listed
            if file.name.endswith(".md")
        ]

        def texts() -> list[AuthorsText]:
            return [
                authors_text(embeds.filled(source, title, ""), title, folder, files)
                for title, folder, source in pages
            ]

        return self._write(
            "report.md",
            "Report",
            "report.md.j2",
            authors_texts=texts,
            new_outline=report.Outline,
            in_report_order=report.in_report_order,
            audit_id=audit_id(self.manifest),
            digests=digests(self.manifest),
            mapping=site.mapping or report.default_mapping(),
            signatures=report.SIGNATURES if site.signatures is None else site.signatures,
        )

    def _domain(self, domain: DomainCard, analyses: dict[str, Results]) -> Nav:
        """Render a domain's overview, result pages, cases and model cards, and return their navigation.

        Result pages and cases are grouped by topic, and a topic with one page links straight to it. It sets
        `_sought` to this domain's findings.
        """
        folder = f"results/{slug(domain.name)}"
        words = Words(domain)
        self._sought = sought_findings((domain, analyses))
        context = {"domain": domain, "words": words, "analyses": analyses}
        topics: dict[Topic, Nav] = {topic: [] for topic in Topic}
        for topic, listed in by_topic(analyses).items():
            topics[topic] = [self._result(folder, results) for results in listed]
        topics[Topic.LOCAL] += self._cases(folder, words, analyses)
        self._write(f"{folder}/index.md", domain.title, "domain.md.j2", **context)
        cards = [
            self._write(
                f"{folder}/model-{slug(card.name)}.md", card.label, "model.md.j2", **context, card=card
            )
            for card in domain.models
        ]
        topic_entries = [
            {words.topics[topic]: pages if len(pages) > 1 else next(iter(pages[0].values()))}
            for topic, pages in topics.items()
            if pages
        ]
        return [f"{folder}/index.md", *topic_entries, {"Model cards": cards}]

    def _result(self, folder: str, first: Results) -> dict[str, Any]:
        """Render an analysis's page for each output, and return their navigation entry."""
        choices = {results.page: results.output for results in first.by_output.values()}
        written = []
        for results in first.by_output.values():
            template = f"results/{results.stem}.md.j2" if results.has_findings else "result.md.j2"
            path = f"{folder}/{results.page}.md"
            context = result_context(results)
            written.append(self._write(path, method_of(results).title, template, **context, choices=choices))
        return _nav_entry(written, choices, first.words.whole)

    def _exhibits_of(self, results: Results) -> Exhibits:
        """Return the exhibits of these results' page, which are empty until it has been rendered."""
        return self.exhibits.get((slug(results.words.domain.name), results.page), Exhibits(PurePosixPath()))

    def _new_terms(self, text: str, results: Results | None = None) -> list[Term]:
        """Return the terms in the text that this page has not defined yet, and mark them as defined on it.

        It looks for the built-in terms and those of the method page of `results`. They are added to the
        glossary, the latter with a link to this page.
        """
        own = method_of(results).terms if results else ()
        terms = self.page.add_terms(terms_in(text, (*own, *built_in_terms())))
        for term in terms:
            pages = self.glossary.setdefault(term, {})
            if results and term in own:
                pages.setdefault(f"{results.words.domain.title}: {method_of(results).title}", self.page.page)
        return terms

    def _cases(self, folder: str, words: Words, analyses: dict[str, Results]) -> Nav:
        """Render a page for each case and class, and return their navigation (empty if none is explained).

        The navigation has one entry for each case, which starts with the page of its predicted class.
        """
        if not self._has_cases(words.domain, analyses):
            return []
        nav = []
        # By topic, so that the reasons come before the plans, whatever the study's order.
        ordered = [results for listed in by_topic(analyses).values() for results in listed]
        classes = words.domain.outcome.classes
        for number, person in enumerate(words.domain.people, 1):
            first = person.picked if person.picked in classes else next(iter(classes), None)
            choices = {f"case-{number}": first}
            choices |= {f"case-{number}-{words.number_of(name)}": name for name in classes if name != first}
            written = [
                self._write(
                    f"{folder}/{page}.md",
                    words.tab(person),
                    "case.md.j2",
                    domain=words.domain,
                    words=words.of_output(output),
                    analyses={results.analysis: results.at(output) for results in ordered},
                    person=person,
                    number=number,
                    choices=choices,
                )
                for page, output in choices.items()
            ]
            nav.append(_nav_entry(written, choices, words))
        return nav

    def _has_cases(self, domain: DomainCard, analyses: dict[str, Results]) -> bool:
        """Whether any analysis explains a case, judged by a trial render whose plots are discarded.

        It leaves `self.page` set to the trial page.
        """
        plots = self.plots
        self.plots = {}
        self.page = Exhibits(PurePosixPath("trial.md"))
        rendered = self._render("has_cases.j2", {"domain": domain, "analyses": analyses})
        self.plots = plots
        return bool(rendered.strip())

    def _add_bulk(self, fragment: Markup) -> Markup:
        """Record that MkDocs need not see this part of the current page, and return it unchanged."""
        self.bulk.setdefault(self.page.page.as_posix(), []).append(fragment)
        return fragment

    def _data_script(self, name: str, data: object) -> Markup:
        """Add a script beside the current page that sets `window.NAME` to `data`, and return its file name.

        A separate file keeps the page small. It is not JSON, since a page opened from disk cannot fetch. A
        page has only one such script, so a second call replaces the first.
        """
        path = self.page.page.with_suffix(".js")
        self.files[path.as_posix()] = f"window.{name} = {script_json(data)};".encode()
        return Markup(path.name)

    def _write(self, path: str, title: str, template: str, **context: Any) -> dict[str, str]:
        """Render one page and its downloads into `files`, and return {escaped title: path}.

        The page gets front matter and any confidential banner. Its exhibits become `self.page`, and those of
        a result or case page are also kept in `exhibits`. Result pages and the history have only
        TABLES_A_PAGE of room for tables.
        """
        is_limited = "results" in context or path == "history.md"
        room = TABLES_A_PAGE if is_limited else math.inf
        sought = self._sought if "results" in context else ()
        self.page = Exhibits(PurePosixPath(path), room, sought, self._words, context.get("words"))
        hidden = []
        if "domain" in context or path in ("index.md", "report.md"):
            hidden.append("toc")
        if "/" not in path:
            hidden.append("navigation")
        # Only the first class's copy of a page is indexed for search.
        is_repeat = self.page.page.stem in list(context.get("choices", ()))[1:]
        boost = 0 if is_repeat else SEARCH_BOOSTS.get(path, 1)
        content = self._render(template, context | {"page": self.page.page.stem})
        self.files[path] = (front_matter(title, hidden, boost) + self._with_banner(content)).encode()
        self.files |= self.page.files
        if "results" in context or "person" in context:
            self.exhibits[self.page.page.parent.name, self.page.page.stem] = self.page
        return {html.escape(title): path}

    def _with_banner(self, markdown: str) -> str:
        """Return the Markdown, with a banner if the audit is confidential. No override can remove it.

        The banner goes at the top, but after any front matter.
        """
        if not self.manifest.is_confidential:
            return markdown
        own_front_matter = re.match(r"---\s*\n.*?\n---\s*\n", markdown, re.DOTALL)
        start = own_front_matter.end() if own_front_matter else 0
        return f"{markdown[:start]}{confidential.BANNER}\n\n{markdown[start:]}"

    def _render(self, template: str, context: dict[str, Any]) -> str:
        """Render a template. An error that only occurs with the study's overrides becomes a UserError."""
        try:
            return _render_template(self.environment, template, context)
        except UserError:
            raise
        # An override is code, and can raise anything.
        except Exception as error:
            if not self.overrides:
                raise
            # If the page fails without the overrides too, the fault is not the user's, and this raises it.
            _render_template(self._environment({}), template, context)
            cause = error.__cause__ if isinstance(error, ViewError) else error
            name = template
            own_stem = context["results"].stem if "results" in context else None
            if isinstance(error, ViewError) and error.results.stem != own_stem:
                name = f"sections/{error.results.stem}.md.j2"
            raise UserError(f"site.templates: {name} failed ({cause}). Correct the override.") from None

    def _author_section(self, section: str, files: list[File], embeds: Embeds) -> Nav | str:
        """Add a section of the author's files to `self.files`, and return its navigation.

        Only Markdown pages are listed, by first heading or else by file name, and one alone gives just its
        path. Each gets its embeds and any banner, and becomes `self.page`. Raises UserError if a path is
        already taken, ignoring case.
        """
        nav = []
        for file in files:
            path = f"{slug(section)}/{file.name}"
            if path.casefold() in map(str.casefold, self.files):
                raise UserError(f"site.pages: two files would both be {path}. Rename one.")
            self.files[path] = file.content
            if file.name.endswith(".md"):
                self.page = Exhibits(PurePosixPath(path), domains=self._words)
                self.files[path] = self._with_banner(
                    embeds.filled(file.content.decode(), file.name, "../")
                ).encode()
                self.files |= self.page.files
                heading = re.search(r"^# (.+)$", file.content.decode(), re.MULTILINE)
                nav.append((html.escape(heading[1].strip() if heading else Path(file.name).stem), path))
        return nav[0][1] if len(nav) == 1 else [{title: path} for title, path in nav]


def _nav_entry(written: list[dict[str, str]], choices: dict[str, str | None], words: Words) -> dict[str, Any]:
    """Return the navigation entry for a page, with a sub-entry for each class if it has several copies.

    `written` holds {title: path} for each copy, in the order of `choices`. A class of None is titled "All
    classes".
    """
    if len(written) == 1:
        return written[0]
    names = ("All classes" if output is None else words.class_name(output) for output in choices.values())
    (title,) = written[0]
    return {
        title: [
            {html.escape(name): path}
            for name, page in zip(names, written, strict=True)
            for path in page.values()
        ]
    }


def _render_template(env: Environment, template: str, context: dict[str, Any]) -> str:
    """Render a template. On an analysis's own page, any error is raised as that analysis's ViewError."""
    with blamed_on(context["results"]) if "results" in context else nullcontext():
        return env.get_template(template).render(context)
