"""The average treatment effect (ATE) of a feature on the model's errors, given the study's causal graph."""

import networkx as nx

from auditfolio.errors import UserError
from auditfolio.experiments.analyses.errors.families import family_of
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
    RESCORED,
    CausalQuestion,
    ErrorQuestion,
    Questions,
)
from auditfolio.study import Domain


def check(dataset: Dataset, settings: Questions, domain: Domain) -> None:
    """Raise UserError if a question under `errors` does not suit the task, its column or the graph.

    Without a graph, the treatment need not be in one. With no questions, nothing is checked.
    """
    for question in settings.errors:
        _check_kind(dataset, question)
        treatment_of(dataset, question)
        if settings.graph and question.treatment not in settings.observed_nodes:
            raise UserError(f"errors: {question.treatment!r} is not in the graph. Add its arrows.")


def _check_kind(dataset: Dataset, question: ErrorQuestion) -> None:
    """Raise UserError if there is no outcome, or the question's kind or `output` does not suit the task."""
    if not dataset.has_outcome:
        raise UserError(
            "errors: with no outcome, nobody knows which decisions are errors. Remove errors, or name the "
            "outcome under target.column."
        )
    kinds = family_of(dataset).kinds
    if question.kind not in kinds:
        raise UserError(
            f"errors: {question.kind} does not apply to {dataset.task_spec.phrase}. Set kind to "
            f"{' or '.join(kinds)}."
        )
    if question.output is not None:
        if not dataset.is_multiclass:
            raise UserError(
                f"errors: output names a class, and the target is {dataset.task_spec.phrase}. Remove it."
            )
        _class_of(dataset, question.output)


def _class_of(dataset: Dataset, output: str) -> str:
    """Return the label of the class that `output` names, or raise UserError."""
    return dataset.outcome.levels[dataset.outcome.code(output, "errors.output")]


def run(context: Context[Questions]) -> Result:
    """Answer each question under `errors` that names this output, or names none.

    Raises NotApplicable if there is no causal graph or no such question, or if nearly all rows with an
    outcome got the same decision.
    """
    if not context.settings.graph:
        raise NotApplicable("The study has no causal graph, which this analysis needs.")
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
            "Nearly all rows with an outcome got the same decision, so the causes of errors cannot be tested."
        )
    accounts = context.disclosure.accounts()
    responses = Responses(context)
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
    """Return one question's effects, by rescoring and by back-door adjustment.

    Rescoring gives the verdicts if the model can be called and the outcome cannot move with the treatment.
    Otherwise adjustment gives them. The other method's estimate, if there is one, is shown for comparison. A
    method that the graph does not allow gives `not_identified`. What is published is entered in `accounts`.
    """
    treatment = treatment_of(context.dataset, question)
    question_detail = CausalQuestion(question=number, kind=question.kind, **treatment.meaning)
    own_kind = question.kind, False
    findings = []
    observational_effects = question_detail.effects
    if context.model.scorer and _outcome_may_move(responses, question.treatment):
        (rescored,) = rescored_effects(
            responses, question, question_detail, {RESCORED.name: own_kind}, accounts
        )
        findings = [rescored if RESCORED.verdict(rescored.verdict) else rescored.updated(verdict=None)]
    elif context.model.scorer:
        findings = rescored_effects(responses, question, question_detail, question_detail.effects, accounts)
        observational_effects = {OBSERVED.name: own_kind}
    graph = study_graph(context.settings, [*context.model.inputs, context.dataset.target])
    if (adjusted := identify(context, graph, question.treatment)) is None:
        return findings + [
            Finding(metric=metric, verdict="not_identified", detail=question_detail)
            for metric in observational_effects
        ]
    comparison = Comparison(context, treatment, question_detail, adjusted)
    for metric, (kind, among_all) in observational_effects.items():
        findings += comparison.findings(metric, kind, among_all, accounts)
    return findings


def _outcome_may_move(responses: Responses, name: str) -> bool:
    """Whether the treatment `name` may affect the target, and the choice of rows does not hold that fixed.

    It is always False for classification. In a regression it is True if the graph has a path to the target,
    or leaves the target out. Rescoring holds the outcome fixed, so it would blame a model for following a
    real effect.
    """
    dataset = responses.context.dataset
    graph = responses.graph
    if family_of(dataset).fixes_outcome:
        return False
    return dataset.target not in graph or nx.has_path(graph, name, dataset.target)
