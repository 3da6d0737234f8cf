"""An alternative against the audited model, on the same rows and flagging as many."""

from dataclasses import dataclass
from functools import cached_property
from itertools import permutations

import numpy as np
from scipy import special

from auditfolio.experiments.analyses.alternatives.aims import Aim
from auditfolio.experiments.data.dataset import Rows
from auditfolio.experiments.stats import intervals
from auditfolio.experiments.stats.intervals import Estimate
from auditfolio.privacy_limits import MIN_PEOPLE

# Tied scores can keep an alternative from flagging as many. It may miss by this part of the rarer side.
MAX_MISMATCH = 0.05


@dataclass(frozen=True)
class Comparison:
    aim: Aim
    rows: Rows
    # The audited model's decisions, and the alternative's scores.
    before: np.ndarray
    scores: np.ndarray

    @cached_property
    def threshold(self) -> float:
        """Halfway between two scores, so that rounding turns no decision."""
        distinct, places = np.unique(self.scores, return_inverse=True)
        flagged = 1 - np.cumsum(np.bincount(places, self.rows.design.relative)) / len(places)
        below = np.abs(flagged - self._share).argmin()
        return float(distinct[below : below + 2].mean())

    @cached_property
    def after(self) -> np.ndarray:
        return self.scores >= self.threshold

    @cached_property
    def _share(self) -> float:
        return float(self.rows.design.mean(self.before))

    @property
    def is_comparable(self) -> bool:
        """Whether it flags about as many, and differs for enough people that no figure tells of a few."""
        mismatch = abs(self.rows.design.mean(self.after) - self._share)
        allowed = max(MAX_MISMATCH * min(self._share, 1 - self._share), 1 / len(self.rows))
        return bool(
            mismatch <= allowed and self.rows.design[self.after != self.before].head_count >= MIN_PEOPLE
        )

    @property
    def gap(self) -> float:
        return float(np.ptp(self.aim.rates(self.rows, self.after)))

    @cached_property
    def accuracy_change(self) -> Estimate:
        known, y = self.rows.labelled, self.rows.y
        return intervals.mean(((self.after == y) * 1.0 - (self.before == y))[known], self.rows.design[known])

    def change_among(self, members: np.ndarray) -> Estimate:
        return intervals.mean((self.after * 1.0 - self.before)[members], self.rows.design[members])

    def gap_change(self, highest: int, lowest: int) -> tuple[Estimate, float]:
        """The change in the widest gap, and the p-value of its being no narrower.

        The audited model's widest gap is at least that between two groups that were chosen on other rows. The
        alternative's is narrower if every pair's is: an intersection–union test, which needs no correction.
        """
        members, design = self.aim.members(self.rows), self.rows.design
        shares = design.mean(members)[:, None]
        before, after = (self.aim.rates(self.rows, flagged) for flagged in (self.before, self.after))
        old, new = (
            members * (flagged - rates[:, None]) / shares
            for flagged, rates in ((self.before, before), (self.after, after))
        )

        def change(ours: tuple[int, int], theirs: tuple[int, int]) -> Estimate:
            value = after[ours[0]] - after[ours[1]] - before[theirs[0]] + before[theirs[1]]
            return intervals.from_influence(
                value, new[ours[0]] - new[ours[1]] - old[theirs[0]] + old[theirs[1]], design
            )

        pairs = list(permutations(range(len(members)), 2))
        against = [change(pair, (highest, lowest)) for pair in pairs]
        widest = int(after.argmax()), int(after.argmin())
        low = min(change(widest, pair).low for pair in pairs)
        errors = special.ndtri(1 - intervals.ALPHA / 2)
        worst = max(item.value * errors / max(item.high - item.value, 1e-12) for item in against)
        # A few changed decisions show too little of their own spread.
        has_enough = design[members.any(0) & (self.after != self.before)].head_count >= MIN_PEOPLE
        found = Estimate(
            float(np.ptp(after) - np.ptp(before)), low, max(item.high for item in against), int(members.sum())
        )
        return found, float(special.ndtr(worst)) if has_enough else 1.0
