"""KS, lift, the scores' distribution and the decision curve. All follow from the outcomes summed between the
admitted cuts, so they tell nothing more than those sums do."""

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
from auditfolio.specs.analyses.performance import DECILES, Defaults
from auditfolio.specs.settings import Settings

# Enough for a smooth line, and few enough to read as a table.
CHART_BANDS = 20
# A band that hides the order of a larger share of the rows would make the model look worse than it is.
MOST_HIDDEN = 0.2


@dataclass(frozen=True)
class Banded:
    """The released rows, in bands numbered from the lowest scores. No band is empty."""

    y: np.ndarray
    scores: np.ndarray
    design: Design
    band: np.ndarray

    @classmethod
    def of(cls, context: Context[Settings], rows: np.ndarray, most: int) -> "Banded":
        test, band = context.dataset.test, context.disclosure.bands(most)[rows]
        band = np.unique(band, return_inverse=True)[1]
        return cls(test.y[rows], context.model.scores[rows], test.design[rows], band)

    def shares(self, among: np.ndarray | bool = True) -> np.ndarray:
        """How those rows are spread over the bands."""
        sums = np.bincount(self.band, self.design.relative * among)
        return np.asarray(sums / sums.sum())

    @property
    def is_coarse(self) -> bool:
        """Equal scores have no order to hide."""
        _, first, level = np.unique(self.scores, return_index=True, return_inverse=True)
        tied = np.zeros(self.band.max() + 1)
        np.maximum.at(tied, self.band[first], np.bincount(level, self.design.relative) / len(level))
        return bool((self.shares() - tied).max() > MOST_HIDDEN or len(tied) == 1 < len(first))

    def cuts(self) -> Iterator[tuple[np.ndarray, float, float]]:
        """The rows above each cut, and the scores on either side of it."""
        for band in range(self.band.max()):
            above = self.band > band
            yield above, float(self.scores[~above].max()), float(self.scores[above].min())


def figures(context: Context[Settings]) -> list[Finding]:
    card, release = context.model.card, context.disclosure.everyone.by_score
    if not card.has_scores:
        return []
    findings = [withheld(Finding(metric="ks"))]
    findings += [withheld(Finding(metric="lift", at=decile + 1)) for decile in range(DECILES)]
    if not release:
        return findings
    finest, charted = (Banded.of(context, release.rows, most) for most in (len(release.tiers), CHART_BANDS))
    if not finest.is_coarse:
        findings = [ks(finest).finding("ks")]
        findings += [item.finding("lift", at=decile) for decile, item in enumerate(lifts(finest), 1)]
    findings += distribution(charted, card)
    if card.is_probability and not context.outcome_follows_decision:
        findings += decision_curve(charted)
    return [item if item.withheld else item.updated(**set_aside(release)) for item in findings]


def ks(rows: Banded) -> Estimate:
    """Over every score, the widest gap would always lie between a positive person and a negative one, and
    its value would tell which two."""
    y, design = rows.y, rows.design
    gaps = np.cumsum(rows.shares(~y) - rows.shares(y))
    widest = np.abs(gaps).argmax()
    side = (rows.band > widest) == (gaps[widest] > 0)
    rates = [intervals.Rate.of(side[among], design[among]) for among in (y, ~y)]
    gap = intervals.difference(*(rate.estimate() for rate in rates))
    # The widest of many gaps is wide by chance too, so 0 is ruled out only by the KS test.
    by_chance = kolmogi(intervals.ALPHA) * sum(1 / rate.effective_n for rate in rates) ** 0.5
    return Estimate(gap.value, gap.low if gap.value > by_chance else 0.0, gap.high, len(y)).clipped(0, 1)


def lifts(rows: Banded) -> Iterator[Estimate]:
    """From the highest scores down. A band that straddles deciles is shared between them, as ties would be
    if they were broken at random."""
    y, design, sizes = rows.y, rows.design, rows.shares()
    higher, edges = 1 - np.cumsum(sizes), np.linspace(0, 1, DECILES + 1)
    # How much of each band lies above each edge.
    above = ((edges[:, None] - higher) / sizes).round(9).clip(0, 1)
    caught, positive = np.diff(above, axis=0) @ rows.shares(y), design.mean(y)
    # The edges move from sample to sample, and so bring in rows with the rate that is found there.
    at_edge = np.convolve(np.pad(caught, 1, "edge"), [0.5, 0.5], "valid") * DECILES * positive
    for decile, share in enumerate(caught.clip(0, 1).tolist()):
        start, end = ((y - at_edge[edge]) * above[edge, rows.band] for edge in (decile, decile + 1))
        error = intervals.standard_error((end - start - share * y) / positive, design)[0]
        is_told = 0 < share < 1 and error > 0
        effective = share * (1 - share) / error**2 if is_told else design[y].effective_rows
        low, high = intervals.clopper_pearson(share, effective)
        yield Estimate(DECILES * share, DECILES * low, DECILES * high, len(y))


def distribution(rows: Banded, card: ModelCard) -> Iterator[Finding]:
    for metric, among in (("positives_below", rows.y), ("negatives_below", ~rows.y)):
        for above, *ends in rows.cuts():
            below, at = above == card.is_reversed, _between(*sorted(map(card.as_supplied, ends)))
            yield intervals.rate(below[among], rows.design[among]).finding(metric, at=at)


def decision_curve(rows: Banded) -> Iterator[Finding]:
    """Each threshold lies at a cut, so its net benefit is exact."""
    y, design = rows.y, rows.design
    for above, *ends in rows.cuts():
        if (threshold := _between(*ends)) == 1:
            continue
        gains = np.where(y, 1, -threshold / (1 - threshold))
        benefit, lead = (intervals.mean(values, design) for values in (gains * above, -gains * ~above))
        detail = Defaults(
            treat_all=design.mean(gains),
            beats_both=min(benefit.low, lead.low) > 0,
            trails_one=min(benefit.high, lead.high) < 0,
        )
        yield benefit.finding("net_benefit", at=threshold, detail=detail)


def _between(low: float, high: float) -> float:
    """A round number that parts two scores, and is neither unless they are as close as floats can be."""
    rounded = (float(f"{(low + high) / 2:.{digits}g}") for digits in range(1, 18))
    return next((number for number in rounded if low < number < high), high)
