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
    """A headline, with the results that it comes from."""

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
        """The remedies that the domain's analyses offer for it, as (link text, their results, finding)."""
        finding = self.finding
        if not finding:
            return []
        offers = ((sibling, view.remedy(sibling, finding)) for sibling in self.results.siblings.values())
        return [(offer[0], sibling, offer[1]) for sibling, offer in offers if offer]


@dataclass(frozen=True)
class Digest:
    """The headlines of some domains, split by kind, each list in order of decreasing weight."""

    problems: list[Placed]
    open_questions: list[Placed]
    context: list[Placed]
    # The number of scorecard questions, and of those where no model has a problem but some has no answer.
    questions: int
    unanswered: int
    domains: list[DomainCard]


def digest(audits: list[Audit]) -> Digest:
    """Sort these domains' headlines into problems, open questions and context."""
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
    """Return the scorecard's questions that every model passes."""
    return [
        question
        for question, cells in table.rows
        if all(cell.verdict and cell.verdict.tone == "pass" and not cell.others for cell in cells)
    ]


def by_topic(analyses: dict[str, Results]) -> dict[Topic, list[Results]]:
    """Group the analyses that have a page by topic, leaving out empty topics."""
    found: dict[Topic, list[Results]] = {topic: [] for topic in Topic}
    for results in (results for results in analyses.values() if results.has_page):
        found[topic_of(results.analysis)].append(results)
    return {topic: listed for topic, listed in found.items() if listed}


def topic_of(analysis: str) -> Topic:
    """Return the analysis's topic, or OTHER if it is no longer installed."""
    return ANALYSES[analysis].topic if analysis in ANALYSES else Topic.OTHER


def _placed(audits: list[Audit]) -> Iterator[Placed]:
    """Yield every headline of these domains, including those about failed analyses."""
    for _, analyses in audits:
        for first in analyses.values():
            yield from (Placed(first, item) for item in (*_failures(first), *_headlines(first)))
            # The other classes add only their problems. Anything else would repeat for every class.
            for results in list(first.by_output.values())[1:]:
                yield from (
                    Placed(results, item)
                    for item in _headlines(results)
                    if item.kind and item.kind.tone == "problem"
                )


def _failures(results: Results) -> Iterator[Headline]:
    """Yield a headline for each reason why the analysis failed for some models."""
    title = view.method_of(results).title
    for (status, reason), models in results.gaps.items():
        if status == FAILED.name:
            yield Headline(
                BROKEN, status, f"{title} has no result for {results.words.models(models)}. {reason}"
            )


def _headlines(results: Results) -> Iterator[Headline]:
    """Yield the view's headlines. If none is a problem, the first output with a problem adds one."""
    if results.has_findings:
        found = view.headlines(results)
        yield from found
        # Whatever a view leaves out, the home page must not say that its analysis found no problem.
        if not any(item.kind and item.kind.tone == "problem" for item in found):
            first = next((each for each in results.by_output.values() if each.problems), None)
            if results is first:
                finding = results.problems[0]
                yield Headline(CONTEXT, badge(finding), view.describe(results, finding))


def scorecard(domain: DomainCard, analyses: dict[str, Results]) -> Table:
    """Return the scorecard: a row for each question that applies to the domain, and a column for each model.

    Questions of installed analyses that were not run show "not tested".
    """
    rows = []
    links = {}
    task = domain.outcome.task
    for name, spec in ANALYSES.items():
        if task not in spec.tasks or domain.medium not in spec.media:
            continue
        if spec.only_with and name not in domain.analyses:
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
    """Return the analysis's scorecard questions that apply to the domain's task."""
    questions = view_of(stem_of(analysis, domain)).questions
    return [question for question in questions if domain.outcome.task in question.tasks]


@remembered
def _cells(results: Results, model: str) -> list[Entry]:
    """Return one model's cell for each of the analysis's questions.

    Questions cover only part of an analysis. If no cell shows a problem, the first gets badges for the
    model's other problems, so that the cells do not read as an all-clear.
    """
    questions = _questions(results.analysis, results.words.whole.domain)
    cells = [_gravest_cell(question, results, model) for question in questions]
    first, *rest = cells
    if any(cell.problems for cell in cells):
        return cells
    own = (
        item for each in results.by_output.values() for item in each.problems if item.model in (model, None)
    )
    return [replace(first, others=problem_badges(own)), *rest]


def _gravest_cell(question: Question, results: Results, model: str) -> Entry:
    """Return the cell for the whole model or, if it was analysed class by class, for its worst class."""
    if results.output is None:
        return _cell(question, results, model)
    cells = {output: _cell(question, each, model) for output, each in results.by_output.items()}

    def rank(output: str | None) -> int:
        verdict = cells[output].verdict
        return GRAVEST_FIRST.index(verdict.tone) if verdict else len(GRAVEST_FIRST)

    worst = min(cells, key=rank)
    return replace(cells[worst], notes=(*cells[worst].notes, f"for {results.at(worst).words.positive}"))


def _cell(question: Question, results: Results, model: str) -> Entry:
    """Return the question's cell for one model and output, or a "failed" or "not tested" cell."""
    artifact = results.artifacts.get(None if question.of_table else model)
    if artifact and artifact.status == FAILED.name:
        return Entry("", verdict=status_badge(artifact.status, artifact.domain, artifact.analysis))
    with blamed_on(results):
        return question.cell(results, model) if artifact and artifact.status == "ok" else NOT_TESTED
