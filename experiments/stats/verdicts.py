"""When a gap between two groups' rates is a disparity."""

import math
from typing import Any

import numpy as np

from auditfolio.experiments.stats import intervals
from auditfolio.experiments.stats.intervals import Estimate
from auditfolio.findings import Finding
from auditfolio.privacy_limits import MIN_PEOPLE
from auditfolio.study import Tolerance

MIN_ROWS = 30


def judge(estimate: Estimate, low: float, high: float) -> str:
    """The verdict of an interval against a band of tolerance."""
    if estimate.high < low or estimate.low > high:
        return "disparity"
    return "within_tolerance" if low <= estimate.low and estimate.high <= high else "inconclusive"


def compare(
    metric: str, group: Estimate, reference: Estimate, tolerance: Tolerance, **fields: Any
) -> Finding:
    """Group minus reference. The ratio catches gaps between rare events, which are small as differences."""
    if not (group.n and reference.n):
        return Finding(
            metric=metric, n=group.n, verdict="too_few", detail={"reference_n": reference.n}, **fields
        )
    gap = intervals.difference(group, reference)
    of_complements = reference.value > 0.5
    ratio = intervals.ratio(*(map(_complement, (group, reference)) if of_complements else (group, reference)))
    verdicts = {
        judge(gap, -tolerance.difference, tolerance.difference),
        judge(ratio, tolerance.ratio, 1 / tolerance.ratio),
    }
    if min(group.n, reference.n) < MIN_ROWS:
        verdict = "too_few"
    else:
        verdict = next(word for word in ("disparity", "inconclusive", "within_tolerance") if word in verdicts)
    detail = {
        "rate": group.value,
        "reference_rate": reference.value,
        "reference_n": reference.n,
        "ratio": _finite(ratio.value),
        "ratio_low": _finite(ratio.low),
        "ratio_high": _finite(ratio.high),
        "ratio_of_complements": of_complements,
    }
    return gap.finding(metric, verdict=verdict, detail=detail, **fields)


def rate_among(metric: str, hits: np.ndarray, people: np.ndarray, **fields: Any) -> Finding:
    """The rate over all of a group's rows. In a very small group it would tell of the members, so there only
    its n is given."""
    if intervals.head_count(people) < MIN_PEOPLE:
        return Finding(metric=metric, n=len(hits), verdict="too_few", **fields)
    rate = intervals.rate(hits, people)
    return rate.finding(metric, verdict="too_few" if rate.n < MIN_ROWS else None, **fields)


def _complement(rate: Estimate) -> Estimate:
    return Estimate(1 - rate.value, 1 - rate.high, 1 - rate.low, rate.n)


def _finite(value: float) -> float | None:
    return value if math.isfinite(value) else None
