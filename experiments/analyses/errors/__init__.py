"""Does a feature cause false negatives or false positives, if the study's graph is right?"""

from auditfolio.errors import UserError
from auditfolio.experiments.analyses.errors.observed import Comparison, identify
from auditfolio.experiments.analyses.errors.rescored import rescored_effects
from auditfolio.experiments.analyses.errors.treatments import treatment_of
from auditfolio.experiments.causal.graph import study_graph
from auditfolio.experiments.causal.responses import Responses
from auditfolio.experiments.context import Context, NotApplicable, Result
from auditfolio.experiments.data.dataset import Dataset
from auditfolio.findings import Finding
from auditfolio.specs.analyses.errors import OBSERVED, Asked, Questions
from auditfolio.study import Domain


def check(dataset: Dataset, settings: Questions, domain: Domain) -> None:
    for question in settings.errors:
        treatment_of(dataset, question)
        if settings.graph and question.treatment not in settings.observed_nodes:
            raise UserError(f"errors: {question.treatment!r} is not in the graph. Add its arrows.")


def run(context: Context[Questions]) -> Result:
    if not context.settings.graph:
        raise NotApplicable("The study has no causal graph, and without one there is no causal claim.")
    if not context.settings.errors:
        raise NotApplicable("The study asks no question under errors.")
    graph = study_graph(context.settings, [*context.model.inputs, context.dataset.target])
    findings, accounts, responses = [], context.disclosure.accounts(), Responses(context)
    for number, question in enumerate(context.settings.errors, 1):
        treatment = treatment_of(context.dataset, question)
        asked = Asked(question=number, kind=question.kind, **treatment.meaning)
        found, to_compare = [], asked.effects
        if context.model.scorer:
            found = rescored_effects(responses, question, asked, accounts)
            to_compare = {OBSERVED.name: (question.kind, False)}
        adjusted = identify(context, graph, question.treatment)
        for metric, (kind, among_all) in to_compare.items():
            if adjusted is None:
                found.append(Finding(metric=metric, verdict="not_identified", detail=asked))
            else:
                found += Comparison(context, treatment, asked, adjusted).findings(
                    metric, kind, among_all, accounts
                )
        findings += [finding.updated(feature=question.treatment) for finding in found]
    return Result(findings)
