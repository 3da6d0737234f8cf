"""Detects train-test leakage: whether a supplied model was fitted on the rows that it is audited on.

An AUC above that of cross-validation (a lead) raises the question. An honest model leads too if it had other
inputs or more training rows, so a `suspect` verdict needs those explanations to be ruled out.
"""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from auditfolio.experiments.analyses.performance.overfitting import tables, texts
from auditfolio.experiments.analyses.performance.overfitting.comparison import Judgement
from auditfolio.experiments.context import Context
from auditfolio.experiments.models.multiclass import Classifier
from auditfolio.experiments.privacy.withholding import withheld
from auditfolio.findings import Finding
from auditfolio.specs.analyses.performance import LeadBasis, Rivals
from auditfolio.specs.settings import Settings


def leakage_findings(context: Context[Settings]) -> Iterator[Finding]:
    """Yield the finding `auc_lead`: the model's lead in AUC over cross-validation on the same rows.

    Nothing is yielded for a trained model, for recorded decisions, in the runs for single classes, or for a
    text pipeline that its vocabulary clears. A model that cannot be tested is `not_applicable`, with the
    reason as its basis. A multiclass model is tested on its commonest class, and a regression on being above
    the median. A withheld lead keeps its verdict.
    """
    dataset = context.dataset
    model = context.model
    if context.whole or not model.card.supplied:
        return
    if not model.card.has_scores and model.scorer is None:
        if model.media:
            yield Finding(metric="auc_lead", verdict="not_applicable", detail=LeadBasis(basis="no_scores"))
        return
    rows = context.disclosure.outcome_rows
    class_name = None
    if isinstance(model, Classifier):
        commonest = int(np.bincount(dataset.test.y[rows]).argmax())
        class_name = dataset.outcome.levels[commonest]
        dataset = dataset.of_classes((commonest,))
        (model,) = model.outputs([(commonest,)])
    judge: Callable[[], Judgement | None]
    if dataset.media:
        judge = partial(texts.judge, context, dataset, model, rows)
    else:
        judge = partial(tables.judge, dataset, model, rows, context.rng())
    judgement = context.once(("overfitting", len(rows)), judge)
    if judgement is None:
        return
    comparison = judgement.comparison
    basis = LeadBasis(basis=judgement.basis)
    # The AUC of decisions is not among the figures that may be published.
    if comparison is None or not model.card.has_scores:
        yield Finding(metric="auc_lead", verdict=judgement.verdict, group=class_name, detail=basis)
        return
    detail = Rivals(
        auc=comparison.auc.value,
        cross_validated_auc=comparison.rival_auc,
        basis=judgement.basis,
        control_lead=judgement.control_lead,
    )
    finding = comparison.lead.finding("auc_lead", verdict=judgement.verdict, group=class_name, detail=detail)
    everyone = context.disclosure.everyone
    is_released = everyone.auc if context.dataset.has_binary_outcome else everyone.by_score
    yield finding if is_released else withheld(finding, basis)
