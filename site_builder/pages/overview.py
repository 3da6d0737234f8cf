"""The ranked headlines and the scorecard, gathered from every view."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from auditfolio.findings import Finding
from auditfolio.results.artifacts import DomainCard
from auditfolio.site_builder import view
from auditfolio.site_builder.components.badges import GRAVEST_FIRST, badge, problem_badges, status_badge
from auditfolio.site_builder.components.headlines import BROKEN, CONTEXT, HARM, Headline
from auditfolio.site_builder.components.scorecard import Question
from auditfolio.site_builder.components.sketches import Sketch
from auditfolio.site_builder.components.tables import NOT_TESTED, Entry, Table
from auditfolio.site_builder.memory import remembered
from auditfolio.site_builder.results import Audit, Results, stem_of
from auditfolio.site_builder.view import blamed_on, view_of
from auditfolio.specs.registry import ANALYSES
from auditfolio.specs.spec import FAILED, Topic


@dataclass(frozen=True)
class Placed:
    results: Results
    headline: Headline

    @property
    def domain(self) -> DomainCard:
        return self.results.words.domain

    @property
    def analysis(self) -> str:
        return self.results.analysis

    @property
    def finding(self) -> Finding | None:
        return self.headline.kind.finding if self.headline.kind else None

    @property
    def sketch(self) -> Sketch | None:
        return view.sketch(self.results, self.finding) if self.finding else None

    @property
    def remedies(self) -> list[tuple[str, Results, Finding]]:
        """What other analyses offer for this problem: the words of a link, and where it leads."""
        offers = (
            (each, view.remedy(each, self.finding)) for each in self.results.siblings.values() if self.finding
        )
        return [(offer[0], each, offer[1]) for each, offer in offers if offer]


@dataclass(frozen=True)
class Digest:
    """Headlines, the heaviest first, kept apart so that none is taken for another kind."""

    problems: list[Placed]
    open_questions: list[Placed]
    context: list[Placed]
    # The scorecards' questions, and those on which no model has a problem but some model has no answer.
    questions: int
    unanswered: int
    domains: list[DomainCard]


def digest(audits: list[Audit]) -> Digest:
    rows = [cells for audit in audits for _, cells in scorecard(*audit).rows]
    tones = [{cell.verdict.tone for cell in cells if cell.verdict} for cells in rows]
    unanswered = sum("open" in row and "problem" not in row for row in tones)
    found = Digest([], [], [], len(rows), unanswered, [domain for domain, _ in audits])
    for placed in sorted(_placed(audits), key=lambda placed: -placed.headline.weight):
        kind = placed.headline.kind
        if kind and kind.tone == "problem":
            found.problems.append(placed)
        elif (kind and kind.tone == "open") or placed.headline.weight >= HARM:
            found.open_questions.append(placed)
        else:
            found.context.append(placed)
    return found


def passed(table: Table) -> list[str]:
    """The questions of a scorecard that every model passes."""
    return [
        question
        for question, cells in table.rows
        if all(cell.verdict and cell.verdict.tone == "pass" and not cell.others for cell in cells)
    ]


def by_topic(analyses: dict[str, Results]) -> dict[Topic, list[Results]]:
    """Those that have a page."""
    found: dict[Topic, list[Results]] = {topic: [] for topic in Topic}
    for results in (results for results in analyses.values() if results.has_page):
        found[topic_of(results.analysis)].append(results)
    return {topic: listed for topic, listed in found.items() if listed}


def topic_of(analysis: str) -> Topic:
    return ANALYSES[analysis].topic if analysis in ANALYSES else Topic.OTHER


def _placed(audits: list[Audit]) -> Iterator[Placed]:
    for _, analyses in audits:
        for first in analyses.values():
            yield from (Placed(first, item) for item in (*_failures(first), *_of(first)))
            # What is no fault would be said again for every class.
            for results in list(first.by_output.values())[1:]:
                yield from (
                    Placed(results, item)
                    for item in _of(results)
                    if item.kind and item.kind.tone == "problem"
                )


def _failures(results: Results) -> Iterator[Headline]:
    title = view.method_of(results).title
    for (status, reason), models in results.gaps.items():
        if status == FAILED.name:
            yield Headline(
                BROKEN, status, f"{title} has no result for {results.words.models(models)}. {reason}"
            )


def _of(results: Results) -> Iterator[Headline]:
    if results.has_findings:
        found = view.headlines(results)
        yield from found
        # Whatever a view leaves out, the home page must not say that its analysis found no problem.
        if not any(item.kind and item.kind.tone == "problem" for item in found):
            first = next((each for each in results.by_output.values() if each.problems), None)
            for finding in results.problems[:1] if results is first else []:
                yield Headline(CONTEXT, badge(finding), view.describe(results, finding))


def scorecard(domain: DomainCard, analyses: dict[str, Results]) -> Table:
    """Every installed analysis's questions, by model. What was not tested says so."""
    rows, links = [], {}
    task = domain.outcome.task
    for name in (
        name for name, spec in ANALYSES.items() if task in spec.tasks and domain.medium in spec.media
    ):
        if ANALYSES[name].only_with and name not in domain.analyses:
            continue
        results = analyses.get(name)
        questions = _questions(name, domain)
        untested = [NOT_TESTED] * len(questions)
        columns = [
            _cells(results, card.name) if results and questions else untested for card in domain.models
        ]
        for question, *cells in zip(questions, *columns, strict=True):
            rows.append((question.text, cells))
            if results and results.has_page:
                links[question.text] = name
    return Table(["Question", *(card.label for card in domain.models)], rows, links)


def _questions(analysis: str, domain: DomainCard) -> list[Question]:
    questions = view_of(stem_of(analysis, domain)).questions
    return [question for question in questions if domain.outcome.task in question.tasks]


@remembered
def _cells(results: Results, model: str) -> list[Entry]:
    """Questions cover only part of an analysis, and must not read as all-clear for the rest."""
    questions = _questions(results.analysis, results.words.whole.domain)
    first, *rest = cells = [_gravest_cell(question, results, model) for question in questions]
    if any(cell.problems for cell in cells):
        return cells
    own = (
        item for each in results.by_output.values() for item in each.problems if item.model in (model, None)
    )
    return [replace(first, others=problem_badges(own)), *rest]


def _gravest_cell(question: Question, results: Results, model: str) -> Entry:
    """Of the whole classifier where it was analysed, and else of the class that fares worst."""
    if results.output is None:
        return _cell(question, results, model)
    cells = {output: _cell(question, each, model) for output, each in results.by_output.items()}

    def rank(output: str | None) -> int:
        verdict = cells[output].verdict
        return GRAVEST_FIRST.index(verdict.tone) if verdict else len(GRAVEST_FIRST)

    worst = min(cells, key=rank)
    return replace(cells[worst], notes=(*cells[worst].notes, f"for {results.at(worst).words.positive}"))


def _cell(question: Question, results: Results, model: str) -> Entry:
    artifact = results.artifacts.get(None if question.of_table else model)
    if artifact and artifact.status == FAILED.name:
        return Entry("", verdict=status_badge(artifact.status, artifact.domain, artifact.analysis))
    with blamed_on(results):
        return question.cell(results, model) if artifact and artifact.status == "ok" else NOT_TESTED
