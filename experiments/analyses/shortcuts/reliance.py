"""What a model relies on: the features behind a difference between groups, and those it needs most."""

import re
from collections.abc import Iterator
from typing import Any

import numpy as np

from auditfolio.experiments.analyses.shortcuts.proxies import large_groups
from auditfolio.experiments.context import Context
from auditfolio.experiments.data.column import Column
from auditfolio.experiments.data.dataset import Grouping, Rows
from auditfolio.experiments.data.design import Design
from auditfolio.experiments.data.parsing.spelling import words_in
from auditfolio.experiments.data.points import typical
from auditfolio.experiments.models.attribution import contributions, stratified
from auditfolio.experiments.models.model import Model
from auditfolio.experiments.models.multiclass import Classifier
from auditfolio.experiments.stats import intervals
from auditfolio.findings import Finding
from auditfolio.specs.analyses.shortcuts import LEANS_ON_DATE, BetweenGroups, Filled
from auditfolio.specs.settings import WithEffort

ROWS_PER_GROUP = 60
BACKGROUND_ROWS = 15
# Weighted rows are resampled to this many rows of equal weight.
DRAWS = 20_000
# The metric for a loss by each task's main measure.
LOSSES = {"auc": "auc_lost", "rmse": "rmse_added"}
# A model leans on a column whose loss surely costs this much AUC or accuracy, or this share of a regression
# target's scale. Less would not change what a reader makes of its errors.
LEANS = 0.01
# The ranges of dates that are stored as numbers: years, months such as 202503, and Unix seconds or
# milliseconds.
NUMERIC_DATES = ((1900, 2100), (190_001, 210_012), (1e9, 2.2e9), (1e12, 2.2e12))
# A year with such a word in its name describes a person or a thing, and does not date the row.
OF_ORIGIN = re.compile(r"birth\w*|born|[dy]ob|buil[dt]|construct\w*|remod\w*|renovat\w*|manufactur\w*|model")


def explain_group_difference(context: Context[WithEffort], grouping: Grouping) -> Iterator[Finding]:
    """Yield the largest difference in mean score from the reference group, then each feature's part in it.

    For multiclass, it is the largest over the scores of `_outputs` too. A part is the difference between the
    two groups' mean Shapley values on a small sample, so the parts need not sum to the whole. Nothing is
    yielded unless the reference and another named group are large enough.
    """
    test = context.dataset.test
    outputs = _outputs(context)
    members = {code: np.flatnonzero(grouping.codes == code) for code in large_groups(grouping)}
    if grouping.reference not in members or len(members) < 2:
        return

    def mean_difference(output: str | None, code: int) -> intervals.Estimate:
        sides = members[code], members[grouping.reference]
        return intervals.difference(
            *(intervals.mean(outputs[output].scores[side], test.design[side]) for side in sides)
        )

    differences = {
        (output, code): mean_difference(output, code)
        for output in outputs
        for code in set(members) - {grouping.reference}
    }
    output, furthest = max(differences, key=lambda pair: abs(differences[pair].value))
    model = outputs[output]
    fields: dict[str, Any] = {
        "output": output,
        "group": grouping.labels[furthest],
        "detail": BetweenGroups(attribute=grouping.name, reference=grouping.labels[grouping.reference]),
    }
    yield differences[output, furthest].finding("score_gap", **fields)

    def sample(rows: np.ndarray, count: int) -> np.ndarray:
        """Return `count` of these row indices, drawn by weight and spread evenly over the scores."""
        pool = rows[_resample_by_weight(test.design[rows], context.rng())]
        return np.asarray(pool[stratified(model.scores[pool], count)])

    samples = [sample(members[code], ROWS_PER_GROUP) for code in (furthest, grouping.reference)]
    background = test.x[sample(np.arange(len(test)), BACKGROUND_ROWS)]
    values = contributions(model, background, test.x[np.concatenate(samples)], 1, context.seed)
    for name, column in zip(context.dataset.feature_names, values.T, strict=True):
        means = (
            intervals.mean(part, Design(test.people[rows]))
            for part, rows in zip(np.split(column, [len(samples[0])]), samples, strict=True)
        )
        yield intervals.difference(*means).finding("carries", feature=name, **fields)


def _outputs(context: Context[WithEffort]) -> dict[str | None, Model]:
    """Return the scores to compare, by name.

    For multiclass, that is the positive classes together, or each class if the study names none. Otherwise it
    is the model itself, under None.
    """
    model = context.model
    column = context.dataset.outcome
    if not isinstance(model, Classifier):
        return {None: model}
    positive = {column.code(level, "target.positive") for level in context.task.target.positive or []}
    each: list[tuple[int, ...]] = [(code,) for code in range(len(column.levels))]
    sets = [tuple(sorted(positive))] if positive else each
    names = (" or ".join(column.levels[code] for code in members) for members in sets)
    return dict(zip(names, model.outputs(sets), strict=True))


def _resample_by_weight(design: Design, rng: np.random.Generator) -> np.ndarray:
    """Return row indices that can be treated as unweighted: all rows, or a weighted resample."""
    return np.arange(len(design)) if design.weights is None else design.draw(DRAWS, rng)


def unavailable(context: Context[WithEffort]) -> Iterator[Finding]:
    """Yield, for each feature, the performance lost and the decisions changed when it is unavailable.

    A feature that has missing values in the table is set to missing. Any other gets its typical value, or is
    skipped if it has none. The loss needs outcomes that vary, and the changes need a model that makes
    decisions. A clear loss from a date gets the verdict LEANS_ON_DATE if the rows were held out at random.
    """
    size = context.settings.effort.rows
    model = context.model
    min_loss = LEANS * (model.output.scale if context.dataset.is_amount else 1)
    rows = context.sample(size)
    labelled = rows if rows.labelled.all() else context.sample(size, with_outcome=True)
    resampled = _resample_by_weight(rows.design, context.rng())
    for index, column in enumerate(context.dataset.features):
        fill_value = np.nan if column.has_missing else typical(column, rows.x[resampled, index])
        if np.isnan(fill_value) and not column.has_missing:
            continue
        fields: dict[str, Any] = {
            "feature": column.name,
            "detail": Filled(filled_with=column.cell(fill_value)),
        }
        predictions = _with_and_without(model, rows, index, fill_value)
        _, decisions = predictions
        if len(np.unique(labelled.y)) > 1:
            labelled_predictions = (
                predictions if labelled is rows else _with_and_without(model, labelled, index, fill_value)
            )
            loss = _loss(context, labelled, *labelled_predictions)
            is_untested = _is_date(column) and context.dataset.held_out_at_random
            leans = is_untested and loss.interval[0] > min_loss
            yield loss.updated(**fields, verdict=LEANS_ON_DATE.name if leans else None)
        if decisions is not None:
            yield intervals.rate(np.not_equal(*decisions), rows.design).finding("decisions_changed", **fields)


def _is_date(column: Column) -> bool:
    """Whether the column holds dates, or numbers that all look like the dates of the rows."""
    if column.kind != "number":
        return column.kind == "date"
    is_in_range = any(first <= column.low and column.high <= last for first, last in NUMERIC_DATES)
    return is_in_range and not any(map(OF_ORIGIN.fullmatch, words_in(column.name)))


def _with_and_without(
    model: Model, rows: Rows, index: int, fill_value: float
) -> tuple[np.ndarray, np.ndarray | None]:
    """Return scores and decisions, each 2 × rows: as they are, then with the feature set to `fill_value`.

    The decisions are None if the model makes none.
    """
    values = np.array([rows.x[:, index], np.full(len(rows), fill_value)])
    scores = model.predict_with(rows.x, index, values)
    return scores, model.decide_with(rows.x, index, values, scores) if model.rule else None


def _loss(
    context: Context[WithEffort], rows: Rows, scores: np.ndarray, decisions: np.ndarray | None
) -> Finding:
    """Return the paired loss in the task's main measure or, for multiclass, in accuracy.

    `scores` and `decisions` are 2 × rows: with the feature, and then without it.
    """
    if isinstance(context.model, Classifier):
        before, after = np.asarray(decisions == rows.y, float)
        return intervals.mean(before - after, rows.design).finding("accuracy_lost")
    measure = context.task.measures[0]
    return measure.lead(rows.y, scores[0], scores[1], rows.design).finding(LOSSES[measure.name])
