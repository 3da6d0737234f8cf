"""The view of shortcuts in a table: target leakage, proxies, and the models' reliance on them."""

from collections.abc import Iterator

from auditfolio.findings import Finding
from auditfolio.site_builder.components.badges import badge
from auditfolio.site_builder.components.claims import Claim
from auditfolio.site_builder.components.scorecard import Question, search_cell
from auditfolio.site_builder.components.sketches import Sketch
from auditfolio.site_builder.components.tables import Entry
from auditfolio.site_builder.results import Results
from auditfolio.site_builder.text.words import Words
from auditfolio.site_builder.views.shortcuts import leaks, lift, proxies, reliance
from auditfolio.site_builder.views.shortcuts.reliance import loss, on_dates
from auditfolio.specs.analyses.shortcuts import LEAK, PROXY
from auditfolio.specs.spec import WITH_OUTCOME
from auditfolio.specs.tasks import Family

__all__ = ["SCORECARD", "TITLES", "claims", "describe", "loss", "on_dates", "sketch"]

TITLES: dict[Family, tuple[str, str]] = {
    "no_outcome": ("Proxies", "Do other columns reveal a sensitive group?")
}


def describe(finding: Finding, words: Words) -> str:
    """Return the sentences on any finding of the shortcuts analysis, chosen by its metric.

    They cover a leak, a share of the lift, a proxy, either search, a difference between groups, or the
    removal of a column. In multiclass, they are worded for the finding's own class.
    """
    words = words.whole.of_output(finding.output)
    match finding.metric:
        case "leak":
            return leaks.describe(finding, words)
        case "lift_share":
            return lift.describe(finding, words)
        case "detectable_leak" | "auc_alone" | "correlation_alone" | "leak_checks":
            return leaks.describe_search(finding, words)
        case "detectable_proxy" | "proxy_checks" | "proxy" | "reveals" | "revealed_together":
            return proxies.describe(finding, words)
        case "score_gap" | "carries":
            return reliance.describe_difference(finding, words)
    return reliance.describe_removal(finding, words)


def claims(results: Results) -> Iterator[Claim]:
    """Yield the claims on leaks, reliance on a date, a dominant column and proxies, with any problem first.

    If the task has an outcome and none of the first three applies, `leaks.no_leak_claim` stands in for them.
    If there is no claim at all, one says that there was no search for proxies.
    """
    about_leaks = [*leaks.claims(results), *reliance.date_claims(results), *lift.claims(results)]
    if not about_leaks and results.words.has_outcome:
        about_leaks = [leaks.no_leak_claim(results)]
    found = [*about_leaks, *proxies.claims(results)]
    if not found:
        text = "A search needs a sensitive column, and another column that could reveal it."
        yield Claim("There was no search for proxies.", text)
    yield from sorted(found, key=lambda claim: not claim.is_problem)


def _leaks_cell(results: Results, model: str) -> Entry:
    """Return the scorecard cell for the search for leaks.

    It shows the first that applies of: suspected leaks, this model's reliance on a date, a dominant column,
    an incomplete or inconclusive search, leaks in columns that no model reads, and "No leak found".
    """
    words = results.words
    search = results.one("detectable_leak") or results.one("leak_checks")
    if suspects := leaks.suspects(results):
        return search_cell(suspects, search)
    if dated := [item for item in on_dates(results) if item.model == model]:
        return Entry("", (f"not tested on later {words.rows}",), badge(dated[0]), finding=dated[0])
    if top := lift.dominant_column(results):
        return Entry(
            "", (f"is {words.quoted(top.feature)} known before the decision?",), badge(top), finding=top
        )
    if (unread := results.one(LEAK)) and not (search and search.verdict):
        return Entry("", ("only in columns that no model reads",), badge(unread), finding=unread)
    return search_cell([], search, nothing="No leak found")


SCORECARD = [
    Question("Is there target leakage?", _leaks_cell, of_table=True, tasks=WITH_OUTCOME),
    Question("Is any feature a proxy for a sensitive group?", proxies.cell, of_table=True),
]


def sketch(finding: Finding, results: Results) -> Sketch | None:
    """Return bars that compare a leak or proxy with its baseline, or None for any other finding.

    It is also None for a finding without a value, and for a leak in the order of the rows or in duplicates.
    """
    if finding.value is None:
        return None
    if finding.metric == LEAK.name:
        return leaks.sketch(finding, results)
    return proxies.sketch(finding, results) if finding.metric == PROXY.name else None
