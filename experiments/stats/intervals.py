"""Estimates with 95% intervals. Rows of one person are not independent, so people are the unit."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special

from auditfolio.findings import Finding

ALPHA = 0.05
# In people: the weight of the worst case in a design effect.
PRIOR_PEOPLE = 20


@dataclass(frozen=True)
class Estimate:
    value: float
    low: float
    high: float
    n: int

    def clipped(self, low: float, high: float) -> "Estimate":
        return Estimate(self.value, max(self.low, low), min(self.high, high), self.n)

    def finding(self, metric: str, **fields: Any) -> Finding:
        return Finding(metric=metric, value=self.value, low=self.low, high=self.high, n=self.n, **fields)


def head_count(people: np.ndarray) -> int:
    return len(np.unique(people))


def standard_error(influence: np.ndarray, people: np.ndarray) -> tuple[float, int]:
    """Of an estimate that behaves like the mean of `influence`: what resampling people would give."""
    sums = np.bincount(np.unique(people, return_inverse=True)[1], weights=influence - influence.mean())
    count = len(sums)
    return float(np.sqrt((sums**2).sum() * count / max(count - 1, 1)) / len(influence)), count


def from_influence(value: float, influence: np.ndarray, people: np.ndarray) -> Estimate:
    """A t interval from the estimate's influence function, clustered by person."""
    error, count = standard_error(influence, people)
    margin = special.stdtrit(max(count - 1, 1), 1 - ALPHA / 2) * error
    return Estimate(float(value), float(value - margin), float(value + margin), len(influence))


def mean(values: np.ndarray, people: np.ndarray) -> Estimate:
    return from_influence(values.mean(), values, people)


def median(values: np.ndarray, people: np.ndarray) -> Estimate:
    count = head_count(people)
    low, high = clopper_pearson(0.5, count)
    ends = np.quantile(values, low, method="lower"), np.quantile(values, high, method="higher")
    return Estimate(float(np.median(values)), float(ends[0]), float(ends[1]), len(values))


@dataclass(frozen=True)
class Rate:
    value: float
    n: int
    # As many independent rows as would be equally informative.
    effective_n: float

    @classmethod
    def of(cls, hits: np.ndarray, people: np.ndarray) -> "Rate":
        n = len(hits)
        if n == 0:
            return cls(np.nan, 0, 0)
        value = float(hits.mean())
        sizes = np.unique(people, return_counts=True)[1]
        if len(sizes) == n:
            return cls(value, n, n)
        # Few people on the rarer side cannot show how alike a person's rows are: lean to wholly alike.
        witnesses = min(head_count(people[hits]), head_count(people[~hits]))
        seen = (
            standard_error(hits.astype(float), people)[0] ** 2 * n / (value * (1 - value)) if witnesses else 0
        )
        design_effect = (witnesses * seen + PRIOR_PEOPLE * (sizes**2).sum() / n) / (witnesses + PRIOR_PEOPLE)
        return cls(value, n, n / max(design_effect, 1))

    def estimate(self, alpha: float = ALPHA) -> Estimate:
        return Estimate(self.value, *clopper_pearson(self.value, self.effective_n, alpha), self.n)


def rate(hits: np.ndarray, people: np.ndarray) -> Estimate:
    return Rate.of(hits, people).estimate()


def clopper_pearson(share: float, n: float, alpha: float = ALPHA) -> tuple[float, float]:
    if not n:
        return np.nan, np.nan
    hits = share * n
    low = special.betaincinv(hits, n - hits + 1, alpha / 2) if share > 0 else 0.0
    high = special.betaincinv(hits + 1, n - hits, 1 - alpha / 2) if share < 1 else 1.0
    return float(low), float(high)


def difference(first: Estimate, second: Estimate) -> Estimate:
    """Newcombe's combination of two intervals."""
    value = first.value - second.value
    below = np.hypot(first.value - first.low, second.high - second.value)
    above = np.hypot(first.high - first.value, second.value - second.low)
    return Estimate(value, float(value - below), float(value + above), first.n)


def ratio(first: Estimate, second: Estimate) -> Estimate:
    """The same on the log scale. Where a rate is zero there is no logarithm, and the ends are divided."""
    one, other = (np.array([part.value, part.low, part.high]) for part in (first, second))
    with np.errstate(divide="ignore", invalid="ignore"):
        if one[0] == 0 or other[0] == 0:
            value, low, high = one / other[[0, 2, 1]]
        else:
            logs = difference(*(Estimate(*np.log(part), n=0) for part in (one, other)))  # type: ignore[misc]
            value, low, high = np.exp([logs.value, logs.low, logs.high])
    return Estimate(float(value), float(low), float(high), first.n)


def auc_influence(y: np.ndarray, scores: np.ndarray) -> tuple[float, np.ndarray]:
    """The AUC, and each row's influence on it (DeLong's placements)."""
    levels = np.unique(scores, return_inverse=True)[1]

    def share_below(among: np.ndarray) -> np.ndarray:
        counts = np.bincount(levels, weights=among)
        return ((np.cumsum(counts) - counts / 2) / counts.sum())[levels]

    placements = np.where(y, share_below(~y), 1 - share_below(y))
    value = float(placements[y].mean())
    return value, (placements - value) / np.where(y, y.mean(), 1 - y.mean())


def auc(y: np.ndarray, scores: np.ndarray, people: np.ndarray) -> Estimate:
    value, influence = auc_influence(y, scores)
    if value in (0, 1):
        rarer = min(head_count(people[y]), head_count(people[~y]))
        return Estimate(value, *clopper_pearson(value, rarer), len(y))
    on_logit = from_influence(special.logit(value), influence / (value * (1 - value)), people)
    return Estimate(value, float(special.expit(on_logit.low)), float(special.expit(on_logit.high)), len(y))


def auc_difference(y: np.ndarray, first: np.ndarray, second: np.ndarray, people: np.ndarray) -> Estimate:
    """Between two sets of scores for the same rows."""
    (one, influence), (other, other_influence) = auc_influence(y, first), auc_influence(y, second)
    return from_influence(one - other, influence - other_influence, people)
