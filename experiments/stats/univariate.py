"""Measure how well one column on its own predicts a binary label."""

import numpy as np

from auditfolio.experiments.data.design import Design
from auditfolio.experiments.stats import intervals
from auditfolio.experiments.stats.intervals import Estimate

BINS = 20
MIN_OF_EACH = 15


def halves(people: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return a mask that takes each person, with all their rows, with probability one half.

    The two sides need not be of equal size, and one may be empty.
    """
    _, person = np.unique(people, return_inverse=True)
    return (rng.random(person.max() + 1) < 0.5)[person]


def univariate_auc(
    values: np.ndarray, is_category: bool, y: np.ndarray, design: Design, half: np.ndarray
) -> Estimate | None:
    """Return the AUC of the cross-fitted `learnt_scores`, or None if a class has under MIN_OF_EACH rows.

    `y` and `half` are boolean masks. The AUC is weighted, and can be below one half.
    """
    if min(y.sum(), (~y).sum()) < MIN_OF_EACH:
        return None
    return intervals.auc(y, learnt_scores(values, is_category, y, design, half), design)


def learnt_scores(
    values: np.ndarray, is_category: bool, y: np.ndarray, design: Design, half: np.ndarray, prior: int = 2
) -> np.ndarray:
    """Return a cross-fitted target encoding of `values`, with the mask `half` defining the two folds.

    A row's score is the other fold's weighted mean of `y` in its category or quantile bin, less that fold's
    overall mean, shrunk towards zero as if by `prior` more rows. Missing values form their own bin. A number
    with at most BINS distinct values is not binned. If one fold is empty, all scores are 0.
    """
    known = ~np.isnan(values)
    distinct, codes = np.unique(values, return_inverse=True)
    if not is_category and len(distinct) > BINS:
        edges = np.unique(np.quantile(values[known], np.arange(1, BINS) / BINS))
        codes = np.where(known, np.searchsorted(edges, values), BINS)
    scores = np.zeros(len(y))
    for fold in (half, ~half):
        if fold.any():
            counts, excess = (
                np.bincount(codes[fold], design[fold].relative * terms, codes.max() + 1)
                for terms in (1, y[fold] - design[fold].mean(y[fold]))
            )
            scores[~fold] = (excess / np.maximum(counts + prior, 1e-12))[codes[~fold]]
    return scores


def ordered_auc(values: np.ndarray, y: np.ndarray, design: Design) -> Estimate:
    """Return the AUC of the values themselves, or of their negation if that is higher. NaN is not allowed."""
    auc = intervals.auc(y, values, design)
    return auc if auc.value >= 0.5 else Estimate(1 - auc.value, 1 - auc.high, 1 - auc.low, auc.n)


def column_auc(
    values: np.ndarray, is_category: bool, y: np.ndarray, design: Design, half: np.ndarray
) -> Estimate | None:
    """Return `univariate_auc` or, for a number, `ordered_auc` if its interval's lower end is higher.

    The latter needs no fitting, uses whichever direction gives an AUC of at least one half, and takes missing
    values as the median. None means too few rows of a class.
    """
    learnt = univariate_auc(values, is_category, y, design, half)
    known = ~np.isnan(values)
    if learnt is None or is_category or not known.any():
        return learnt
    ordered = ordered_auc(np.where(known, values, np.median(values[known])), y, design)
    return max(learnt, ordered, key=lambda auc: auc.low)
