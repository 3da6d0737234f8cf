"""Decide whether the difference between two groups' rates is a disparity."""

from typing import Any, NamedTuple

import numpy as np

from auditfolio.experiments.data.design import Design
from auditfolio.experiments.stats import intervals
from auditfolio.experiments.stats.intervals import Estimate
from auditfolio.findings import Finding
from auditfolio.privacy_limits import Privacy
from auditfolio.specs.spec import MIN_ROWS
from auditfolio.verdicts import VerdictName

WORST_FIRST: tuple[VerdictName, ...] = ("disparity", "inconclusive", "within_tolerance")


def judge(estimate: Estimate, low: float, high: float) -> VerdictName:
    """Compare an interval with the tolerance band [low, high].

    Returns "disparity" if it is wholly outside, "within_tolerance" if wholly inside, or else "inconclusive".
    The band includes its ends. An interval of NaNs is inconclusive.
    """
    if estimate.high < low or estimate.low > high:
        return "disparity"
    return "within_tolerance" if low <= estimate.low and estimate.high <= high else "inconclusive"


class Compared(NamedTuple):
    """The difference (`gap`) and ratio of a group's rate to the reference group's, with a verdict."""

    gap: Estimate
    ratio: Estimate
    # Whether the ratio compares one minus each rate, as it does if their mean is over one half.
    of_complements: bool
    verdict: VerdictName


def compare(group: Estimate, reference: Estimate, difference: float, least_ratio: float) -> Compared:
    """Compare a group's rate with the reference group's, by difference and by ratio.

    The tolerances are ±`difference`, and `least_ratio` to its inverse. The ratio catches disparities in rare
    events, whose differences are small. The worse verdict counts, or "too_few" if a group has under MIN_ROWS.
    If the mean of the two rates is over one half, the ratio is of one minus each rate. So the verdict is the
    same whichever group is the reference.
    """
    gap = intervals.difference(group, reference)
    of_complements = (group.value + reference.value) / 2 > 0.5
    if of_complements:
        ratio = intervals.ratio(_complement(group), _complement(reference))
    else:
        ratio = intervals.ratio(group, reference)
    verdicts = {judge(gap, -difference, difference), judge(ratio, least_ratio, 1 / least_ratio)}
    if min(group.n, reference.n) < MIN_ROWS:
        return Compared(gap, ratio, of_complements, "too_few")
    verdict = min(verdicts, key=WORST_FIRST.index)
    return Compared(gap, ratio, of_complements, verdict)


def rate_among(metric: str, hits: np.ndarray, design: Design, privacy: Privacy, **fields: Any) -> Finding:
    """Return a finding with the rate of `hits`, which covers one group's rows.

    With fewer people than `privacy.min_people`, it has only `n` and the verdict "too_few". With fewer than
    MIN_ROWS rows, it has the rate and that verdict. Otherwise it has no verdict.
    """
    if design.head_count < privacy.min_people:
        return Finding(metric=metric, n=len(hits), verdict="too_few", **fields)
    rate = intervals.rate(hits, design)
    return rate.finding(metric, verdict="too_few" if rate.n < MIN_ROWS else None, **fields)


def _complement(rate: Estimate) -> Estimate:
    """Return the estimate of one minus the rate."""
    return Estimate(1 - rate.value, 1 - rate.high, 1 - rate.low, rate.n)
