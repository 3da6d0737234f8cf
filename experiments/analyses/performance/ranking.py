"""The Kolmogorov-Smirnov (KS) statistic, lift, score distributions and the decision curve.

All are computed from the outcome totals between publishable cuts, so they reveal no more than those totals.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.special import kolmogi

from auditfolio.experiments.context import Context
from auditfolio.experiments.data.design import Design
from auditfolio.experiments.privacy.withholding import set_aside, withheld
from auditfolio.experiments.stats import intervals
from auditfolio.experiments.stats.intervals import Estimate
from auditfolio.findings import Finding
from auditfolio.results.artifacts import ModelCard
from auditfolio.specs.analyses.performance import Defaults
from auditfolio.specs.calibration import DECILES
from auditfolio.specs.settings import Settings

# Enough for a smooth line, and few enough to read as a table.
CHART_BANDS = 20
# A band that hides the order of a larger share of the rows would make the model look worse than it is.
MAX_HIDDEN_SHARE = 0.2


@dataclass(frozen=True)
class Banded:
    """The publishable rows, each with its band of scores. Band 0 has the lowest scores, and none is empty."""

    y: np.ndarray
    scores: np.ndarray
    design: Design
    band: np.ndarray

    @classmethod
    def of(cls, context: Context[Settings], rows: np.ndarray, max_bands: int) -> "Banded":
        """Put the held-out rows with these indices into at most `max_bands` publishable bands."""
        test = context.dataset.test
        band = context.disclosure.bands(max_bands)[rows]
        band = np.unique(band, return_inverse=True)[1]
        return cls(test.y[rows], context.model.scores[rows], test.outcome_design[rows], band)

    def shares(self, among: np.ndarray | bool = True) -> np.ndarray:
        """Return the weighted share of the rows in the mask `among` that falls in each band."""
        sums = np.bincount(self.band, self.design.relative * among)
        return np.asarray(sums / sums.sum())

    @property
    def is_coarse(self) -> bool:
        """Whether a band hides the order of too many rows. Tied scores have no order to hide.

        A single band of unequal scores always does.
        """
        _, first, level = np.unique(self.scores, return_index=True, return_inverse=True)
        tied = np.zeros(self.band.max() + 1)
        np.maximum.at(tied, self.band[first], np.bincount(level, self.design.relative) / len(level))
        return bool((self.shares() - tied).max() > MAX_HIDDEN_SHARE or len(tied) == 1 < len(first))

    def cuts(self) -> Iterator[tuple[np.ndarray, float, float]]:
        """Yield, for each cut between bands, a mask of the rows above it and the scores on either side.

        The cuts run from the lowest up. The scores are the highest below the cut, and then the lowest above
        it.
        """
        for band in range(self.band.max()):
            above = self.band > band
            yield above, float(self.scores[~above].max()), float(self.scores[above].min())


def figures(context: Context[Settings]) -> list[Finding]:
    """Return KS, the lift by decile, the score distributions and the decision curve. Empty without scores.

    KS and lift are withheld if the publishable bands are too coarse. If figures by score are withheld, those
    two are all that is returned. The decision curve needs probabilities, and outcomes for both decisions.
    """
    card = context.model.card
    release = context.disclosure.everyone.by_score
    if not card.has_scores:
        return []
    findings = [withheld(Finding(metric="ks"))]
    findings += [withheld(Finding(metric="lift", at=decile + 1)) for decile in range(DECILES)]
    if not release:
        return findings
    finest, charted = (
        Banded.of(context, release.rows, max_bands) for max_bands in (len(release.tiers), CHART_BANDS)
    )
    if not finest.is_coarse:
        findings = [ks(finest).finding("ks")]
        findings += [item.finding("lift", at=decile) for decile, item in enumerate(lifts(finest), 1)]
    findings += distribution(charted, card)
    if card.is_probability and not context.outcome_follows_decision:
        findings += decision_curve(charted)
    return [item if item.withheld else item.updated(**set_aside(release)) for item in findings]


def ks(rows: Banded) -> Estimate:
    """Return the KS statistic between the scores of positives and negatives, at the band cuts only.

    Over every score, the maximum would lie between a positive person and a negative one, and reveal which.
    The interval starts at 0 unless the KS test is significant.
    """
    y = rows.y
    design = rows.design
    differences = np.cumsum(rows.shares(~y) - rows.shares(y))
    widest = np.abs(differences).argmax()
    side = (rows.band > widest) == (differences[widest] > 0)
    rates = [intervals.Rate.of(side[among], design[among]) for among in (y, ~y)]
    difference = intervals.difference(*(rate.estimate() for rate in rates))
    # The largest of many differences is biased upwards, so only the KS test can rule out 0.
    critical_value = kolmogi(intervals.ALPHA) * sum(1 / rate.effective_n for rate in rates) ** 0.5
    return Estimate(
        difference.value,
        difference.low if difference.value > critical_value else 0.0,
        difference.high,
        len(y),
    ).clipped(0, 1)


def lifts(rows: Banded) -> Iterator[Estimate]:
    """Yield the lift of each decile, from the highest scores down.

    A band that straddles deciles is shared between them, as if its ties were broken at random.
    """
    y = rows.y
    design = rows.design
    sizes = rows.shares()
    higher = 1 - np.cumsum(sizes)
    edges = np.linspace(0, 1, DECILES + 1)
    # How much of each band lies above each edge.
    above = ((edges[:, None] - higher) / sizes).round(9).clip(0, 1)
    captured = np.diff(above, axis=0) @ rows.shares(y)
    base_rate = design.mean(y)
    # The edges move from sample to sample, and so bring in rows with the rate that is found there.
    rate_at_edge = np.convolve(np.pad(captured, 1, "edge"), [0.5, 0.5], "valid") * DECILES * base_rate
    for decile, share in enumerate(captured.clip(0, 1).tolist()):
        start, end = ((y - rate_at_edge[edge]) * above[edge, rows.band] for edge in (decile, decile + 1))
        error = intervals.standard_error((end - start - share * y) / base_rate, design)[0]
        has_variance = 0 < share < 1 and error > 0
        effective_n = share * (1 - share) / error**2 if has_variance else design[y].effective_rows
        low, high = intervals.clopper_pearson(share, effective_n)
        yield Estimate(DECILES * share, DECILES * low, DECILES * high, len(y))


def distribution(rows: Banded, card: ModelCard) -> Iterator[Finding]:
    """Yield the cumulative distribution of positives' and negatives' scores, on the user's own scale.

    There is a finding for each cut between bands, with the positives' first. A single band yields nothing.
    """
    for metric, among in (("positives_below", rows.y), ("negatives_below", ~rows.y)):
        for above, *ends in rows.cuts():
            below = above == card.is_reversed
            at = _between(*sorted(map(card.as_supplied, ends)))
            yield intervals.rate(below[among], rows.design[among]).finding(metric, at=at)


def decision_curve(rows: Banded) -> Iterator[Finding]:
    """Yield the net benefit at each cut between bands, where it is exact (Vickers and Elkin, 2006).

    Each is compared with treating all and treating none. A cut at a probability of 1 is skipped.
    """
    y = rows.y
    design = rows.design
    for above, *ends in rows.cuts():
        if (threshold := _between(*ends)) == 1:
            continue
        gains = np.where(y, 1, -threshold / (1 - threshold))
        benefit = intervals.mean(gains * above, design)
        lead_over_treat_all = intervals.mean(-gains * ~above, design)
        detail = Defaults(
            treat_all=design.mean(gains),
            beats_both=min(benefit.low, lead_over_treat_all.low) > 0,
            trails_one=min(benefit.high, lead_over_treat_all.high) < 0,
        )
        yield benefit.finding("net_benefit", at=threshold, detail=detail)


def _between(low: float, high: float) -> float:
    """Return a round number strictly between two scores, or `high` if no float lies between them."""
    rounded = (float(f"{(low + high) / 2:.{digits}g}") for digits in range(1, 18))
    return next((number for number in rounded if low < number < high), high)
