"""Two groups' rates standardised to the same strata, whose difference is Mantel and Haenszel's."""

from typing import NamedTuple

import numpy as np

from auditfolio.experiments.data.design import Design
from auditfolio.experiments.stats.intervals import PRIOR_PEOPLE, Rate, standard_error


class Standardised(NamedTuple):
    """The rates of a group and of its reference group, over the strata that hold both."""

    own: Rate
    reference: Rate
    # Each row's multiplier in its group's rate. It is 0 in a stratum that lacks one of the groups.
    factors: np.ndarray
    strata: int


def standardise(hits: np.ndarray, is_own: np.ndarray, strata: np.ndarray, design: Design) -> Standardised:
    """Return both groups' rates of `hits`, with each stratum weighted by n1 n0 / (n1 + n0).

    All arrays have shape (rows,), and cover only the two groups. `is_own` marks the first group's rows, and
    `strata` holds codes from 0. If no stratum holds both groups, the rates have no rows.
    """
    weights = design.relative
    own_sizes = np.bincount(strata, weights * is_own)
    reference_sizes = np.bincount(strata, weights * ~is_own)
    sizes = (own_sizes + reference_sizes)[strata]
    factors = np.where(is_own, reference_sizes[strata], own_sizes[strata]) / sizes
    sides = [side & (factors > 0) for side in (is_own, ~is_own)]
    designs = [design[side].reweighted(factors[side]) for side in sides]
    rates = [Rate.of(hits[side], each) for side, each in zip(sides, designs, strict=True)]
    if rates[0].n:
        # The residuals of a linear model with an effect for each stratum and one for the group.
        shifted = hits - (rates[0].value - rates[1].value) * is_own
        residuals = shifted - np.bincount(strata, weights * shifted)[strata] / sizes
        # Each stratum's mean uses up one degree of freedom.
        counts = np.bincount(strata)[strata]
        residuals *= np.sqrt(counts / np.maximum(counts - 1, 1))
        rates = [
            _within_strata(rate, residuals[side], each)
            for rate, side, each in zip(rates, sides, designs, strict=True)
        ]
    return Standardised(rates[0], rates[1], factors, int(np.count_nonzero(own_sizes * reference_sizes)))


def _within_strata(rate: Rate, residuals: np.ndarray, design: Design) -> Rate:
    """Return the rate with an effective size that leaves out the variation between the strata.

    With few rows on the rarer side, it leans to the size that ignores the strata, which is smaller.
    """
    variance = rate.value * (1 - rate.value)
    if variance <= 0:
        return rate
    rarer = min(rate.value, 1 - rate.value) * rate.effective_n
    observed = standard_error(residuals, design)[0] ** 2
    blended = (rarer * observed + PRIOR_PEOPLE * variance / rate.effective_n) / (rarer + PRIOR_PEOPLE)
    return Rate(rate.value, rate.n, variance / blended)
