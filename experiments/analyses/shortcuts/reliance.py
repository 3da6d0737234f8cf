"""What a model leans on: the features that carry a gap between groups, and those that it would miss."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from auditfolio.experiments.analyses.shortcuts.proxies import large_groups
from auditfolio.experiments.context import Context
from auditfolio.experiments.data.dataset import Grouping, Rows
from auditfolio.experiments.data.design import Design
from auditfolio.experiments.data.points import typical
from auditfolio.experiments.models.attribution import contributions, stratified
from auditfolio.experiments.models.classes import Classifier
from auditfolio.experiments.models.model import Model
from auditfolio.experiments.stats import intervals
from auditfolio.findings import Finding
from auditfolio.specs.analyses.shortcuts import LEANS_ON_DATE, BetweenGroups, Filled
from auditfolio.specs.settings import WithEffort

GROUP_ROWS = 60
BACKGROUND = 15
# Weighted rows are drawn this often, to stand for rows of equal weight.
DRAWS = 20_000
# The metric for a loss by each task's main measure.
LOSSES = {"auc": "auc_lost", "rmse": "rmse_added"}
# A model leans on a column whose loss surely costs this much AUC or accuracy, or this share of an amount's
# scale. Less would not change what a reader makes of its errors.
LEANS = 0.01


def carriers(context: Context[WithEffort], grouping: Grouping) -> Iterator[Finding]:
    """Split the gap in mean score between the reference and the group furthest from it among the features."""
    test, outputs = context.dataset.test, _outputs(context)
    members = {code: np.flatnonzero(grouping.codes == code) for code in large_groups(grouping)}
    if grouping.reference not in members or len(members) < 2:
        return

    def gap(output: str | None, code: int) -> intervals.Estimate:
        sides = members[code], members[grouping.reference]
        return intervals.difference(
            *(intervals.mean(outputs[output].scores[side], test.design[side]) for side in sides)
        )

    gaps = {
        (output, code): gap(output, code)
        for output in outputs
        for code in set(members) - {grouping.reference}
    }
    output, furthest = max(gaps, key=lambda pair: abs(gaps[pair].value))
    model = outputs[output]
    fields: dict[str, Any] = {
        "output": output,
        "group": grouping.labels[furthest],
        "detail": BetweenGroups(attribute=grouping.name, reference=grouping.labels[grouping.reference]),
    }
    yield gaps[output, furthest].finding("score_gap", **fields)

    def sample(rows: np.ndarray, count: int) -> np.ndarray:
        pool = rows[_as_weighed(test.design[rows], context.rng())]
        return np.asarray(pool[stratified(model.scores[pool], count)])

    samples = [sample(members[code], GROUP_ROWS) for code in (furthest, grouping.reference)]
    background = test.x[sample(np.arange(len(test)), BACKGROUND)]
    values = contributions(model, background, test.x[np.concatenate(samples)], 1, context.seed)
    for name, column in zip(context.dataset.feature_names, values.T, strict=True):
        means = (
            intervals.mean(part, Design(test.people[rows]))
            for part, rows in zip(np.split(column, [len(samples[0])]), samples, strict=True)
        )
        yield intervals.difference(*means).finding("carries", feature=name, **fields)


def _outputs(context: Context[WithEffort]) -> dict[str | None, Model]:
    """Of several classes, the positive ones together; or each, if the study names none."""
    model, column = context.model, context.dataset.outcome
    if not isinstance(model, Classifier):
        return {None: model}
    positive = {column.code(level, "target.positive") for level in context.task.target.positive or []}
    each: list[tuple[int, ...]] = [(place,) for place in range(len(column.levels))]
    sets = [tuple(sorted(positive))] if positive else each
    names = (" or ".join(column.levels[place] for place in members) for members in sets)
    return dict(zip(names, model.outputs(sets), strict=True))


def _as_weighed(design: Design, rng: np.random.Generator) -> np.ndarray:
    """Places of rows that count alike."""
    return np.arange(len(design)) if design.weights is None else design.draw(DRAWS, rng)


def unavailable(context: Context[WithEffort]) -> Iterator[Finding]:
    """The column is left empty where the table has gaps in it, and else filled with its typical value."""
    size, model, is_amount = context.settings.effort.rows, context.model, context.dataset.is_amount
    rows = context.sample(size)
    judged = rows if rows.labelled.all() else context.sample(size, with_outcome=True)
    usual = _as_weighed(rows.design, context.rng())
    for index, column in enumerate(context.dataset.features):
        filler = np.nan if column.has_gaps else typical(column, rows.x[usual, index])
        if np.isnan(filler) and not column.has_gaps:
            continue
        fields: dict[str, Any] = {"feature": column.name, "detail": Filled(filled_with=column.cell(filler))}
        _, decisions = answers = _with_and_without(model, rows, index, filler)
        if len(np.unique(judged.y)) > 1:
            known = answers if judged is rows else _with_and_without(model, judged, index, filler)
            loss = _loss(context, judged, *known)
            is_untested = column.kind == "date" and context.dataset.held_out_at_random
            leans = is_untested and loss.interval[0] > LEANS * (model.output.scale if is_amount else 1)
            yield loss.updated(**fields, verdict=LEANS_ON_DATE.name if leans else None)
        if decisions is not None:
            yield intervals.rate(np.not_equal(*decisions), rows.design).finding("decisions_changed", **fields)


def _with_and_without(
    model: Model, rows: Rows, index: int, filler: float
) -> tuple[np.ndarray, np.ndarray | None]:
    """Two lines of scores, and two of decisions if the model makes any."""
    lines = np.array([rows.x[:, index], np.full(len(rows), filler)])
    scores = model.predict_with(rows.x, index, lines)
    return scores, model.decide_with(rows.x, index, lines, scores) if model.rule else None


def _loss(
    context: Context[WithEffort], rows: Rows, scores: np.ndarray, decisions: np.ndarray | None
) -> Finding:
    if isinstance(context.model, Classifier):
        before, after = np.asarray(decisions == rows.y, float)
        return intervals.mean(before - after, rows.design).finding("accuracy_lost")
    measure = context.task.measures[0]
    return measure.lead(rows.y, scores[0], scores[1], rows.design).finding(LOSSES[measure.name])
