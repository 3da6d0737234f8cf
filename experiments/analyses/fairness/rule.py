"""The verdict on a difference between two rates or means, and the sample size that would settle it."""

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
from auditfolio.verdicts import VerdictName

# The family-wise error rate for one model and attribute. Its tests share it by a Bonferroni correction.
FAMILY_WISE_ALPHA = 0.01
# A pass is an equivalence test: a 90% interval makes two one-sided tests (TOST) at 5%. Each pass is a claim
# of its own, so this level is not corrected.
PASS_ALPHA = 0.1
# Equal groups pass with 80% power when the tolerance is this many standard errors: 1.645 + 1.282.
STANDARD_ERRORS_TO_PASS = 2.93
# Equal groups rule out a gross fault with 99% power when the half-width of the 90% interval is this share of
# the gross limit: 1.645 / (1.645 + 2.576).
MAX_HALF_WIDTH_SHARE = 0.39
# The probability that, for one model and attribute, any imprecise test of a fair model looks both gross and
# significant.
FALSE_DOUBTS = 0.1

# Maps alpha to the estimates for a group and for its reference group, with intervals at that level.
Pair = Callable[[float], tuple[Estimate, Estimate]]


def pair_of(ours: Rate | Mean, theirs: Rate | Mean) -> Pair:
    """Return the Pair for a group's rate or mean (`ours`) and its reference group's (`theirs`)."""
    return lambda alpha: (ours.estimate(alpha), theirs.estimate(alpha))


class Judgement(NamedTuple):
    """The result of one test: `disparity`, `within_tolerance`, `inconclusive` or `too_few`."""

    verdict: VerdictName
    # The side of the reference that the group lies on, if the difference is significant and does not pass.
    direction: Direction | None = None
    # The 90% interval excludes twice the tolerance.
    rules_out_gross_fault: bool = False
    # Equal groups of these sizes would nearly always rule that out, or the estimate is gross and significant.
    is_informative: bool = False


class RowsNeeded(NamedTuple):
    """How many times as many rows would settle an inconclusive test, or None if that is unknown.

    `would_confirm` means that they would confirm a disparity, not a pass. A Comparison has the same fields.
    """

    times_the_rows: int | None
    would_confirm: bool = False


@dataclass(frozen=True)
class Rule:
    """Judges differences between groups.

    A disparity is significant at `alpha`, with an estimate beyond the tolerance. A pass has its 90% intervals
    inside the tolerance.
    """

    tolerance: Tolerance
    # This test's significance level: its share of FAMILY_WISE_ALPHA.
    alpha: float

    def bonferroni(self, tests: float) -> "Rule":
        """Return this rule with a Bonferroni correction for this many tests. Fewer than one count as one."""
        return Rule(self.tolerance, self.alpha / max(1, tests))

    def compare(self, pair: Pair, alpha: float = intervals.ALPHA) -> Compared:
        """Return the difference and ratio of two rates, with a verdict on where their whole intervals lie."""
        return compare(*pair(alpha), self.tolerance.difference, self.tolerance.ratio)

    def judge_rates(self, pair: Pair) -> Judgement:
        """Judge two rates against both the difference and the ratio tolerance, in either direction.

        A disparity is a significant difference with an estimate beyond either tolerance, and a pass needs the
        intervals inside both. If the rates' mean is over one half, the ratio is of one minus each rate.
        The judgement also says whether a gross fault (beyond the doubled tolerances) is ruled out. It is
        informative if the test could detect such a fault, or if one is likely.
        """
        difference, ratio, _, interval_verdict = self.compare(pair, PASS_ALPHA)
        judgement = self._judge(
            pair, _is_beyond(difference, ratio, self.tolerance), interval_verdict == "within_tolerance"
        )
        gross = self.tolerance.doubled()
        is_precise = _has_power(difference, gross.difference) and _has_power(
            _on_log_scale(ratio), -math.log(gross.ratio)
        )
        gross_verdict = Rule(gross, self.alpha).compare(pair, PASS_ALPHA).verdict
        return judgement._replace(
            rules_out_gross_fault=gross_verdict == "within_tolerance",
            is_informative=is_precise
            or (_is_beyond(difference, ratio, gross) and self._is_likely_real(pair)),
        )

    def judge_means(self, pair: Pair, limit: float) -> Judgement:
        """Judge the difference between two means against ± `limit`, which is in their own units.

        The judgement also says whether a gross fault (GROSS_FACTOR times `limit`) is ruled out, which it
        never is if the verdict is `too_few`. It is informative if the test could detect such a fault, or if
        one is likely.
        """
        difference = intervals.difference(*pair(PASS_ALPHA))
        judgement = self._judge(
            pair, abs(difference.value) > limit, -limit <= difference.low and difference.high <= limit
        )
        gross = GROSS_FACTOR * limit
        is_inside_gross = -gross <= difference.low and difference.high <= gross
        is_precise = _has_power(difference, gross)
        return judgement._replace(
            rules_out_gross_fault=judgement.verdict != "too_few" and is_inside_gross,
            is_informative=is_precise or (abs(difference.value) > gross and self._is_likely_real(pair)),
        )

    def judge_impact(self, pair: Pair) -> Judgement:
        """Judge disparate impact: only a ratio below the tolerance fails, as in the four-fifths rule.

        Its direction is `lower` or None, never `higher`. It is never marked as informative.
        """
        ratio = intervals.ratio(*pair(PASS_ALPHA))
        judgement = self._judge(pair, ratio.value < self.tolerance.ratio, ratio.low >= self.tolerance.ratio)
        return Judgement(
            judgement.verdict,
            judgement.direction if judgement.direction == "lower" else None,
            rules_out_gross_fault=judgement.verdict != "too_few"
            and ratio.low >= self.tolerance.doubled().ratio,
        )

    def _judge(self, pair: Pair, is_beyond: bool, is_inside: bool) -> Judgement:
        """Return the verdict, given whether the estimate is beyond the tolerance and the interval inside it.

        A significant difference beyond the tolerance is a disparity on as few as MIN_PEOPLE rows a side. Any
        other result on under MIN_ROWS rows a side is `too_few`. Otherwise it is `within_tolerance` if
        `is_inside`, or else `inconclusive`, with a direction if the difference is significant.
        """
        ours, theirs = pair(self.alpha)
        difference = intervals.difference(ours, theirs)
        smaller_n = min(ours.n, theirs.n)
        # On fewer rows, even a direction would reveal something about individuals.
        is_significant = smaller_n >= MIN_PEOPLE and (difference.low > 0 or difference.high < 0)
        direction: Direction | None = None
        if is_significant:
            direction = "higher" if difference.value > 0 else "lower"
        if is_significant and is_beyond:
            return Judgement("disparity", direction)
        if smaller_n < MIN_ROWS:
            return Judgement("too_few")
        return Judgement("within_tolerance") if is_inside else Judgement("inconclusive", direction)

    def _is_likely_real(self, pair: Pair) -> bool:
        """Whether the difference is significant at the looser level that FALSE_DOUBTS sets.

        It is False if either side has under MIN_PEOPLE rows.
        """
        ours, theirs = pair(self.alpha * FALSE_DOUBTS / FAMILY_WISE_ALPHA)
        difference = intervals.difference(ours, theirs)
        return min(ours.n, theirs.n) >= MIN_PEOPLE and (difference.low > 0 or difference.high < 0)

    def rows_needed_for_rates(
        self, ratio: Estimate, difference: Estimate | None, is_real: bool
    ) -> RowsNeeded:
        """Return `rows_needed` for two rates, from the 95% intervals of their ratio and difference.

        If `difference` is None, only a ratio below the tolerance counts as a failure. The number is unknown
        if the ratio's interval reaches zero or infinity.
        """
        if not 0 < ratio.low <= ratio.high < math.inf:
            return RowsNeeded(None)
        scales = [(_on_log_scale(ratio), -math.log(self.tolerance.ratio))]
        if difference:
            scales.append((difference, self.tolerance.difference))
        return self.rows_needed(scales, is_real, can_fail=difference is not None or ratio.value < 1)

    def rows_needed(
        self, scales: list[tuple[Estimate, float]], is_real: bool, can_fail: bool = True
    ) -> RowsNeeded:
        """Return how many times as many rows would settle the test, which is at least 2.

        `scales` pairs each difference (with its 95% interval) with its tolerance. If `can_fail`, an estimate
        beyond any tolerance needs the rows that would make the last difference significant. Otherwise it
        needs the rows to pass with 80% power, taking the groups to be equal unless `is_real` says that the
        difference is significant. The number is None if such a real difference could never pass.
        `would_confirm` is True only if the rows would show a failure, rather than a pass.
        """
        usual_z = special.ndtri(1 - intervals.ALPHA / 2)
        if can_fail and any(abs(difference.value) > tolerance for difference, tolerance in scales):
            difference = scales[-1][0]
            margin_towards_zero = (
                difference.value - difference.low
                if difference.value > 0
                else difference.high - difference.value
            )
            z = special.ndtri(1 - self.alpha / 2)
            return RowsNeeded(_rounded_up((z * margin_towards_zero / usual_z / difference.value) ** 2), True)
        times = 0.0
        for difference, tolerance in scales:
            room = tolerance - abs(difference.value) if is_real else tolerance
            if room <= 0:
                return RowsNeeded(None)
            standard_error = (difference.high - difference.low) / 2 / usual_z
            times = max(times, (STANDARD_ERRORS_TO_PASS * standard_error / room) ** 2)
        return RowsNeeded(_rounded_up(times))


def _is_beyond(difference: Estimate, ratio: Estimate, tolerance: Tolerance) -> bool:
    """Whether the point estimate of the difference or of the ratio is outside its tolerance.

    The ratio must lie from `tolerance.ratio` to its reciprocal, so one that is NaN counts as outside.
    """
    return (
        abs(difference.value) > tolerance.difference
        or not tolerance.ratio <= ratio.value <= 1 / tolerance.ratio
    )


def _on_log_scale(ratio: Estimate) -> Estimate:
    """Return the ratio and its interval on the log scale.

    A value or limit of 0 becomes minus infinity, without a warning.
    """
    with np.errstate(divide="ignore", invalid="ignore"):
        value, low, high = np.log([ratio.value, ratio.low, ratio.high]).tolist()
    return Estimate(value, low, high, ratio.n)


def _has_power(difference: Estimate, limit: float) -> bool:
    """Whether, for equal groups, so narrow a 90% interval would nearly always lie within ± limit."""
    return (difference.high - difference.low) / 2 <= MAX_HALF_WIDTH_SHARE * limit


def _rounded_up(times: float) -> int:
    """Round to two significant digits, and then up to an integer of at least 2."""
    return max(2, math.ceil(float(f"{times:.2g}")))
