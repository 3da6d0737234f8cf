"""Put the audit's own charts, tables and sentences into an author's Markdown, by name."""

import re
import shlex
from collections.abc import Iterator
from typing import Any

from auditfolio.errors import UserError, suggest
from auditfolio.findings import ADDRESS, Finding
from auditfolio.results.artifacts import Manifest, slug
from auditfolio.site_builder import view
from auditfolio.site_builder.components.exhibits import Exhibits
from auditfolio.site_builder.pages import overview
from auditfolio.site_builder.results import Audit, Results
from auditfolio.site_builder.text.markup import literal
from auditfolio.specs.registry import metric_of
from auditfolio.specs.spec import NOT_APPLICABLE

# Code comes first, so that what stands in it is left as it is.
EMBED = re.compile(r"(?P<code>(?P<fence>`+|~{3,}).*?(?P=fence))|\{\{\s*audit:(?P<name>[^{}]*)\}\}", re.DOTALL)
NOT_BUILT = "*This result is not in this build.*"
NO_FINDING = "*There is no such finding in this build.*"
MOST_SENTENCES = 8


class Embeds:
    """`exhibits` holds each page's, by its folder and name. `show` is the module of macros.j2."""

    def __init__(
        self, manifest: Manifest, audits: list[Audit], exhibits: dict[tuple[str, str], Exhibits], show: Any
    ) -> None:
        self.audits, self.exhibits, self.show = (
            {slug(audit[0].name): audit for audit in audits},
            exhibits,
            show,
        )
        self.repository = manifest.site.repository
        self.due = {slug(name): analyses for name, analyses in manifest.due.items()}

    def filled(self, markdown: str, origin: str, root: str) -> str:
        """`root` leads from the page to the site's top. An unknown name raises UserError."""

        def fill(match: re.Match[str]) -> str:
            try:
                return match["code"] or self._find(match["name"], root)
            except (LookupError, ValueError) as error:
                raise UserError(f"{origin}: cannot embed {match['name'].strip()!r}. {error}") from None

        return EMBED.sub(fill, markdown)

    def names(self) -> Iterator[str]:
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
        name, *filters = shlex.split(written) or [""]
        if name == "repository":
            address = self.repository
            return f'<a href="{literal(address)}">the repository</a>' if address else "the repository"
        folder, page, part, item, *_ = [*name.split("/"), "", "", ""]
        audit, pages = self.audits.get(folder), f"{root}results/{folder}/"
        results, exhibits = _by_page(audit).get(page) if audit else None, self.exhibits.get((folder, page))
        if audit and page == "problems":
            return str(self.show.problems(overview.digest([audit]).problems, root))
        if audit and page == "scorecard":
            return str(self.show.table(overview.scorecard(*audit), pages))
        if results and part == "answer":
            return literal(view.answer(results))
        if (
            exhibits
            and part == "chart"
            and (item := item or next(iter(exhibits.charts), "")) in exhibits.charts
        ):
            return str(self.show.chart(item, exhibits.charts[item], source=f"{pages}{page}.html"))
        if exhibits and part == "pictures":
            for name in [name for name in exhibits.galleries if item in ("", name)][:1]:
                return str(self.show.gallery(name, exhibits.galleries[name], source=f"{pages}{page}.html"))
        if exhibits and part == "texts":
            for name in [name for name in exhibits.passages if item in ("", name)][:1]:
                return str(self.show.passages(name, exhibits.passages[name], source=f"{pages}{page}.html"))
        if exhibits and part == "table" and item in exhibits.tables:
            return str(self.show.table(exhibits.tables[item], pages))
        # A partial or failed run must still give a site.
        is_partial = self._is_partial(folder, page)
        if results and results.has_findings and metric_of(results.analysis, part):
            return "<br>".join(map(literal, _sentences(results, part, filters, is_partial))) or NO_FINDING
        if is_partial:
            return NOT_BUILT
        raise LookupError(f"There is no such name. {suggest(name, self.names())}")

    def _is_partial(self, folder: str, page: str) -> bool:
        """Whether the page rests on a result that is due, but failed or was not run."""
        due, built = self.due.get(folder, {}), self.audits[folder][1] if folder in self.audits else {}
        page = page.partition("-")[0]
        needed = list(due) if page in ("case", "scorecard", "problems") else [page] * (page in due)
        return any(
            name not in built or any(status != NOT_APPLICABLE.name for status, _ in built[name].gaps)
            for name in needed
        )


def _by_page(audit: Audit) -> dict[str, Results]:
    return {results.page: results for first in audit[1].values() for results in first.by_output.values()}


def _sentences(results: Results, metric: str, filters: list[str], is_partial: bool) -> list[str]:
    """Each value to choose by must occur in the analysis, though their combination need not."""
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
    value = getattr(finding, field)
    return "" if value is None else str(value)
