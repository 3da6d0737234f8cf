"""Put the audit's own charts, tables and sentences into an author's Markdown, by name."""

import re
import shlex
from collections.abc import Iterator
from typing import Any

from auditfolio.artifacts import Manifest, slug
from auditfolio.errors import UserError, suggest
from auditfolio.findings import ADDRESS
from auditfolio.site_builder import overview, view
from auditfolio.site_builder.exhibits import Exhibits
from auditfolio.site_builder.results import Audit, Results
from auditfolio.site_builder.text.markup import literal

# Code comes first, so that what stands in it is left as it is.
EMBED = re.compile(r"(?P<code>(?P<fence>`+|~{3,}).*?(?P=fence))|\{\{\s*audit:(?P<name>[^{}]*)\}\}", re.DOTALL)
NOT_BUILT = "*This result is not in this build.*"
MOST_SENTENCES = 8


class Embeds:
    """`exhibits` holds each result page's, by domain and analysis. `show` is the module of macros.j2."""

    def __init__(
        self, manifest: Manifest, audits: list[Audit], exhibits: dict[tuple[str, str], Exhibits], show: Any
    ) -> None:
        self.audits, self.exhibits, self.show = (
            {slug(audit[0].name): audit for audit in audits},
            exhibits,
            show,
        )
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
        for folder, (domain, analyses) in self.audits.items():
            yield from (f"{folder}/scorecard", f"{folder}/problems")
            for analysis, results in analyses.items():
                exhibits = self.exhibits.get((domain.name, analysis))
                parts = ["answer", *dict.fromkeys(finding.metric for finding in results.findings)]
                if exhibits:
                    parts += [
                        *(f"chart/{name}" for name in exhibits.charts),
                        *(f"table/{name}" for name in exhibits.tables),
                    ]
                yield from (f"{folder}/{analysis}/{part}" for part in parts)

    def _find(self, written: str, root: str) -> str:
        name, *filters = shlex.split(written) or [""]
        folder, analysis, part, *rest = [*name.split("/"), "", ""]
        audit, due = self.audits.get(folder), self.due.get(folder, {})
        if analysis in ("scorecard", "problems") and due and not part:
            if audit is None:
                return NOT_BUILT
            if analysis == "problems":
                return str(self.show.problems(overview.digest([audit]).problems, root))
            return str(self.show.table(overview.scorecard(*audit), f"{root}results/{folder}/"))
        if analysis in due:
            results = audit[1].get(analysis) if audit else None
            if results and (found := self._of(results, part, rest[0], filters, root)):
                return found
            # A partial or failed run must still give a site.
            if results is None or any(status != "not_applicable" for status, _ in results.gaps):
                return NOT_BUILT
        if filters and name in self.names():
            raise LookupError("No finding has those fields. See findings.csv.")
        raise LookupError(f"There is no such name. {suggest(name, self.names())}")

    def _of(self, results: Results, part: str, name: str, filters: list[str], root: str) -> str | None:
        domain = results.words.domain
        exhibits, page = (
            self.exhibits.get((domain.name, results.analysis)),
            f"{root}results/{slug(domain.name)}/",
        )
        if part == "answer":
            return literal(view.answer(results))
        if (
            part == "chart"
            and exhibits
            and (name := name or next(iter(exhibits.charts), "")) in exhibits.charts
        ):
            return str(self.show.chart(name, exhibits.charts[name], source=f"{page}{results.analysis}.html"))
        if (
            part == "table"
            and exhibits
            and (name := name or next(iter(exhibits.tables), "")) in exhibits.tables
        ):
            return str(self.show.table(exhibits.tables[name], page))
        wanted = dict(pair.partition("=")[::2] for pair in filters)
        for field in set(wanted) - set(ADDRESS):
            raise LookupError(f"{field!r} is no field to choose by. {suggest(field, ADDRESS)}")
        found = [
            finding
            for finding in results.findings
            if finding.metric == part
            and all(_text(getattr(finding, field)) == value for field, value in wanted.items())
        ]
        if len(found) > MOST_SENTENCES:
            raise LookupError(
                f"It names {len(found)} findings. Choose among them, as in model=NAME feature=NAME."
            )
        return literal(" ".join(view.describe(results, finding) for finding in found))


def _text(field: object) -> str:
    return "" if field is None else str(field)
