"""Leaks and proxies in the table; and for a model, what carries a disparity and what it cannot do without."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from auditfolio.experiments.analyses.shortcuts.leaks import leaks
from auditfolio.experiments.analyses.shortcuts.lift import lift_shares
from auditfolio.experiments.analyses.shortcuts.proxies import large_groups, proxies
from auditfolio.experiments.context import Context, Result
from auditfolio.experiments.data.dataset import Grouping
from auditfolio.experiments.data.points import typical
from auditfolio.experiments.models.attribution import contributions, stratified
from auditfolio.experiments.stats import intervals
from auditfolio.experiments.stats.measures import AUC
from auditfolio.experiments.stats.univariate import halves as halves
from auditfolio.experiments.stats.univariate import univariate_auc as univariate_auc
from auditfolio.experiments.stats.verdicts import MIN_ROWS as MIN_ROWS
from auditfolio.findings import Finding
from auditfolio.specs.analyses.shortcuts import BetweenGroups, Filled
from auditfolio.specs.analyses.shortcuts import GroupsSearched as GroupsSearched
from auditfolio.specs.analyses.shortcuts import OfAttribute as OfAttribute
from auditfolio.specs.settings import WithEffort

GROUP_ROWS = 60
BACKGROUND = 15


def run_on_table(context: Context[WithEffort]) -> Result:
    stand_ins = [
        finding for grouping in context.dataset.single_groupings for finding in proxies(context, grouping)
    ]
    return Result([*leaks(context.dataset, context.inputs, context.rng()), *lift_shares(context), *stand_ins])


def run(context: Context[WithEffort]) -> Result:
    context.need_model()
    carriers = [
        finding for grouping in context.dataset.single_groupings for finding in _carriers(context, grouping)
    ]
    return Result([*carriers, *_unavailable(context)])


def _carriers(context: Context[WithEffort], grouping: Grouping) -> Iterator[Finding]:
    """Split the gap in mean score between the reference and the group furthest from it among the features."""
    test, scores = context.dataset.test, context.model.scores
    members = {code: np.flatnonzero(grouping.codes == code) for code in large_groups(grouping)}
    if grouping.reference not in members or len(members) < 2:
        return
    level = scores[members[grouping.reference]].mean()
    furthest = max(
        set(members) - {grouping.reference}, key=lambda code: abs(scores[members[code]].mean() - level)
    )
    sides = [members[code] for code in (furthest, grouping.reference)]
    fields: dict[str, Any] = {
        "group": grouping.labels[furthest],
        "detail": BetweenGroups(attribute=grouping.name, reference=grouping.labels[grouping.reference]),
    }
    yield intervals.difference(*(intervals.mean(scores[side], test.design[side]) for side in sides)).finding(
        "score_gap", **fields
    )
    samples = [side[stratified(scores[side], GROUP_ROWS)] for side in sides]
    values = contributions(
        context.model,
        test.x[stratified(scores, BACKGROUND)],
        test.x[np.concatenate(samples)],
        1,
        context.seed,
    )
    for name, column in zip(context.dataset.feature_names, values.T, strict=True):
        means = (
            intervals.mean(part, test.design[rows])
            for part, rows in zip(np.split(column, [len(samples[0])]), samples, strict=True)
        )
        yield intervals.difference(*means).finding("carries", feature=name, **fields)


def _unavailable(context: Context[WithEffort]) -> Iterator[Finding]:
    """The column is left empty where the table has gaps in it, and else filled with its typical value."""
    rows, model = context.sample(context.settings.effort.rows), context.model
    if rows.y.all() or not rows.y.any():
        return
    for index, column in enumerate(context.dataset.features):
        values = rows.x[:, index]
        filler = np.nan if column.has_gaps else typical(column, values)
        if np.isnan(filler) and not column.has_gaps:
            continue
        lines = np.array([values, np.full(len(rows), filler)])
        before, after = scores = model.predict_with(rows.x, index, lines)
        fields: dict[str, Any] = {"feature": column.name, "detail": Filled(filled_with=column.cell(filler))}
        yield AUC.lead(rows.y, before, after, rows.design).finding("auc_lost", **fields)
        changed = np.not_equal(*model.decide_with(rows.x, index, lines, scores))
        yield intervals.rate(changed, rows.design).finding("decisions_changed", **fields)
