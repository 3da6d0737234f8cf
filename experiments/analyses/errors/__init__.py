"""Does a feature cause errors, if the study's graph is right?"""

import networkx as nx

from auditfolio.errors import UserError
from auditfolio.experiments.analyses.errors.observed import Comparison, identify
from auditfolio.experiments.analyses.errors.rescored import rescored_effects
from auditfolio.experiments.analyses.errors.treatments import treatment_of
from auditfolio.experiments.causal.graph import study_graph
from auditfolio.experiments.causal.responses import Responses
from auditfolio.experiments.context import Context, NotApplicable, Result
from auditfolio.experiments.data.dataset import Dataset
from auditfolio.experiments.privacy.accounts import Accounts
from auditfolio.findings import Finding
from auditfolio.specs.analyses.errors import (
    OBSERVED,
    OF_AMOUNTS,
    OF_DECISIONS,
    RESCORED,
    Asked,
    ErrorQuestion,
    Questions,
)
from auditfolio.specs.spec import TASK_WORDS
from auditfolio.study import Domain


def check(dataset: Dataset, settings: Questions, domain: Domain) -> None:
    for question in settings.errors:
        _check_kind(dataset, question)
        treatment_of(dataset, question)
        if settings.graph and question.treatment not in settings.observed_nodes:
            raise UserError(f"errors: {question.treatment!r} is not in the graph. Add its arrows.")


def _check_kind(dataset: Dataset, question: ErrorQuestion) -> None:
    if dataset.task == "no_outcome":
        raise UserError(
            "errors: with no outcome, nobody knows which decisions are errors. Remove errors, or name the "
            "outcome under target.column."
        )
    if question.kind not in (kinds := OF_AMOUNTS if dataset.is_amount else OF_DECISIONS):
        raise UserError(
            f"errors: {question.kind} does not apply to {TASK_WORDS[dataset.task]}. Set kind to "
            f"{' or '.join(kinds)}."
        )
    if question.output is not None:
        if dataset.task != "multiclass":
            raise UserError(
                f"errors: output names a class, and the target is {TASK_WORDS[dataset.task]}. Remove it."
            )
        _class_of(dataset, question.output)


def _class_of(dataset: Dataset, output: str) -> str:
    return dataset.outcome.levels[dataset.outcome.code(output, "errors.output")]


def run(context: Context[Questions]) -> Result:
    if not context.settings.graph:
        raise NotApplicable("The study has no causal graph, and without one there is no causal claim.")
    if not context.settings.errors:
        raise NotApplicable("The study asks no question under errors.")
    questions = {
        number: question
        for number, question in enumerate(context.settings.errors, 1)
        if question.output is None
        or _class_of((context.whole or context).dataset, question.output) == context.output
    }
    if not questions:
        raise NotApplicable("No question under errors is about this class.")
    if context.outcome_follows_decision:
        raise NotApplicable(
            "All or nearly all rows that have an outcome got the same decision, so what causes errors cannot "
            "be asked."
        )
    accounts, responses = context.disclosure.accounts(), Responses(context)
    return Result(
        [
            finding.updated(feature=question.treatment)
            for number, question in questions.items()
            for finding in _answer(context, number, question, responses, accounts)
        ]
    )


def _answer(
    context: Context[Questions],
    number: int,
    question: ErrorQuestion,
    responses: Responses,
    accounts: Accounts,
) -> list[Finding]:
    """The effects that bear the verdicts; and beside them, where the model can be called, the other
    method's."""
    treatment = treatment_of(context.dataset, question)
    asked = Asked(question=number, kind=question.kind, **treatment.meaning)
    own_kind = question.kind, False
    found, to_compare = [], asked.effects
    if context.model.scorer and _outcome_may_move(responses, question.treatment):
        (rescored,) = rescored_effects(responses, question, asked, {RESCORED.name: own_kind}, accounts)
        found = [rescored if RESCORED.verdict(rescored.verdict) else rescored.updated(verdict=None)]
    elif context.model.scorer:
        found = rescored_effects(responses, question, asked, asked.effects, accounts)
        to_compare = {OBSERVED.name: own_kind}
    graph = study_graph(context.settings, [*context.model.inputs, context.dataset.target])
    if (adjusted := identify(context, graph, question.treatment)) is None:
        return found + [
            Finding(metric=metric, verdict="not_identified", detail=asked) for metric in to_compare
        ]
    comparison = Comparison(context, treatment, asked, adjusted)
    for metric, (kind, among_all) in to_compare.items():
        found += comparison.findings(metric, kind, among_all, accounts)
    return found


def _outcome_may_move(responses: Responses, name: str) -> bool:
    """Whether it is an amount that the graph does not keep apart from the treatment.

    Rescoring holds the outcome still, so it would blame a model for following a real effect, and clear one
    that ignores it.
    """
    dataset, graph = responses.context.dataset, responses.graph
    return dataset.is_amount and (dataset.target not in graph or nx.has_path(graph, name, dataset.target))
