"""Bounds on necessity and sufficiency from observed decisions, stratified on the confounders."""

import warnings

import numpy as np
import pandas as pd
from scipy import sparse, special
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression

from auditfolio.experiments.analyses.lewis.contrasts import BETTER, SCORES, WORSE, effective_count
from auditfolio.experiments.causal.responses import Bounds
from auditfolio.experiments.data.design import Design
from auditfolio.experiments.stats.intervals import ALPHA, clopper_pearson

ROWS_PER_STRATUM = 20
MAX_STRATA = 20
RESAMPLES = 300
FITTED_ON = 5000
PEOPLE_AT_ONCE = 1000
# Picking one of these evenly spaced quantiles is far quicker than drawing from the distribution.
POISSON = np.searchsorted(special.pdtr(np.arange(10), 1), (np.arange(4096) + 0.5) / 4096).astype(float)


def strata(confounders: np.ndarray, arms: np.ndarray, design: Design, seed: int) -> np.ndarray:
    """Return each row's stratum: its combination of confounders if few, or else its propensity cluster.

    There are at most MAX_STRATA clusters. With no confounders, every row is in stratum 0.
    """
    if not confounders.shape[1]:
        return np.zeros(len(arms), int)
    stratum_count = int(np.clip(np.bincount(arms)[:2].min() // ROWS_PER_STRATUM, 5, MAX_STRATA))
    combinations = pd.factorize(pd.util.hash_pandas_object(pd.DataFrame(confounders), index=False))[0]
    if combinations.max() < max(stratum_count, len(arms) // 200):
        return combinations
    distinct = confounders[np.unique(combinations, return_index=True)[1]]
    # Strata need only be alike inside, so a sample of each arm is enough to draw them.
    shuffled = np.random.default_rng(seed).permutation(len(arms))
    sample = np.concatenate([shuffled[arms[shuffled] == arm][:FITTED_ON] for arm in range(3)])
    cells, cell_of = np.unique(combinations[sample] * 3 + arms[sample], return_inverse=True)
    counts = np.bincount(cell_of, design[sample].relative)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        fitted = LogisticRegression(solver="newton-cholesky").fit(distinct[cells // 3], cells % 3, counts)
        root_propensities = np.sqrt(fitted.predict_proba(distinct))
        clusters = KMeans(min(stratum_count, len(cells)), n_init=1, random_state=seed % 2**32)
        return clusters.fit(root_propensities[cells // 3], sample_weight=counts).predict(root_propensities)[
            combinations
        ]


def bounds(
    accepted: np.ndarray, arms: np.ndarray, stratum: np.ndarray, design: Design, rng: np.random.Generator
) -> dict[str, tuple[Bounds, int]]:
    """Return the bounds on each score, and its number of rows. A score without rows is left out.

    The interval around the bounds comes from a bootstrap of people, which draws from `rng`. `accepted` must
    be boolean. The number of rows is that of the score's denominator: those accepted in the better state for
    necessity, those refused in the worse for sufficiency, and all rows for the third score.
    """
    cells = (stratum * 3 + arms) * 2 + accepted
    size = (stratum.max() + 1) * 6
    lower, upper, _, net = _from_counts(np.bincount(cells, design.weights, size).reshape(-1, 3, 2))
    resampled = _resample(cells, size, design, rng).reshape(RESAMPLES, -1, 3, 2)
    _, resampled_upper, resampled_denominator, resampled_net = _from_counts(resampled)
    denominators = (arms == BETTER) & accepted, (arms == WORSE) & ~accepted, np.ones(len(arms), bool)
    result = {}
    for index, (score, in_denominator) in enumerate(zip(SCORES, denominators, strict=True)):
        if in_denominator.any():
            is_defined = resampled_denominator[index] > 0
            count = effective_count(design[in_denominator])
            # Noise in each stratum can only raise the lower bound, so its limit is that of the net gain.
            low = _limits(max(net[index], 0), resampled_net[index][is_defined], count)[0]
            high = _limits(upper[index], resampled_upper[index][is_defined], count)[1]
            result[score] = (
                Bounds(float(lower[index]), float(upper[index]), low, high),
                int(in_denominator.sum()),
            )
    return result


def _from_counts(counts: np.ndarray) -> tuple[np.ndarray, ...]:
    """Return the lower bounds, upper bounds, denominators and net gains, with the scores on the first axis.

    `counts` has shape (..., strata, arms, 2), where the last axis is refused or accepted. The net gain is the
    lower bound without clipping, so that strata can cancel.
    """
    rows = counts.sum(-1)
    rate = counts[..., 1] / np.where(rows > 0, rows, 1)
    # Where a stratum has no row with a value, its rate may be anything from 0 to 1.
    least = rate
    most = np.where(rows > 0, rate, 1)
    gain = least[..., BETTER] - most[..., WORSE]
    high = np.minimum(most[..., BETTER], 1 - least[..., WORSE])
    weights = np.stack([rows[..., BETTER], rows[..., WORSE], rows.sum(-1)])
    denominator = np.stack([counts[..., BETTER, 1], counts[..., WORSE, 0], rows.sum(-1)]).sum(-1)
    lower, upper, net = (
        (weights * part).sum(-1) / np.where(denominator > 0, denominator, 1)
        for part in (gain.clip(0), high, gain)
    )
    return lower, upper, denominator, net


def _resample(cells: np.ndarray, size: int, design: Design, rng: np.random.Generator) -> np.ndarray:
    """Return the cell counts of a Poisson bootstrap of people, of shape (RESAMPLES, size).

    People with one unweighted row are drawn a whole cell at a time, for speed.
    """
    _, person, rows = np.unique(design.people, return_inverse=True, return_counts=True)
    singly = (rows[person] > 1) | (design.weights is not None)
    drawn = rng.poisson(np.bincount(cells[~singly], minlength=size), (RESAMPLES, size)).astype(float)
    distinct, person = np.unique(person[singly], return_inverse=True)
    shape = size, len(distinct)
    in_cell = sparse.csc_array((design.relative[singly], (cells[singly], person)), shape)
    for start in range(0, shape[1], PEOPLE_AT_ONCE):
        part = in_cell[:, start : start + PEOPLE_AT_ONCE]
        drawn += (part @ POISSON[rng.integers(len(POISSON), size=(part.shape[1], RESAMPLES))]).T
    return drawn


def _limits(value: float, resampled: np.ndarray, n: float) -> tuple[float, float]:
    """Return the envelope of the percentile, basic bootstrap and Clopper-Pearson intervals, within [0, 1].

    It has a Bonferroni correction for the three scores. Each interval alone can fail: max and min bias the
    bounds, and a rate of 0 or 1 resamples to itself.
    """
    # Bonferroni correction, so that the intervals hold for a feature's three scores at once.
    alpha = ALPHA / len(SCORES)
    below, above = np.quantile(resampled, [alpha / 2, 1 - alpha / 2])
    exact = clopper_pearson(min(value, 1), n, alpha)
    low = max(0.0, float(min(below, 2 * value - above, exact[0])))
    high = min(1.0, float(max(above, 2 * value - below, exact[1])))
    return low, high
