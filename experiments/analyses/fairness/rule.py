"""The verdict on a gap between two rates or means, and what it would take to settle an open one."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import special

from auditfolio.experiments.analyses.fairness.means import Mean
from auditfolio.experiments.stats import intervals
from auditfolio.experiments.stats.intervals import Estimate, Rate
from auditfolio.experiments.stats.verdicts import MIN_ROWS, Compared, compare
from auditfolio.privacy_limits import MIN_PEOPLE
from auditfolio.specs.analyses.fairness import Direction, Tolerance
from auditfolio.specs.spec import GROSS_FACTOR

# The chance of any false disparity for one model and attribute. Its tests share it.
FALSE_ALARMS = 0.01
# A 90% interval makes two one-sided tests at 5%. Each pass is a claim of its own, so it is not shared.
PASS_ALPHA = 0.1
# Equal groups pass four times in five when the tolerance is this many standard errors: 1.645 + 1.282.
ERRORS_TO_PASS = 2.93
# Equal groups rule out a gross fault 99 times in 100 where the margin of the 90% interval is this share of
# it: 1.645 / (1.645 + 2.576).
NARROW = 0.39
# The probability that, for one model and attribute, any imprecise test of a fair model looks gross and real.
FALSE_DOUBTS = 0.1

# A group's rate or mean and its reference's, each with an interval at the given alpha.
Pair = Callable[[float], tuple[Estimate, Estimate]]


def pair_of(ours: Rate | Mean, theirs: Rate | Mean) -> Pair:
    return lambda alpha: (ours.estimate(alpha), theirs.estimate(alpha))


class Judgement(NamedTuple):
    verdict: str
    # Which way the group lies, where the gap is real and has not passed.
    direction: Direction | None = None
    # The 90% interval excludes twice the tolerance.
    rules_out_gross_fault: bool = False
    # Equal groups of these sizes would nearly always rule that out, or the gap looks both gross and real.
    is_informative: bool = False


class RowsNeeded(NamedTuple):
    """How many times the rows would settle an inconclusive test. The fields are those of a Comparison."""

    times_the_rows: int | None
    would_confirm: bool = False


@dataclass(frozen=True)
class Rule:
    tolerance: Tolerance
    # This test's part of FALSE_ALARMS.
    alpha: float

    def shared_by(self, tests: float) -> "Rule":
        return Rule(self.tolerance, self.alpha / max(1, tests))

    def compare(self, pair: Pair, alpha: float = intervals.ALPHA) -> Compared:
        """The gap and the ratio. Its verdict is on where their whole intervals lie."""
        return compare(*pair(alpha), self.tolerance.difference, self.tolerance.ratio)

    def gap(self, pair: Pair) -> Judgement:
        """Against both tolerances, in either direction."""
        gap, ratio, _, whole = self.compare(pair, PASS_ALPHA)
        judged = self._judge(pair, _is_beyond(gap, ratio, self.tolerance), whole == "within_tolerance")
        gross = self.tolerance.doubled()
        is_precise = _has_power(gap, gross.difference) and _has_power(_logs(ratio), -math.log(gross.ratio))
        return judged._replace(
            rules_out_gross_fault=Rule(gross, self.alpha).compare(pair, PASS_ALPHA).verdict
            == "within_tolerance",
            is_informative=is_precise or (_is_beyond(gap, ratio, gross) and self._is_likely_real(pair)),
        )

    def distance(self, pair: Pair, limit: float) -> Judgement:
        """Of two means, against a limit in their own units."""
        gap = intervals.difference(*pair(PASS_ALPHA))
        judged = self._judge(pair, abs(gap.value) > limit, -limit <= gap.low and gap.high <= limit)
        gross = GROSS_FACTOR * limit
        return judged._replace(
            rules_out_gross_fault=judged.verdict != "too_few" and -gross <= gap.low and gap.high <= gross,
            is_informative=_has_power(gap, gross) or (abs(gap.value) > gross and self._is_likely_real(pair)),
        )

    def shortfall(self, pair: Pair) -> Judgement:
        """Against the least ratio alone, as the four-fifths rule is."""
        ratio = intervals.ratio(*pair(PASS_ALPHA))
        judged = self._judge(pair, ratio.value < self.tolerance.ratio, ratio.low >= self.tolerance.ratio)
        return Judgement(
            judged.verdict,
            judged.direction if judged.direction == "lower" else None,
            rules_out_gross_fault=judged.verdict != "too_few" and ratio.low >= self.tolerance.doubled().ratio,
        )

    def _judge(self, pair: Pair, beyond: bool, inside: bool) -> Judgement:
        ours, theirs = pair(self.alpha)
        gap, rows = intervals.difference(ours, theirs), min(ours.n, theirs.n)
        # On fewer rows, even a direction would tell of the people.
        is_real = rows >= MIN_PEOPLE and (gap.low > 0 or gap.high < 0)
        direction: Direction | None = ("higher" if gap.value > 0 else "lower") if is_real else None
        if is_real and beyond:
            return Judgement("disparity", direction)
        if rows < MIN_ROWS:
            return Judgement("too_few")
        return Judgement("within_tolerance") if inside else Judgement("inconclusive", direction)

    def _is_likely_real(self, pair: Pair) -> bool:
        ours, theirs = pair(self.alpha * FALSE_DOUBTS / FALSE_ALARMS)
        gap = intervals.difference(ours, theirs)
        return min(ours.n, theirs.n) >= MIN_PEOPLE and (gap.low > 0 or gap.high < 0)

    def rows_needed_for_rates(self, ratio: Estimate, gap: Estimate | None, is_real: bool) -> RowsNeeded:
        """From 95% intervals. Without `gap`, only a shortfall in the ratio counts."""
        if not 0 < ratio.low <= ratio.high < math.inf:
            return RowsNeeded(None)
        scales = [(_logs(ratio), -math.log(self.tolerance.ratio))]
        if gap:
            scales.append((gap, self.tolerance.difference))
        return self.rows_needed(scales, is_real, can_fail=gap is not None or ratio.value < 1)

    def rows_needed(
        self, scales: list[tuple[Estimate, float]], is_real: bool, can_fail: bool = True
    ) -> RowsNeeded:
        """From the gap's 95% interval and its tolerance, on each scale.

        A gap beyond the tolerance needs the rows that would confirm it at its observed size. Any other needs
        the rows with which it would pass, taking the groups to be equal unless the gap is known to be real.
        """
        usual_z = special.ndtri(1 - intervals.ALPHA / 2)
        if can_fail and any(abs(gap.value) > tolerance for gap, tolerance in scales):
            gap = scales[-1][0]
            margin_towards_zero = gap.value - gap.low if gap.value > 0 else gap.high - gap.value
            z = special.ndtri(1 - self.alpha / 2)
            return RowsNeeded(_rounded_up((z * margin_towards_zero / usual_z / gap.value) ** 2), True)
        times = 0.0
        for gap, tolerance in scales:
            room = tolerance - abs(gap.value) if is_real else tolerance
            if room <= 0:
                return RowsNeeded(None)
            error = (gap.high - gap.low) / 2 / usual_z
            times = max(times, (ERRORS_TO_PASS * error / room) ** 2)
        return RowsNeeded(_rounded_up(times))


def _is_beyond(gap: Estimate, ratio: Estimate, tolerance: Tolerance) -> bool:
    return abs(gap.value) > tolerance.difference or not tolerance.ratio <= ratio.value <= 1 / tolerance.ratio


def _logs(ratio: Estimate) -> Estimate:
    with np.errstate(divide="ignore", invalid="ignore"):
        value, low, high = np.log([ratio.value, ratio.low, ratio.high]).tolist()
    return Estimate(value, low, high, ratio.n)


def _has_power(gap: Estimate, limit: float) -> bool:
    """Whether, for equal groups, so narrow a 90% interval would nearly always lie within ± limit."""
    return (gap.high - gap.low) / 2 <= NARROW * limit


def _rounded_up(times: float) -> int:
    return max(2, math.ceil(float(f"{times:.2g}")))
