"""Compares an alternative with the audited model, on the same rows and at the same selection rate."""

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

# Tied scores can keep an alternative from flagging as many. It may miss by this share of the rarer decision.
MAX_MISMATCH = 0.05


@dataclass(frozen=True)
class Comparison:
    """An alternative's scores, thresholded to flag as many of `rows` as the audited model does."""

    aim: Aim
    rows: Rows
    # The audited model's decisions, and the alternative's scores.
    before: np.ndarray
    scores: np.ndarray

    @cached_property
    def threshold(self) -> float:
        """The cut in the alternative's scores that best matches the audited model's weighted selection rate.

        It lies halfway between two scores, so that rounding flips no decision. If flagging no row is the best
        match, it is the highest score.
        """
        distinct, indices = np.unique(self.scores, return_inverse=True)
        share_above = 1 - np.cumsum(np.bincount(indices, self.rows.design.relative)) / len(indices)
        below = np.abs(share_above - self._share).argmin()
        return float(distinct[below : below + 2].mean())

    @cached_property
    def after(self) -> np.ndarray:
        """The alternative's decisions."""
        return self.scores >= self.threshold

    @cached_property
    def _share(self) -> float:
        """The audited model's selection rate."""
        return float(self.rows.design.mean(self.before))

    @property
    def is_comparable(self) -> bool:
        """Whether it flags about as many rows as the audited model, yet changes enough decisions.

        The selection rates may differ by MAX_MISMATCH of the rarer decision's share, or by one row if that is
        more. At least MIN_PEOPLE people must get a different decision, since fewer could be identified.
        """
        mismatch = abs(self.rows.design.mean(self.after) - self._share)
        allowed = max(MAX_MISMATCH * min(self._share, 1 - self._share), 1 / len(self.rows))
        return bool(
            mismatch <= allowed and self.rows.design[self.after != self.before].head_count >= MIN_PEOPLE
        )

    @property
    def difference(self) -> float:
        """The widest difference between the groups' rates under the alternative."""
        return float(np.ptp(self.aim.rates(self.rows, self.after)))

    @cached_property
    def accuracy_change(self) -> Estimate:
        """The alternative's accuracy minus the audited model's, on the labelled rows."""
        known = self.rows.labelled
        y = self.rows.y
        return intervals.mean(
            ((self.after == y) * 1.0 - (self.before == y))[known], self.rows.outcome_design[known]
        )

    def change_among(self, members: np.ndarray) -> Estimate:
        """Return the change in the share of positive decisions among the rows in this mask."""
        return intervals.mean((self.after * 1.0 - self.before)[members], self.aim.design(self.rows)[members])

    def difference_change(self, highest: int, lowest: int) -> tuple[Estimate, float]:
        """Return the change in the widest difference, and a one-sided p-value for its being narrower.

        `highest` and `lowest` index two of the aim's groups, chosen on other rows. Their difference is a
        lower bound on the audited model's widest. The alternative is narrower if every pair's difference is
        below it: an intersection-union test, which needs no correction. The p-value is 1 if fewer than
        MIN_PEOPLE people in the groups get a different decision.
        """
        members = self.aim.members(self.rows)
        design = self.aim.design(self.rows)
        shares = design.mean(members)[:, None]
        before, after = (self.aim.rates(self.rows, flagged) for flagged in (self.before, self.after))
        influence_before, influence_after = (
            members * (flagged - rates[:, None]) / shares
            for flagged, rates in ((self.before, before), (self.after, after))
        )

        def change(pair_after: tuple[int, int], pair_before: tuple[int, int]) -> Estimate:
            value = (
                after[pair_after[0]] - after[pair_after[1]] - before[pair_before[0]] + before[pair_before[1]]
            )
            return intervals.from_influence(
                value,
                influence_after[pair_after[0]]
                - influence_after[pair_after[1]]
                - influence_before[pair_before[0]]
                + influence_before[pair_before[1]],
                design,
            )

        pairs = list(permutations(range(len(members)), 2))
        changes = [change(pair, (highest, lowest)) for pair in pairs]
        widest = int(after.argmax()), int(after.argmin())
        low = min(change(widest, pair).low for pair in pairs)
        z_critical = special.ndtri(1 - intervals.ALPHA / 2)
        worst_z = max(item.value * z_critical / max(item.high - item.value, 1e-12) for item in changes)
        # With few changed decisions, the standard error is unreliable.
        has_enough = design[members.any(0) & (self.after != self.before)].head_count >= MIN_PEOPLE
        estimate = Estimate(
            float(np.ptp(after) - np.ptp(before)), low, max(item.high for item in changes), int(members.sum())
        )
        return estimate, float(special.ndtr(worst_z)) if has_enough else 1.0
