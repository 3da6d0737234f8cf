"""Shapley values on the probability scale: base + contributions = prediction."""

from collections.abc import Iterator

import numpy as np

from auditfolio.artifacts import Finding
from auditfolio.experiments import intervals
from auditfolio.experiments.analyses.case import Case, Result
from auditfolio.experiments.attribution import contributions, stratified
from auditfolio.experiments.data.bins import Bins
from auditfolio.experiments.data.column import MIN_PUBLISHED, Column
from auditfolio.experiments.people import predictions

BACKGROUND = 100
ORDERS_FOR_A_PERSON = 20
MIN_OVERALL_ROWS = 150


def run(case: Case) -> Result:
    case.need_model()
    model, names = case.model, case.dataset.feature_names
    background = case.dataset.test.x[stratified(model.scores, BACKGROUND)]
    base = model.predict(background).mean()
    findings = []
    if case.subjects:
        x = np.array([subject.x for subject in case.subjects])
        explained = contributions(model, background, x, ORDERS_FOR_A_PERSON, case.seed)
        for subject, prediction, values in zip(
            case.subjects, predictions(model, case.subjects), explained, strict=True
        ):
            findings += [Finding(metric="base", row=subject.row, value=base, n=len(background)), prediction]
            findings += [
                Finding(metric="contribution", row=subject.row, feature=name, value=value, n=len(background))
                for name, value in zip(names, values, strict=True)
            ]
    rows = case.sample(overall_rows(case.settings.effort.rows))
    overall = contributions(model, background, rows.x, 1, case.seed)
    sizes = np.abs(overall)
    for place, column in enumerate(case.dataset.features):
        findings += _by_value(column, rows.x[:, place], overall[:, place], rows.people)
    findings += [
        intervals.mean(size, rows.people).clipped(0, 1).finding("mean_absolute", feature=name)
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
        if intervals.head_count(people[within]) >= MIN_PUBLISHED:
            mean = intervals.mean(contributed[within], people[within])
            yield mean.finding(
                "mean_contribution", feature=column.name, at=int(code), detail={"state": bins.state(code)}
            )


def overall_rows(effort: int) -> int:
    return min(effort, max(MIN_OVERALL_ROWS, effort // 20))
