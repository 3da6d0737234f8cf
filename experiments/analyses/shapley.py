"""Shapley values on the probability scale: base + contributions = prediction."""

from collections.abc import Iterator

import numpy as np

from auditfolio.experiments.cases import predictions
from auditfolio.experiments.context import Context, Result
from auditfolio.experiments.data.bins import Bins
from auditfolio.experiments.data.column import Column
from auditfolio.experiments.models.attribution import contributions, stratified
from auditfolio.experiments.stats import intervals
from auditfolio.findings import Finding
from auditfolio.privacy_limits import MIN_PEOPLE
from auditfolio.specs.details import InState
from auditfolio.specs.settings import WithEffort

BACKGROUND = 100
ORDERS_FOR_A_PERSON = 20
MIN_OVERALL_ROWS = 150


def run(context: Context[WithEffort]) -> Result:
    context.need_model()
    model, names = context.model, context.dataset.feature_names
    background = context.dataset.test.x[stratified(model.scores, BACKGROUND)]
    base = model.predict(background).mean()
    findings = []
    if context.cases:
        x = np.array([case.x for case in context.cases])
        explained = contributions(model, background, x, ORDERS_FOR_A_PERSON, context.seed)
        for case, prediction, values in zip(
            context.cases, predictions(model, context.cases), explained, strict=True
        ):
            findings += [Finding(metric="base", row=case.row, value=base, n=len(background)), prediction]
            findings += [
                Finding(metric="contribution", row=case.row, feature=name, value=value, n=len(background))
                for name, value in zip(names, values, strict=True)
            ]
    rows = context.sample(overall_rows(context.settings.effort.rows))
    overall = contributions(model, background, rows.x, 1, context.seed)
    sizes = np.abs(overall)
    for index, column in enumerate(context.dataset.features):
        findings += _by_value(column, rows.x[:, index], overall[:, index], rows.people)
    findings += [
        intervals.mean(size, rows.people).clipped(0, model.output.span).finding("mean_absolute", feature=name)
        for name, size in zip(names, sizes.T, strict=True)
    ]
    return Result(findings)


def _by_value(
    column: Column, values: np.ndarray, contributed: np.ndarray, people: np.ndarray
) -> Iterator[Finding]:
    """The mean contribution in each range or level, since a dot for each row would publish the rows."""
    bins = Bins.of(column, values, 6)
    codes = bins.codes(values)
    for code in np.unique(codes):
        within = codes == code
        if intervals.head_count(people[within]) >= MIN_PEOPLE:
            mean = intervals.mean(contributed[within], people[within])
            yield mean.finding(
                "mean_contribution", feature=column.name, at=int(code), detail=InState(state=bins.state(code))
            )


def overall_rows(effort: int) -> int:
    return min(effort, max(MIN_OVERALL_ROWS, effort // 20))
