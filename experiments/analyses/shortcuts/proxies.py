"""Proxies: features that predict membership of a sensitive group."""

from collections.abc import Iterator

import numpy as np

from auditfolio.experiments.analyses.shortcuts.trees import can_fit, cross_fitted
from auditfolio.experiments.context import Context
from auditfolio.experiments.data.column import Column
from auditfolio.experiments.data.dataset import Grouping, Rows
from auditfolio.experiments.stats import intervals
from auditfolio.experiments.stats.power import detectable, detectable_auc
from auditfolio.experiments.stats.univariate import column_auc, halves
from auditfolio.experiments.stats.verdicts import MIN_ROWS
from auditfolio.findings import Finding
from auditfolio.specs.analyses.shortcuts import GroupsSearched, OfAttribute
from auditfolio.specs.settings import WithEffort
from auditfolio.verdicts import VerdictName

# The lower end of the interval of an AUC, above which a feature is a proxy.
PROXY = 0.7
# A search that could miss a proxy with this AUC, which is commonly called excellent, is inconclusive.
# Features that clearly exceed it together are a proxy, even if none is one alone.
LARGE = 0.8
MAX_GROUPS = 20
# Telling a group from all features together costs two fitted models.
MAX_FITTED = 4
MAX_ROWS = 10_000


def large_groups(grouping: Grouping) -> list[int]:
    """Return the codes of the named groups that have at least MIN_ROWS rows, largest first."""
    sizes = np.bincount(grouping.codes, minlength=len(grouping.labels))
    return sorted((code for code in grouping.named if sizes[code] >= MIN_ROWS), key=lambda code: -sizes[code])


def proxies(context: Context[WithEffort], grouping: Grouping) -> Iterator[Finding]:
    """Yield the AUCs with which the other features predict membership of the attribute's large groups.

    Each feature alone comes first, then all together for the largest groups, then the number checked and the
    minimum detectable AUC of the hardest group. Of two large groups, only the smaller is searched for. With
    fewer, the only finding is an inconclusive minimum. Nothing is yielded if there is no other feature. Where
    the study permits the use of the attribute, a minimum that has a value gets no verdict. All the features
    together are `suspect` only if it does not, and if no single feature is a proxy.
    """
    chosen = context.rng().permutation(len(grouping.codes))[:MAX_ROWS]
    rows = context.dataset.test.take(chosen)
    half = halves(context.dataset.test.design[chosen].people, context.rng())
    features = {
        index: column for index, column in enumerate(context.dataset.features) if column.name != grouping.name
    }
    if not features:
        return
    groups = large_groups(grouping)[:MAX_GROUPS]
    searched = GroupsSearched(groups_left_out=len(grouping.named) - len(groups))
    # Of two groups, telling one apart is telling the other.
    groups = groups[1:] if len(groups) <= 2 else groups
    members = {grouping.labels[code]: grouping.codes[chosen] == code for code in groups}
    singles = list(_single_features(grouping, features, members, rows, half))
    yield from singles
    is_unflagged = not grouping.may_use and not any(single.verdict for single in singles)
    for label, y in list(members.items())[:MAX_FITTED]:
        if can_fit(y, half):
            joint_auc = intervals.auc(
                y, cross_fitted(rows.x, features, y, rows.design, half).scores, rows.design
            )
            verdict: VerdictName | None = "suspect" if is_unflagged and joint_auc.low > LARGE else None
            yield joint_auc.finding("revealed_together", feature=grouping.name, group=label, verdict=verdict)
    if members:
        yield Finding(
            metric="proxy_checks", group=grouping.name, value=len(features), n=len(rows), detail=searched
        )
    detectable_aucs = {label: detectable_auc(y, rows.design, PROXY) for label, y in members.items()}
    hardest = max(detectable_aucs, key=lambda label: detectable_aucs[label] or 1, default=None)
    size = None if hardest is None else detectable_aucs[hardest]
    finding = detectable("detectable_proxy", size, LARGE, feature=grouping.name, group=hardest, n=len(rows))
    yield finding.updated(verdict=None) if grouping.may_use and size else finding


def _single_features(
    grouping: Grouping,
    features: dict[int, Column],
    members: dict[str, np.ndarray],
    rows: Rows,
    half: np.ndarray,
) -> Iterator[Finding]:
    """Yield each feature's AUC for the group that it predicts best: as `proxy` if high, or else `reveals`.

    A proxy has a lower bound over PROXY, and the verdict `suspect`. Nothing is a proxy if the study permits
    the use of the attribute. A feature with too few rows for an AUC is skipped. `members` has a mask of
    `rows` for each group's label, and `half` splits the people for cross-fitting.
    """
    detail = OfAttribute(attribute=grouping.name)
    for index, column in features.items():
        aucs = {
            label: auc
            for label, y in members.items()
            if (auc := column_auc(rows.x[:, index], column.is_category, y, rows.design, half))
        }
        if aucs:
            label = max(aucs, key=lambda label: aucs[label].low)
            # A model that may read the attribute itself may also read what reveals it.
            is_proxy = aucs[label].low > PROXY and not grouping.may_use
            metric = "proxy" if is_proxy else "reveals"
            verdict: VerdictName | None = "suspect" if is_proxy else None
            yield aucs[label].finding(
                metric, feature=column.name, group=label, verdict=verdict, detail=detail
            )
