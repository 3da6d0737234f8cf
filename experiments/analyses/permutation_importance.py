"""What the model loses when one column is shuffled."""

import numpy as np

from auditfolio.experiments.context import Context, NotApplicable, Result
from auditfolio.experiments.stats.measures import Measure
from auditfolio.experiments.stats.pairs import Pairs
from auditfolio.findings import Finding
from auditfolio.specs.settings import WithEffort


def run(context: Context[WithEffort]) -> Result:
    context.need_model()
    rows = context.sample(context.settings.effort.rows, with_outcome=True)
    if len(np.unique(rows.y)) < 2:
        raise NotApplicable("The sampled rows all have one outcome. Raise effort.rows.")
    rng, repeats = context.rng(), context.settings.effort.repeats
    # A shuffle would lend each row's value equally often, whatever it weighs.
    shuffles = (
        np.array([rng.permutation(len(rows)) for _ in range(repeats)])
        if rows.weights is None
        else rows.design.draw((repeats, len(rows)), rng)
    )
    pairs = Pairs(rows.design, rows.people[shuffles])

    def merits(measure: Measure, scores: np.ndarray) -> np.ndarray:
        """For each row, a term whose mean is the measure, with the sign that makes higher better."""
        value, influence = measure.influence(rows.y, scores, rows.design)
        return (value + influence) * (1 if measure.higher_is_better else -1)

    # By the same route as the shuffled scores, so that an unused column loses exactly nothing.
    scores = context.model.predict_with(rows.x, 0, rows.x[None, :, 0])[0]
    before = {measure: merits(measure, scores) for measure in context.task.measures}
    findings: list[Finding] = []
    for index, column in enumerate(context.dataset.features):
        shuffled = context.model.predict_with(rows.x, index, rows.x[shuffles, index])
        for measure, own in before.items():
            lost = pairs.mean(own - np.array([merits(measure, line) for line in shuffled]))
            metric = f"{measure.name}_{'drop' if measure.higher_is_better else 'rise'}"
            findings.append(lost.finding(metric, feature=column.name))
    return Result(findings)
