"""Shapley values in the output's own units: base + contributions = prediction."""

from collections.abc import Iterator

import numpy as np

from auditfolio.experiments.cases import predictions
from auditfolio.experiments.context import Context, Result
from auditfolio.experiments.data.bins import Bins
from auditfolio.experiments.models.attribution import (
    by_shap,
    contributions,
    drawn_backgrounds,
    pairwise,
    stratified,
)
from auditfolio.experiments.models.classes import Classifier
from auditfolio.experiments.stats.pairs import Pairs
from auditfolio.findings import Finding
from auditfolio.privacy_limits import MIN_PEOPLE
from auditfolio.specs.details import InState
from auditfolio.specs.settings import WithEffort

BACKGROUND = 100
ORDERS_FOR_A_PERSON = 20
MIN_OVERALL_ROWS = 150
RANGES = 6


def run(context: Context[WithEffort]) -> Result:
    context.need_model()
    model, names = context.model, context.dataset.feature_names
    test, whole = context.dataset.test, (context.whole or context).model
    # All classes share one background, so that their bases add up to 1, and each feature's values to 0.
    chances = whole.held_out if isinstance(whole, Classifier) else None
    background = test.x[stratified(model.ranking, BACKGROUND, test.weights, chances)]
    base = model.predict(background).mean()
    findings = []
    if context.cases:
        x = np.array([case.x for case in context.cases])
        explain = contributions if model.fast else by_shap
        explained = explain(model, background, x, ORDERS_FOR_A_PERSON, context.seed)
        for case, prediction, values in zip(
            context.cases, predictions(model, context.cases), explained, strict=True
        ):
            findings += [Finding(metric="base", row=case.row, value=base, n=len(background)), prediction]
            findings += [
                Finding(metric="contribution", row=case.row, feature=name, value=value, n=len(background))
                for name, value in zip(names, values, strict=True)
            ]
    return Result([*findings, *_overall(context)])


def _overall(context: Context[WithEffort]) -> Iterator[Finding]:
    """Each row has a background of its own, as the error of a shared one would never average out."""
    model, test, rng = context.model, context.dataset.test, context.rng()
    rows = context.sample(overall_rows(context.settings.effort.rows))
    backgrounds = drawn_backgrounds(model.ranking, BACKGROUND, len(rows), rng, test.weights)
    steps = pairwise(model, rows.x, test.x, backgrounds, rng)
    pairs = Pairs(rows.design, test.people[backgrounds])
    for index, column in enumerate(context.dataset.features):
        own = steps[:, :, index]
        size = pairs.mean(own * np.sign(own.mean(0))).clipped(0, model.output.span)
        yield size.finding("mean_absolute", feature=column.name)
        # The mean contribution in each range or level, since a dot for each row would publish the rows.
        bins = Bins.of(column, rows.x[:, index], RANGES)
        codes = bins.codes(rows.x[:, index])
        for code in np.unique(codes):
            if rows.design[within := codes == code].head_count >= MIN_PEOPLE:
                yield pairs.mean(own, within).finding(
                    "mean_contribution",
                    feature=column.name,
                    at=int(code),
                    detail=InState(state=bins.state(code)),
                )


def overall_rows(effort: int) -> int:
    return min(effort, max(MIN_OVERALL_ROWS, effort // 20))
