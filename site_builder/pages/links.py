"""The addresses of evidence. Each one opens the model and the figure that were quoted."""

import html
from collections.abc import Callable
from dataclasses import replace
from urllib.parse import quote

from markupsafe import Markup

from auditfolio.findings import Finding
from auditfolio.results.artifacts import slug
from auditfolio.site_builder import view
from auditfolio.site_builder.components.claims import Claim
from auditfolio.site_builder.components.exhibits import Address, Exhibits, address_of
from auditfolio.site_builder.components.tables import Entry, Table
from auditfolio.site_builder.pages.scorecard import scorecard
from auditfolio.site_builder.results import Audit, Results


def claim_anchor(results: Results, claim: Claim) -> str:
    """Return the HTML id of a claim on the page of its results, or "" if that page does not show it."""
    claims = view.claims(results)
    return f"finding-{claims.index(claim) + 1}" if claim in claims else ""


def sought_findings(audit: Audit) -> set[Address]:
    """Return the addresses of the findings behind the domain's scorecard cells and all of its claims."""
    cells = (cell for _, cells in scorecard(*audit).rows for cell in cells)
    every = (results for first in audit[1].values() for results in first.by_output.values())
    claimed = (item for results in every for claim in view.claims(results) for item in claim.findings)
    return {address_of(finding) for finding in (*claimed, *(cell.source for cell in cells if cell.source))}


class Links:
    """Makes addresses from the site's root. `exhibits_of` gives the exhibits of a rendered result page."""

    def __init__(self, exhibits_of: Callable[[Results], Exhibits]) -> None:
        self._exhibits_of = exhibits_of

    def to_claim(self, results: Results, claim: Claim, model: str | None = None) -> Markup:
        """Return the address of the claim and its exhibits, with `model` or else the one that it quotes."""
        return _address(results, model or claim.model, claim_anchor(results, claim))

    def to_finding(self, results: Results, finding: Finding | None, model: str | None = None) -> Markup:
        """Return the address of the table cell that shows the finding, or else of a claim that rests on it.

        Failing both, it is that of the page. It opens the finding's model, or else `model`. The address is a
        URL from the site's root, and leads to the page of the finding's own class. A `finding` of None gives
        the page of `results`.
        """
        if finding is None:
            return _address(results, model, "")
        results = results.at(finding.output)
        address = address_of(finding)
        anchor = self._exhibits_of(results).anchors.get(address)
        if not anchor:
            claims = (claim for claim in view.claims(results) if address in map(address_of, claim.findings))
            anchor = next((claim_anchor(results, claim) for claim in claims), "")
        return _address(results, finding.model or model, anchor)

    def scorecard(self, audit: Audit, root: str) -> Table:
        """Return the domain's scorecard, with each cell linked to its evidence if its analysis has a page.

        `root` is the relative URL from the current page to the site's root.
        """
        domain, analyses = audit
        table = scorecard(domain, analyses)

        def linked(question: str, model: str, cell: Entry) -> Entry:
            if question not in table.links:
                return cell
            link = self.to_finding(analyses[table.links[question]], cell.source, model)
            return replace(cell, link=Markup(root) + link)

        rows = [
            (
                question,
                [linked(question, card.name, cell) for card, cell in zip(domain.models, cells, strict=True)],
            )
            for question, cells in table.rows
        ]
        return replace(table, rows=rows)


def _address(results: Results, model: str | None, anchor: str) -> Markup:
    """Return the URL of the results' page from the site's root, with the anchor unless it is empty.

    It selects `model` only if that is one of several in the domain.
    """
    words = results.words
    is_a_choice = len(words.domain.models) > 1 and model in [card.name for card in words.domain.models]
    query = f"?model={quote(words.model(model), safe='')}" if is_a_choice else ""
    fragment = f"#{anchor}" if anchor else ""
    return Markup(f"results/{slug(words.domain.name)}/{html.escape(results.page)}.html{query}{fragment}")
