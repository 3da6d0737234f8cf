"""Put the audit's own charts, tables and sentences into an author's Markdown, by name."""

import re
import shlex
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from auditfolio.errors import UserError, suggest
from auditfolio.findings import ADDRESS, Finding
from auditfolio.results.artifacts import Manifest, slug
from auditfolio.site_builder import view
from auditfolio.site_builder.components.exhibits import Exhibits
from auditfolio.site_builder.components.pictures import Gallery
from auditfolio.site_builder.pages import overview
from auditfolio.site_builder.results import Audit, Results
from auditfolio.site_builder.text.markup import literal
from auditfolio.specs.registry import metric_of
from auditfolio.specs.spec import NOT_APPLICABLE

# Code spans and blocks are matched first, so that an embed inside one is left as it is.
EMBED = re.compile(r"(?P<code>(?P<fence>`+|~{3,}).*?(?P=fence))|\{\{\s*audit:(?P<name>[^{}]*)\}\}", re.DOTALL)
NOT_BUILT = "*This result is not in this build.*"
NO_FINDING = "*There is no such finding in this build.*"
MOST_SENTENCES = 8


class Embeds:
    """Resolves the `{{ audit:NAME }}` placeholders in an author's Markdown.

    `exhibits` is keyed by (domain folder, page name). `show` is the Jinja module of macros.j2.
    """

    def __init__(
        self, manifest: Manifest, audits: list[Audit], exhibits: dict[tuple[str, str], Exhibits], show: Any
    ) -> None:
        self.audits = {slug(audit[0].name): audit for audit in audits}
        self.exhibits = exhibits
        self.show = show
        self.repository = manifest.site.repository
        self.due = {slug(name): analyses for name, analyses in manifest.due.items()}

    def filled(self, markdown: str, origin: str, root: str) -> str:
        """Return the Markdown with each placeholder replaced. An unknown name raises UserError.

        `origin` names the source in that error. `root` is the relative URL from the page to the site's root.
        Placeholders in code spans and blocks are left alone. A result that failed or was not run gives a
        note, and no error. A metric with no matching finding also gives a note. A malformed filter, or one
        that matches too many findings, raises UserError.
        """

        def fill(match: re.Match[str]) -> str:
            try:
                return match["code"] or self._find(match["name"], root)
            except (LookupError, ValueError) as error:
                raise UserError(f"{origin}: cannot embed {match['name'].strip()!r}. {error}") from None

        return EMBED.sub(fill, markdown)

    def names(self) -> Iterator[str]:
        """Yield the names that can be embedded in this build.

        They are "repository", then each domain's scorecard, problems, answers and metrics, and then each
        page's exhibits.
        """
        yield "repository"
        for folder, audit in self.audits.items():
            yield from (f"{folder}/scorecard", f"{folder}/problems")
            for analysis, results in _by_page(audit).items():
                metrics = dict.fromkeys(finding.metric for finding in results.findings)
                yield from (f"{folder}/{analysis}/{part}" for part in ("answer", *metrics))
        for (folder, page), exhibits in self.exhibits.items():
            yield from (f"{folder}/{page}/chart/{name}" for name in exhibits.charts)
            yield from (f"{folder}/{page}/pictures/{name}" for name in exhibits.galleries)
            yield from (f"{folder}/{page}/texts/{name}" for name in exhibits.passages)
            yield from (f"{folder}/{page}/table/{name}" for name in exhibits.tables)

    def _find(self, written: str, root: str) -> str:
        """Return the HTML for one embed, written as `FOLDER/PAGE/PART/ITEM field=value ...`.

        The parts at the end are optional. Raises LookupError for an unknown name or filter, and ValueError
        for unbalanced quotes. An unknown name gives NOT_BUILT instead if its analysis failed or was not run.
        A metric without matching findings gives NO_FINDING. Only metrics and pictures use the filters.
        """
        name, *filters = shlex.split(written) or [""]
        if name == "repository":
            return self._repository_link()

        folder, page, part, item = [*name.split("/"), "", "", ""][:4]
        folder_url = f"{root}results/{folder}/"
        audit = self.audits.get(folder)
        results = _by_page(audit).get(page) if audit else None
        if audit and page == "problems":
            return str(self.show.problems(overview.digest([audit]).problems, root))
        if audit and page == "scorecard":
            return str(self.show.scorecard_of(*audit, root))
        if results and part == "answer":
            return literal(view.answer(results))

        exhibit = self._render_exhibit(folder, page, part, item, folder_url, filters)
        if exhibit is not None:
            return exhibit

        # A partial or failed run must still give a site.
        is_partial = self._is_partial(folder, page)
        if results and results.has_findings and metric_of(results.analysis, part):
            sentences = _sentences(results, part, filters, is_partial)
            return "<br>".join(map(literal, sentences)) or NO_FINDING
        if is_partial:
            return NOT_BUILT
        raise LookupError(f"There is no such name. {suggest(name, self.names())}")

    def _repository_link(self) -> str:
        """Return the words "the repository", as a link if the study gives its URL."""
        if not self.repository:
            return "the repository"
        return f'<a href="{literal(self.repository)}">the repository</a>'

    def _render_exhibit(
        self, folder: str, page: str, kind: str, name: str, folder_url: str, filters: list[str]
    ) -> str | None:
        """Return the HTML of one of a page's exhibits, or None if it has none of that kind and name.

        An empty `name` means the first of its kind, except for tables, which must be named. `kind` is
        "chart", "pictures", "texts" or "table". Only pictures use `filters`, and raise LookupError for one
        that names no row.
        """
        exhibits = self.exhibits.get((folder, page))
        if exhibits is None:
            return None
        source = f"{folder_url}{page}.html"
        if kind == "chart":
            name = name or next(iter(exhibits.charts), "")
            if name in exhibits.charts:
                return str(self.show.chart(name, exhibits.charts[name], source=source))
        elif kind == "pictures":
            name = name or next(iter(exhibits.galleries), "")
            if name in exhibits.galleries:
                return str(
                    self.show.gallery(name, _chosen_rows(exhibits.galleries[name], filters), source=source)
                )
        elif kind == "texts":
            name = name or next(iter(exhibits.passages), "")
            if name in exhibits.passages:
                return str(self.show.passages(name, exhibits.passages[name], source=source))
        elif kind == "table" and name in exhibits.tables:
            return str(self.show.table(exhibits.tables[name], folder_url))
        return None

    def _is_partial(self, folder: str, page: str) -> bool:
        """Whether the page depends on an analysis that the study asks for, but that failed or was not run.

        The scorecard, the problems and the cases depend on all analyses. One model without a result is
        enough, unless the analysis does not apply to it.
        """
        due = self.due.get(folder, {})
        built = self.audits[folder][1] if folder in self.audits else {}
        # Without the number of a class or a case, as in "fairness-2".
        base_name = page.partition("-")[0]
        if base_name in ("case", "scorecard", "problems"):
            needed = list(due)
        else:
            needed = [base_name] if base_name in due else []
        return any(
            name not in built or any(status != NOT_APPLICABLE.name for status, _ in built[name].gaps)
            for name in needed
        )


def _by_page(audit: Audit) -> dict[str, Results]:
    """Return a domain's results by page name, with one entry for each analysis and output."""
    return {results.page: results for first in audit[1].values() for results in first.by_output.values()}


def _chosen_rows(gallery: Gallery, filters: list[str]) -> Gallery:
    """Return a gallery of the rows that `row=N` filters name, in their order and counted from 1.

    Without filters it returns `gallery` itself. Raises LookupError for any other filter.
    """
    rows = {f"row={number}": row for number, row in enumerate(gallery.rows, 1)}
    if unknown := [each for each in filters if each not in rows]:
        raise LookupError(f"The gallery has no {unknown[0]!r}. Choose from row=1 to row={len(rows)}.")
    return replace(gallery, rows=[rows[each] for each in filters]) if filters else gallery


def _sentences(results: Results, metric: str, filters: list[str], is_partial: bool) -> list[str]:
    """Return a sentence for each finding of the metric that matches all the `field=value` filters.

    Raises LookupError for an unknown field, for too many matches, or (unless `is_partial`) for a value that
    no finding of the analysis has. A combination of values that matches nothing is no error.
    """
    found = results.find(metric)
    for field, _, value in (pair.partition("=") for pair in filters):
        if field not in ADDRESS:
            raise LookupError(f"{field!r} is no field to choose by. {suggest(field, ADDRESS)}")
        known = {_text(finding, field) for finding in results.findings}
        if value not in known and not is_partial:
            raise LookupError(f"No finding has the {field} {value!r}. {suggest(value, sorted(known))}")
        found = [finding for finding in found if _text(finding, field) == value]
    if len(found) > MOST_SENTENCES:
        raise LookupError(
            f"It names {len(found)} findings. Choose among them, as in model=NAME feature=NAME."
        )
    return [view.describe(results, finding) for finding in found]


def _text(finding: Finding, field: str) -> str:
    """Return a finding's field as a filter would spell it, with None as the empty string."""
    value = getattr(finding, field)
    return "" if value is None else str(value)
