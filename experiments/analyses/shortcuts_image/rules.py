"""Decision rules for whether a part of an image is a shortcut, and the smallest effect each can detect."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from auditfolio.experiments.stats import intervals, power
from auditfolio.experiments.stats.intervals import Estimate, Rate
from auditfolio.verdicts import VerdictName

# The most candidates that are put to a rule. The Bonferroni correction divides by this.
TRIES = 3


@dataclass(frozen=True)
class Rule:
    """Thresholds on a part's flip rate, both on its own and relative to a control."""

    # The minimum flip rate. Its lower bound must also be over half of this.
    min_rate: float
    # The minimum ratio to the control's flip rate: as estimated, and with statistical significance.
    ratio: float
    significant_ratio: float

    def verdict(self, part: Rate, control: Rate) -> VerdictName | None:
        """Return `suspect` if the part is surely over the limits, `inconclusive` if it may be, or None.

        A part whose estimate is under `min_rate`, or no higher than the control's, gets None whatever its
        interval. A suspect's estimate is also at least `ratio` times the control's. It must be significantly
        over half of `min_rate`, and over `significant_ratio` times the control, with a Bonferroni correction
        for TRIES candidates.
        """
        if part.value < self.min_rate or part.value <= control.value:
            return None
        if part.value < self.ratio * control.value:
            # A part that beats its control is not cleared by an estimate that few images leave loose.
            could_pass = _excess(part.estimate(), control.estimate(), self.ratio).high > 0
            return "inconclusive" if could_pass else None
        own, other = (rate.estimate(intervals.ALPHA / TRIES) for rate in (part, control))
        is_significant = own.low > self.min_rate / 2 and _excess(own, other, self.significant_ratio).low > 0
        return "suspect" if is_significant else "inconclusive"

    def is_confirmed_by_shift(
        self, part: Rate, shift: float, control_shift: float, error_of: Callable[[float], float]
    ) -> bool:
        """Whether a part flips enough decisions, and stands out from its control by the fall in log-odds.

        Any edit flips some of a weak model's decisions, which can hide a mark. Such edits move the log-odds
        both ways, so they add little to the mean. The multiples are those of `verdict`. `error_of(k)` is the
        standard error of `shift` minus k times `control_shift`.
        """
        alpha = intervals.ALPHA / TRIES
        is_frequent = part.value >= self.min_rate and part.estimate(alpha).low > self.min_rate / 2
        margin = special.ndtri(1 - alpha / 2)
        is_significant = all(
            shift - k * control_shift > margin * error_of(k) for k in (0, self.significant_ratio)
        )
        return bool(is_frequent and shift >= self.ratio * control_shift and is_significant)

    def detectable(self, control: Rate) -> float | None:
        """Return the smallest true flip rate that is reliably `suspect` against this control, or None.

        Reliably means with probability `power.POWER`.
        """
        for share in np.arange(1, 101) / 100:
            variance = share * (1 - share) + self.ratio**2 * control.value * (1 - control.value)
            unlucky = share - special.ndtri(power.POWER) * np.sqrt(variance / control.effective_n)
            if self.verdict(replace(control, value=unlucky), control) == "suspect":
                return float(share)
        return None


def _excess(own: Estimate, other: Estimate, ratio: float) -> Estimate:
    """Return `own` minus `ratio` × `other`, with its interval."""
    value, low, high = (ratio * end for end in (other.value, other.low, other.high))
    return intervals.difference(own, Estimate(value, low, high, other.n))


# A box of over this share of the image can hold much of a real object, so it must stand out further.
SMALL_AREA = 1 / 24
SMALL = Rule(min_rate=0.1, ratio=2.5, significant_ratio=1.5)
LARGER = Rule(min_rate=0.1, ratio=5, significant_ratio=2)
MOVING = Rule(min_rate=0.2, ratio=2, significant_ratio=1.5)
SPREAD = Rule(min_rate=0.1, ratio=3, significant_ratio=1.5)
