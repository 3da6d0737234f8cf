"""When a part of the image decides, and how small an effect that rule would confirm."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from auditfolio.experiments.stats import intervals, power
from auditfolio.experiments.stats.intervals import Estimate, Rate

# The most candidates that are put to a rule. They share its chance of a false alarm.
TRIES = 3


@dataclass(frozen=True)
class Rule:
    # The least share of changed decisions. It must also be surely over half of this.
    least: float
    # How many times its control's share that must be: as estimated, and surely.
    times: float
    surely_times: float

    def verdict(self, part: Rate, control: Rate) -> str | None:
        if part.value < self.least or part.value <= control.value:
            return None
        if part.value < self.times * control.value:
            # A part that beats its control is not cleared by an estimate that few images leave loose.
            could_pass = _excess(part.estimate(), control.estimate(), self.times).high > 0
            return "inconclusive" if could_pass else None
        own, other = (rate.estimate(intervals.ALPHA / TRIES) for rate in (part, control))
        is_sure = own.low > self.least / 2 and _excess(own, other, self.surely_times).low > 0
        return "suspect" if is_sure else "inconclusive"

    def detectable(self, control: Rate) -> float | None:
        """The least true share that is `suspect` beside this control, with the chance power.POWER."""
        for share in np.arange(1, 101) / 100:
            variance = share * (1 - share) + self.times**2 * control.value * (1 - control.value)
            unlucky = share - special.ndtri(power.POWER) * np.sqrt(variance / control.effective_n)
            if self.verdict(replace(control, value=unlucky), control) == "suspect":
                return float(share)
        return None


def _excess(own: Estimate, other: Estimate, times: float) -> Estimate:
    value, low, high = (times * end for end in (other.value, other.low, other.high))
    return intervals.difference(own, Estimate(value, low, high, other.n))


# A box of over this share of the image can hold much of a real object, so it must stand out further.
SMALL_AREA = 1 / 24
SMALL, LARGER = Rule(least=0.1, times=2.5, surely_times=1.5), Rule(least=0.1, times=5, surely_times=2)
MOVING = Rule(least=0.2, times=2, surely_times=1.5)
