"""Leaks and proxies in the table; and for a model, what carries a disparity and what it cannot do without."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from auditfolio.experiments.analyses.shortcuts.leaks import leaks
from auditfolio.experiments.context import Context, Result
from auditfolio.experiments.data.dataset import Grouping
from auditfolio.experiments.data.points import typical
from auditfolio.experiments.models.attribution import contributions, stratified
from auditfolio.experiments.stats import intervals
from auditfolio.experiments.stats.univariate import halves, univariate_auc
from auditfolio.experiments.stats.verdicts import MIN_ROWS
from auditfolio.findings import Finding
from auditfolio.specs.analyses.shortcuts import BetweenGroups, Filled, GroupsSearched, OfAttribute
from auditfolio.specs.settings import WithEffort

# The lower end of the interval of an AUC, above which a feature is a proxy.
PROXY = 0.7
MAX_GROUPS = 20
# Telling a group from all features together costs two fitted models.
MAX_FITTED = 4
PROXY_ROWS = 10_000
GROUP_ROWS = 60
BACKGROUND = 15


def run_on_table(context: Context[WithEffort]) -> Result:
    proxies = [
        finding for grouping in context.dataset.single_groupings for finding in _proxies(context, grouping)
    ]
    return Result([*leaks(context.dataset, context.rng()), *proxies])


def run(context: Context[WithEffort]) -> Result:
    context.need_model()
    carriers = [
        finding for grouping in context.dataset.single_groupings for finding in _carriers(context, grouping)
    ]
    return Result([*carriers, *_unavailable(context)])


def _large_groups(grouping: Grouping) -> list[int]:
    sizes = np.bincount(grouping.codes, minlength=len(grouping.labels))
    return sorted((code for code in grouping.named if sizes[code] >= MIN_ROWS), key=lambda code: -sizes[code])


def _proxies(context: Context[WithEffort], grouping: Grouping) -> Iterator[Finding]:
    chosen = context.rng().permutation(len(grouping.codes))[:PROXY_ROWS]
    rows, half = context.dataset.test.take(chosen), halves(context.dataset.test.people[chosen], context.rng())
    features = {
        index: column for index, column in enumerate(context.dataset.features) if column.name != grouping.name
    }
    groups = _large_groups(grouping)[:MAX_GROUPS]
    searched = GroupsSearched(groups_left_out=len(grouping.named) - len(groups))
    # Of two groups, telling one apart is telling the other.
    groups = groups[1:] if len(groups) <= 2 else groups
    members = {grouping.labels[code]: grouping.codes[chosen] == code for code in groups}
    for index, column in features.items():
        told = {
            label: auc
            for label, y in members.items()
            if (auc := univariate_auc(rows.x[:, index], column.is_category, y, rows.people, half))
        }
        if told:
            label = max(told, key=lambda label: told[label].low)
            suspect = told[label].low > PROXY
            fields: dict[str, Any] = {
                "feature": column.name,
                "group": label,
                "detail": OfAttribute(attribute=grouping.name),
            }
            yield told[label].finding(
                "proxy" if suspect else "reveals", verdict="suspect" if suspect else None, **fields
            )
    categories = [number for number, column in enumerate(features.values()) if column.is_category]
    for label, y in list(members.items())[:MAX_FITTED]:
        if features and all(min((y & side).sum(), (~y & side).sum()) >= 5 for side in (half, ~half)):
            together = intervals.auc(
                y, _cross_fitted(rows.x[:, list(features)], categories, y, half), rows.people
            )
            yield together.finding("revealed_together", feature=grouping.name, group=label)
    if members and features:
        yield Finding(
            metric="proxy_checks", group=grouping.name, value=len(features), n=len(rows), detail=searched
        )


def _cross_fitted(x: np.ndarray, categories: list[int], y: np.ndarray, half: np.ndarray) -> np.ndarray:
    import lightgbm

    settings = {
        "objective": "binary",
        "num_leaves": 8,
        "num_threads": 1,
        "verbosity": -1,
        "deterministic": True,
        "force_col_wise": True,
    }
    scores = np.empty(len(y))
    for side in (half, ~half):
        booster = lightgbm.train(
            settings, lightgbm.Dataset(x[side], y[side], categorical_feature=categories), 50
        )
        scores[~side] = booster.predict(x[~side], raw_score=True, num_threads=1)
    return scores


def _carriers(context: Context[WithEffort], grouping: Grouping) -> Iterator[Finding]:
    """Split the gap in mean score between the reference and the group furthest from it among the features."""
    test, scores = context.dataset.test, context.model.scores
    members = {code: np.flatnonzero(grouping.codes == code) for code in _large_groups(grouping)}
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
    yield intervals.difference(*(intervals.mean(scores[side], test.people[side]) for side in sides)).finding(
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
            intervals.mean(part, test.people[rows])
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
        yield intervals.auc_difference(rows.y, before, after, rows.people).finding("auc_lost", **fields)
        changed = np.not_equal(*model.decide_with(rows.x, index, lines, scores))
        yield intervals.rate(changed, rows.people).finding("decisions_changed", **fields)
