"""Weighted estimates with 95% intervals. Rows of one person are not independent, so people are the unit."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special

from auditfolio.experiments.data.design import Design
from auditfolio.findings import Finding
from auditfolio.verdicts import VerdictName

ALPHA = 0.05
# In people: the weight of the worst case in a design effect.
PRIOR_PEOPLE = 20


@dataclass(frozen=True)
class Estimate:
    """A point estimate with its confidence interval, from `n` rows."""

    value: float
    low: float
    high: float
    n: int

    def clipped(self, low: float, high: float) -> "Estimate":
        """Return the estimate with its interval limited to [low, high]. The value is unchanged."""
        return Estimate(self.value, max(self.low, low), min(self.high, high), self.n)

    def finding(self, metric: str, *, verdict: VerdictName | None = None, **fields: Any) -> Finding:
        """Return a finding of `metric` with these figures and any further `fields`."""
        return Finding(
            metric=metric, value=self.value, low=self.low, high=self.high, n=self.n, verdict=verdict, **fields
        )


def standard_error(influence: np.ndarray, design: Design) -> tuple[float, float]:
    """Return the cluster-robust standard error of an estimate, and the effective number of people.

    `influence` is the estimate's influence function, with shape (rows,). Rows are clustered by person. It
    uses the design's weights. A single person gives an error of 0.
    """
    centred = (influence - design.mean(influence)) * design.relative
    sums = np.bincount(design.person, centred)
    count = len(sums) if design.weights is None else design.effective_people
    return float(np.sqrt((sums**2).sum() * count / max(count - 1, 1)) / len(influence)), count


def from_influence(value: float, influence: np.ndarray, design: Design, alpha: float = ALPHA) -> Estimate:
    """Return `value` with a t interval from its influence function (rows,), clustered by person.

    There is at least one degree of freedom, so a single person gives an interval of no width.
    """
    error, count = standard_error(influence, design)
    margin = special.stdtrit(max(count - 1, 1), 1 - alpha / 2) * error
    return Estimate(float(value), float(value - margin), float(value + margin), len(influence))


def mean(values: np.ndarray, design: Design) -> Estimate:
    """Return the weighted mean with a t interval, clustered by person."""
    return from_influence(design.mean(values), values, design)


def median(values: np.ndarray, design: Design) -> Estimate:
    """Return the weighted median, with a distribution-free interval from the quantiles of `values`.

    The interval's width depends on the effective number of people, but `n` counts rows. `values` must not be
    empty.
    """
    low, high = clopper_pearson(0.5, design.effective_people)
    if design.weights is None:
        ends = np.quantile(values, low, method="lower"), np.quantile(values, high, method="higher")
    else:
        ends = design.quantile(values, np.array([low, high]))
    return Estimate(design.median(values), float(ends[0]), float(ends[1]), len(values))


@dataclass(frozen=True)
class Rate:
    """A weighted proportion of `n` rows, with its effective sample size."""

    value: float
    n: int
    # As many independent rows of equal weight as would be equally informative (Korn and Graubard).
    effective_n: float

    @classmethod
    def of(cls, hits: np.ndarray, design: Design) -> "Rate":
        """Return the weighted proportion of True in the boolean mask `hits`. With no rows its value is NaN.

        The effective size allows for weights and for a person's several rows, and never exceeds the number of
        rows.
        """
        n = len(hits)
        if n == 0:
            return cls(np.nan, 0, 0)
        value = min(float(design.mean(hits)), 1)
        if design.weights is None and design.head_count == n:
            return cls(value, n, n)
        minority_size = min(design[hits].effective_people, design[~hits].effective_people)
        observed_effect = 0.0
        if minority_size:
            observed_effect = standard_error(hits * 1.0, design)[0] ** 2 * n / (value * (1 - value))
        return cls(value, n, n / _design_effect(observed_effect, minority_size, design))

    def estimate(self, alpha: float = ALPHA) -> Estimate:
        """Return the rate with a Clopper-Pearson interval at its effective sample size."""
        return Estimate(self.value, *clopper_pearson(self.value, self.effective_n, alpha), self.n)


def _design_effect(observed: float, people: float, design: Design) -> float:
    """Return a design effect of at least 1, from the one `observed` on this many informative people.

    Few people cannot show how alike a person's rows are, or how the weights go with the outcome. So it leans
    to Kish's, with a person's rows wholly alike.
    """
    worst_case = PRIOR_PEOPLE * len(design) / design.effective_rows
    return max((people * observed + worst_case) / (people + PRIOR_PEOPLE), 1)


def rate(hits: np.ndarray, design: Design) -> Estimate:
    """Return the weighted proportion of True in `hits`, with a Korn-Graubard interval."""
    return Rate.of(hits, design).estimate()


def clopper_pearson(share: float, n: float, alpha: float = ALPHA) -> tuple[float, float]:
    """Return the Clopper-Pearson interval for a proportion of `n` trials, or NaNs if `n` is 0.

    `n` may be fractional.
    """
    if not n:
        return np.nan, np.nan
    hits = share * n
    low = special.betaincinv(hits, n - hits + 1, alpha / 2) if share > 0 else 0.0
    high = special.betaincinv(hits + 1, n - hits, 1 - alpha / 2) if share < 1 else 1.0
    return float(low), float(high)


def difference(first: Estimate, second: Estimate) -> Estimate:
    """Return `first` minus `second`, for independent estimates, by Newcombe's method (MOVER).

    Its `n` is that of `first`.
    """
    value = first.value - second.value
    below = np.hypot(first.value - first.low, second.high - second.value)
    above = np.hypot(first.high - first.value, second.value - second.low)
    return Estimate(value, float(value - below), float(value + above), first.n)


def weighted_mean(estimates: list[Estimate], weights: np.ndarray) -> Estimate:
    """Return the weighted mean of independent estimates, with an interval by MOVER. Their rows are added."""
    values, lows, highs = np.array([[each.value, each.low, each.high] for each in estimates]).T
    shares = weights / weights.sum()
    mean = float(shares @ values)
    below, above = (float(np.linalg.norm(shares * (ends - values))) for ends in (lows, highs))
    return Estimate(mean, mean - below, mean + above, sum(each.n for each in estimates))


def paired_difference(first: np.ndarray, second: np.ndarray, design: Design) -> Estimate:
    """Return the rate of the mask `first` minus that of `second`, on the same rows.

    The interval is Bonett and Price's, which adds one row to each kind of disagreement, so that it has some
    width when the masks agree. It is at the effective size that allows for weights and for a person's rows.
    """
    gained = float(design.mean(first & ~second))
    lost = float(design.mean(second & ~first))
    value = gained - lost
    n: float = len(first)
    if design.weights is not None or design.head_count < n:
        variance = gained + lost - value**2
        error = standard_error(first * 1.0 - second, design)[0]
        observed_effect = n * error**2 / variance if variance > 0 else 0
        n /= _design_effect(observed_effect, design[first != second].effective_people, design)
    gained, lost = ((share * n + 1) / (n + 2) for share in (gained, lost))
    margin = special.ndtri(1 - ALPHA / 2) * np.sqrt((gained + lost - (gained - lost) ** 2) / (n + 2))
    low, high = np.clip([gained - lost - margin, gained - lost + margin], -1, 1).tolist()
    return Estimate(value, min(low, value), max(high, value), len(first))


def ratio(first: Estimate, second: Estimate) -> Estimate:
    """Return `first` divided by `second`, by applying `difference` on the log scale.

    Where a rate is zero it has no logarithm, and the intervals' ends are divided. The result may then be
    infinite or NaN. Its `n` is that of `first`.
    """
    numerator, denominator = (np.array([part.value, part.low, part.high]) for part in (first, second))
    with np.errstate(divide="ignore", invalid="ignore"):
        if numerator[0] == 0 or denominator[0] == 0:
            value, low, high = numerator / denominator[[0, 2, 1]]
        else:
            logs = difference(*(Estimate(*np.log(part), n=0) for part in (numerator, denominator)))  # type: ignore[misc]
            value, low, high = np.exp([logs.value, logs.low, logs.high])
    return Estimate(float(value), float(low), float(high), first.n)


def auc_influence(y: np.ndarray, scores: np.ndarray, design: Design) -> tuple[float, np.ndarray]:
    """Return the weighted AUC, and each row's influence on it, from DeLong's placements.

    `y` is a boolean mask, and must hold both outcomes.
    """
    levels = np.unique(scores, return_inverse=True)[1]
    weights = design.relative

    def share_below(among: np.ndarray) -> np.ndarray:
        counts = np.bincount(levels, among * weights)
        return ((np.cumsum(counts) - counts / 2) / counts.sum())[levels]

    placements = np.where(y, share_below(~y), 1 - share_below(y))
    value = float(np.clip(design[y].mean(placements[y]), 0, 1))
    base_rate = design.mean(y)
    return value, (placements - value) / np.where(y, base_rate, 1 - base_rate)


def auc(y: np.ndarray, scores: np.ndarray, design: Design, alpha: float = ALPHA) -> Estimate:
    """Return the weighted AUC with a DeLong interval on the logit scale, clustered by person.

    An AUC of 0 or 1 gets a Clopper-Pearson interval from the number of people with the rarer outcome. `y` is
    a boolean mask, and must hold both outcomes.
    """
    value, influence = auc_influence(y, scores, design)
    if min(value, 1 - value) < 1e-12:
        rarer = min(design[y].effective_people, design[~y].effective_people)
        return Estimate(float(round(value)), *clopper_pearson(round(value), rarer, alpha), len(y))
    on_logit = from_influence(special.logit(value), influence / (value * (1 - value)), design, alpha)
    return Estimate(value, float(special.expit(on_logit.low)), float(special.expit(on_logit.high)), len(y))
