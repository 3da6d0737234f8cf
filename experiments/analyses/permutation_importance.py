"""What the model loses when one column is shuffled."""

import numpy as np

from auditfolio.experiments.context import Context, NotApplicable, Result
from auditfolio.experiments.stats import intervals
from auditfolio.experiments.stats.pairs import Pairs
from auditfolio.findings import Finding
from auditfolio.specs.settings import WithEffort


def run(context: Context[WithEffort]) -> Result:
    context.need_model()
    rows = context.sample(context.settings.effort.rows)
    if rows.y.all() or not rows.y.any():
        raise NotApplicable("The sampled rows all have one outcome. Raise effort.rows.")
    rng = context.rng()
    shuffles = np.array([rng.permutation(len(rows)) for _ in range(context.settings.effort.repeats)])
    # By the same route as the shuffled scores, so that an unused column loses exactly nothing.
    scores = context.model.predict_with(rows.x, 0, rows.x[None, :, 0])[0]
    auc, own_influence = intervals.auc_influence(rows.y, scores)
    pairs = Pairs(rows.people, rows.people[shuffles])
    findings: list[Finding] = []
    for index, column in enumerate(context.dataset.features):
        shuffled = context.model.predict_with(rows.x, index, rows.x[shuffles, index])
        aucs, influences = zip(*(intervals.auc_influence(rows.y, line) for line in shuffled), strict=True)
        losses = {
            "auc_drop": auc + own_influence - np.array(aucs)[:, None] - np.array(influences),
            "brier_rise": context.task.loss(rows.y, shuffled) - context.task.loss(rows.y, scores),
        }
        findings += [pairs.mean(loss).finding(metric, feature=column.name) for metric, loss in losses.items()]
    return Result(findings)
