"""Permutation importance: the performance that the model loses when one feature is shuffled."""

import numpy as np

from auditfolio.experiments.context import Context, NotApplicable, Result
from auditfolio.experiments.stats.measures import Measure
from auditfolio.experiments.stats.pairs import Pairs
from auditfolio.findings import Finding
from auditfolio.specs.settings import WithEffort


def run(context: Context[WithEffort]) -> Result:
    """Return each feature's importance under each of the task's measures. Higher means more important.

    The metric is the measure's name with `_drop` or `_rise`. It uses a sample of the held-out rows that have
    an outcome. Raises NotApplicable if the sampled rows all have one outcome, or if the model cannot be
    called. The importance is the loss of performance when the feature is shuffled, averaged over
    `effort.repeats`. With row weights, its values are instead drawn in proportion to them.
    """
    context.need_model()
    rows = context.sample(context.settings.effort.rows, with_outcome=True)
    if len(np.unique(rows.y)) < 2:
        raise NotApplicable("The sampled rows all have one outcome. Raise effort.rows.")
    rng = context.rng()
    repeats = context.settings.effort.repeats
    # With weights, values are drawn in proportion to them. A permutation would use each equally often.
    shuffles = (
        np.array([rng.permutation(len(rows)) for _ in range(repeats)])
        if rows.weights is None
        else rows.design.draw((repeats, len(rows)), rng)
    )
    pairs = Pairs(rows.design, rows.people[shuffles])

    def row_performance(measure: Measure, scores: np.ndarray) -> np.ndarray:
        """Return one term per row, whose mean is the measure, signed so that higher is better."""
        value, influence = measure.influence(rows.y, scores, rows.design)
        return (value + influence) * (1 if measure.higher_is_better else -1)

    # Scored by the same code as the shuffled rows, so that an unused column has an importance of exactly 0.
    scores = context.model.predict_with(rows.x, 0, rows.x[None, :, 0])[0]
    before = {measure: row_performance(measure, scores) for measure in context.task.measures}
    findings: list[Finding] = []
    for index, column in enumerate(context.dataset.features):
        shuffled = context.model.predict_with(rows.x, index, rows.x[shuffles, index])
        for measure, baseline in before.items():
            importance = pairs.mean(
                baseline - np.array([row_performance(measure, repeat) for repeat in shuffled])
            )
            metric = f"{measure.name}_{'drop' if measure.higher_is_better else 'rise'}"
            findings.append(importance.finding(metric, feature=column.name))
    return Result(findings)
