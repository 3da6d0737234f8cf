"""When a gap between two groups' rates is a disparity."""

from typing import Any, NamedTuple

import numpy as np

from auditfolio.experiments.data.design import Design
from auditfolio.experiments.stats import intervals
from auditfolio.experiments.stats.intervals import Estimate
from auditfolio.findings import Finding
from auditfolio.privacy_limits import Privacy
from auditfolio.specs.spec import MIN_ROWS


def judge(estimate: Estimate, low: float, high: float) -> str:
    """The verdict of an interval against a band of tolerance."""
    if estimate.high < low or estimate.low > high:
        return "disparity"
    return "within_tolerance" if low <= estimate.low and estimate.high <= high else "inconclusive"


class Compared(NamedTuple):
    gap: Estimate
    ratio: Estimate
    # The ratio is of 1 less each rate, because the reference's is over one half.
    of_complements: bool
    verdict: str


def compare(group: Estimate, reference: Estimate, difference: float, least_ratio: float) -> Compared:
    """Group minus reference. The ratio catches gaps between rare events, which are small as differences."""
    gap = intervals.difference(group, reference)
    of_complements = reference.value > 0.5
    ratio = intervals.ratio(*(map(_complement, (group, reference)) if of_complements else (group, reference)))
    verdicts = {judge(gap, -difference, difference), judge(ratio, least_ratio, 1 / least_ratio)}
    if min(group.n, reference.n) < MIN_ROWS:
        return Compared(gap, ratio, of_complements, "too_few")
    verdict = next(word for word in ("disparity", "inconclusive", "within_tolerance") if word in verdicts)
    return Compared(gap, ratio, of_complements, verdict)


def rate_among(metric: str, hits: np.ndarray, design: Design, privacy: Privacy, **fields: Any) -> Finding:
    """The rate over all of a group's rows. In a very small group it would tell of the members, so there only
    its n is given."""
    if design.head_count < privacy.min_people:
        return Finding(metric=metric, n=len(hits), verdict="too_few", **fields)
    rate = intervals.rate(hits, design)
    return rate.finding(metric, verdict="too_few" if rate.n < MIN_ROWS else None, **fields)


def _complement(rate: Estimate) -> Estimate:
    return Estimate(1 - rate.value, 1 - rate.high, 1 - rate.low, rate.n)
