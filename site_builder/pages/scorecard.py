"""The scorecard: a row for each question that the views ask, and a column for each model."""

from dataclasses import replace

from auditfolio.results.artifacts import DomainCard
from auditfolio.site_builder.components.badges import GRAVEST_FIRST, problem_badges, status_badge
from auditfolio.site_builder.components.scorecard import Question
from auditfolio.site_builder.components.tables import NOT_TESTED, Entry, Table
from auditfolio.site_builder.memory import remembered
from auditfolio.site_builder.results import Results, stem_of
from auditfolio.site_builder.view import blamed_on, view_of
from auditfolio.specs.registry import ANALYSES
from auditfolio.specs.spec import FAILED

DOES_NOT_APPLY = Entry("Does not apply")


def scorecard(domain: DomainCard, analyses: dict[str, Results]) -> Table:
    """Return the scorecard: a row for each question that applies to the domain, and a column for each model.

    Questions of installed analyses that were not run show "not tested", but an `only_with` analysis that the
    domain does not list has no rows. An untested question that does not apply to a model says so, and is
    dropped if that holds for every model.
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
        for question, *answers in zip(questions, *columns, strict=True):
            cells = [
                DOES_NOT_APPLY if cell == NOT_TESTED and not question.applies_to(domain, card) else cell
                for card, cell in zip(domain.models, answers, strict=True)
            ]
            if cells and all(cell is DOES_NOT_APPLY for cell in cells):
                continue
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
    model's other problems, so that the cells do not read as an all-clear. The analysis must have at least one
    question.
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
    """Return the cell for the whole model or, if it was analysed class by class, for its worst class.

    In the second case, the cell gains a note that names the class.
    """
    if results.output is None:
        return _cell(question, results, model)
    cells = {output: _cell(question, each, model) for output, each in results.by_output.items()}

    def rank(output: str | None) -> int:
        verdict = cells[output].verdict
        return GRAVEST_FIRST.index(verdict.tone) if verdict else len(GRAVEST_FIRST)

    worst = min(cells, key=rank)
    return replace(cells[worst], notes=(*cells[worst].notes, f"for {results.at(worst).words.positive}"))


def _cell(question: Question, results: Results, model: str) -> Entry:
    """Return the question's cell for one model and output, or a "failed" or "not tested" cell.

    It is "not tested" if the artifact is missing, or neither succeeded nor failed. A question about the table
    reads the table's artifact. Raises ViewError if the view fails.
    """
    artifact = results.artifacts.get(None if question.of_table else model)
    if artifact and artifact.status == FAILED.name:
        return Entry("", verdict=status_badge(artifact.status, artifact.domain, artifact.analysis))
    with blamed_on(results):
        return question.cell(results, model) if artifact and artifact.status == "ok" else NOT_TESTED


def passed(table: Table) -> list[str]:
    """Return the scorecard's questions that every model passes.

    Every cell must have a passing badge, and no badges for other problems. A question that is untested for
    one model, or does not apply to it, is therefore left out.
    """
    return [
        question
        for question, cells in table.rows
        if all(cell.verdict and cell.verdict.tone == "pass" and not cell.others for cell in cells)
    ]
