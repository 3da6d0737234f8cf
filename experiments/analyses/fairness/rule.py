"""The verdict on a gap between two rates or means, and what it would take to settle an open one."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from scipy import special

from auditfolio.experiments.analyses.fairness.means import Mean
from auditfolio.experiments.stats import intervals
from auditfolio.experiments.stats.intervals import Estimate, Rate
from auditfolio.experiments.stats.verdicts import MIN_ROWS, Compared, compare
from auditfolio.privacy_limits import MIN_PEOPLE
from auditfolio.specs.analyses.fairness import Direction, Tolerance

# The chance of any false disparity for one model and attribute. Its tests share it.
FALSE_ALARMS = 0.01
# A 90% interval makes two one-sided tests at 5%. Each pass is a claim of its own, so it is not shared.
PASS_ALPHA = 0.1
# Equal groups pass four times in five when the tolerance is this many standard errors: 1.645 + 1.282.
ERRORS_TO_PASS = 2.93

# A group's rate or mean and its reference's, each with an interval at the given alpha.
Pair = Callable[[float], tuple[Estimate, Estimate]]


def pair_of(ours: Rate | Mean, theirs: Rate | Mean) -> Pair:
    return lambda alpha: (ours.estimate(alpha), theirs.estimate(alpha))


class Judgement(NamedTuple):
    verdict: str
    # Which way the group lies, where the gap is real and has not passed.
    direction: Direction | None = None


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
        least = self.tolerance.ratio
        beyond = abs(gap.value) > self.tolerance.difference or not least <= ratio.value <= 1 / least
        return self._judge(pair, beyond, whole == "within_tolerance")

    def distance(self, pair: Pair, limit: float) -> Judgement:
        """Of two means, against a limit in their own units."""
        gap = intervals.difference(*pair(PASS_ALPHA))
        return self._judge(pair, abs(gap.value) > limit, -limit <= gap.low and gap.high <= limit)

    def shortfall(self, pair: Pair) -> Judgement:
        """Against the least ratio alone, as the four-fifths rule is."""
        ratio = intervals.ratio(*pair(PASS_ALPHA))
        judged = self._judge(pair, ratio.value < self.tolerance.ratio, ratio.low >= self.tolerance.ratio)
        return judged if judged.direction == "lower" else Judgement(judged.verdict)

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

    def times_the_rows(self, ratio: Estimate, gap: Estimate | None, is_real: bool) -> int | None:
        """Of two rates. None where a rate of zero leaves it unknown."""
        if not 0 < ratio.low <= ratio.high < math.inf:
            return None
        logs = Estimate(math.log(ratio.value), math.log(ratio.low), math.log(ratio.high), ratio.n)
        scales = [(logs, -math.log(self.tolerance.ratio))]
        return times_to_settle([*scales, (gap, self.tolerance.difference)] if gap else scales, is_real)


def times_to_settle(scales: list[tuple[Estimate, float]], is_real: bool) -> int | None:
    """How many times the rows would settle an open test, from each gap's 95% interval and its tolerance. The
    groups are taken to be equal, unless the gap is real."""
    times = 0.0
    for gap, tolerance in scales:
        if (room := tolerance - abs(gap.value) * is_real) <= 0:
            return None
        error = (gap.high - gap.low) / 2 / special.ndtri(1 - intervals.ALPHA / 2)
        times = max(times, (ERRORS_TO_PASS * error / room) ** 2)
    return max(2, math.ceil(float(f"{times:.2g}")))
