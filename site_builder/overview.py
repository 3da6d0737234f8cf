"""The ranked headlines and the scorecard, gathered from every view."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from auditfolio.artifacts import DomainCard
from auditfolio.site_builder import view
from auditfolio.site_builder.badges import problem_badges, status_badge
from auditfolio.site_builder.headlines import BROKEN, Headline
from auditfolio.site_builder.results import Audit, Results
from auditfolio.site_builder.scorecard import Question
from auditfolio.site_builder.tables import NOT_TESTED, Entry, Table
from auditfolio.site_builder.view import blamed_on, view_of
from auditfolio.specs.registry import ANALYSES
from auditfolio.specs.spec import FAILED


@dataclass(frozen=True)
class Placed:
    domain: DomainCard
    analysis: str
    headline: Headline


def headlines(domain: DomainCard, analyses: dict[str, Results], most: int) -> list[Placed]:
    """The heaviest `most`, and beyond them every failure."""
    found = [Placed(domain, name, item) for name, results in analyses.items() for item in _of(results)]
    found.sort(key=lambda placed: -placed.headline.weight)
    return [placed for rank, placed in enumerate(found) if rank < most or placed.headline.weight >= BROKEN]


def across(audits: list[Audit], most: int) -> list[Placed]:
    """Each domain has an equal share of `most`."""
    found = [placed for audit in audits for placed in headlines(*audit, max(1, most // len(audits)))]
    return sorted(found, key=lambda placed: -placed.headline.weight)


def _of(results: Results) -> Iterator[Headline]:
    title = view_of(results.analysis).method.title
    for (status, reason), models in results.gaps.items():
        if status == FAILED.name:
            yield Headline(
                BROKEN, status, f"{title} has no result for {results.words.models(models)}. {reason}"
            )
    if results.has_findings:
        yield from view.headlines(results)


def scorecard(domain: DomainCard, analyses: dict[str, Results]) -> Table:
    """Every installed analysis's questions, by model. What was not tested says so."""
    rows, links = [], {}
    for name in ANALYSES:
        results = analyses.get(name)
        for question in view_of(name).questions:
            cells = [_cell(question, results, card.name) if results else NOT_TESTED for card in domain.models]
            rows.append((question.text, cells))
            if results and results.has_page:
                links[question.text] = name
    return Table(["Question", *(card.label for card in domain.models)], rows, links)


def _cell(question: Question, results: Results, model: str) -> Entry:
    artifact = results.artifacts.get(None if question.of_table else model)
    if artifact and artifact.status == FAILED.name:
        return Entry("", verdict=status_badge(artifact.status, artifact.domain, artifact.analysis))
    with blamed_on(results):
        cell = question.cell(results, model) if artifact and artifact.status == "ok" else NOT_TESTED
        if cell.verdict and cell.verdict.tone == "problem":
            return cell
        # A question covers only part of an analysis, and must not read as all-clear for the rest.
        own = (item for item in results.findings if item.model in (model, None))
        return replace(cell, others=problem_badges(own))
