"""Decision rules for whether a part of an image is a shortcut, and the smallest effect each can detect."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from auditfolio.experiments.stats import intervals, power
from auditfolio.experiments.stats.intervals import Estimate, Rate

# The most candidates that are put to a rule. The Bonferroni correction divides by this.
TRIES = 3


@dataclass(frozen=True)
class Rule:
    """Thresholds on a part's flip rate, both on its own and relative to a control."""

    # The minimum flip rate. Its lower bound must also be over half of this.
    least: float
    # The minimum ratio to the control's flip rate: as estimated, and with statistical significance.
    times: float
    surely_times: float

    def verdict(self, part: Rate, control: Rate) -> str | None:
        """Return "suspect" if the part passes the thresholds significantly, "inconclusive" if it may pass
        them, and otherwise None.
        """
        if part.value < self.least or part.value <= control.value:
            return None
        if part.value < self.times * control.value:
            # A part that beats its control is not cleared by an estimate that few images leave loose.
            could_pass = _excess(part.estimate(), control.estimate(), self.times).high > 0
            return "inconclusive" if could_pass else None
        own, other = (rate.estimate(intervals.ALPHA / TRIES) for rate in (part, control))
        is_significant = own.low > self.least / 2 and _excess(own, other, self.surely_times).low > 0
        return "suspect" if is_significant else "inconclusive"

    def detectable(self, control: Rate) -> float | None:
        """Return the smallest true flip rate that is suspect against this control with probability
        power.POWER, or None if there is none.
        """
        for share in np.arange(1, 101) / 100:
            variance = share * (1 - share) + self.times**2 * control.value * (1 - control.value)
            unlucky = share - special.ndtri(power.POWER) * np.sqrt(variance / control.effective_n)
            if self.verdict(replace(control, value=unlucky), control) == "suspect":
                return float(share)
        return None


def _excess(own: Estimate, other: Estimate, times: float) -> Estimate:
    """Return `own` minus `times` × `other`, with its interval."""
    value, low, high = (times * end for end in (other.value, other.low, other.high))
    return intervals.difference(own, Estimate(value, low, high, other.n))


# A box of over this share of the image can hold much of a real object, so it must stand out further.
SMALL_AREA = 1 / 24
SMALL = Rule(least=0.1, times=2.5, surely_times=1.5)
LARGER = Rule(least=0.1, times=5, surely_times=2)
MOVING = Rule(least=0.2, times=2, surely_times=1.5)
