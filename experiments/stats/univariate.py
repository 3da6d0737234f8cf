"""How well one column, on its own, tells two kinds of row apart."""

import numpy as np

from auditfolio.experiments.data.design import Design
from auditfolio.experiments.stats import intervals
from auditfolio.experiments.stats.intervals import Estimate

BINS = 20
MIN_OF_EACH = 15


def halves(people: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    _, person = np.unique(people, return_inverse=True)
    return (rng.random(person.max() + 1) < 0.5)[person]


def univariate_auc(
    values: np.ndarray, is_category: bool, y: np.ndarray, design: Design, half: np.ndarray
) -> Estimate | None:
    """The AUC of the rate in each row's level or range, where that rate is learnt on the other half."""
    if min(y.sum(), (~y).sum()) < MIN_OF_EACH:
        return None
    return intervals.auc(y, learnt_scores(values, is_category, y, design, half), design)


def learnt_scores(
    values: np.ndarray, is_category: bool, y: np.ndarray, design: Design, half: np.ndarray, prior: int = 2
) -> np.ndarray:
    """How far the other half's mean in each row's level or range lies from its mean over all, shrunk as by
    `prior` more rows."""
    known = ~np.isnan(values)
    distinct, codes = np.unique(values, return_inverse=True)
    if not is_category and len(distinct) > BINS:
        edges = np.unique(np.quantile(values[known], np.arange(1, BINS) / BINS))
        codes = np.where(known, np.searchsorted(edges, values), BINS)
    scores = np.zeros(len(y))
    for side in (half, ~half):
        if side.any():
            rows, lead = (
                np.bincount(codes[side], design[side].relative * terms, codes.max() + 1)
                for terms in (1, y[side] - design[side].mean(y[side]))
            )
            scores[~side] = (lead / np.maximum(rows + prior, 1e-12))[codes[~side]]
    return scores


def ordered_auc(values: np.ndarray, y: np.ndarray, design: Design) -> Estimate:
    """The AUC of a number's plain order, rising or falling. `values` has no gaps."""
    auc = intervals.auc(y, values, design)
    return auc if auc.value >= 0.5 else Estimate(1 - auc.value, 1 - auc.high, 1 - auc.low, auc.n)


def column_auc(
    values: np.ndarray, is_category: bool, y: np.ndarray, design: Design, half: np.ndarray
) -> Estimate | None:
    """The surer of `univariate_auc` and a number's plain order, which needs no rows to be learnt."""
    learnt, known = univariate_auc(values, is_category, y, design, half), ~np.isnan(values)
    if learnt is None or is_category or not known.any():
        return learnt
    ordered = ordered_auc(np.where(known, values, np.median(values[known])), y, design)
    return max(learnt, ordered, key=lambda auc: auc.low)
