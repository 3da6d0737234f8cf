"""The scale of weights by which claims are ranked on the home page."""

from statistics import fmean

from auditfolio.findings import Finding
from auditfolio.site_builder.results import Results

# The tiers. They are one apart, and `strength` is under one, so it orders claims only within a tier.
# It makes every other finding moot, so it is read first.
INVALIDATING = 5.0
# A result is missing. From here up, nothing is left off the home page.
BROKEN = 4.0
# The figures stand, but may not mean what they seem to, as with a leak.
UNSOUND = 3.0
# Some people fare worse than others.
HARM = 2.0
# A reason for care that shows no harm by itself.
CAVEAT = 1.0
# It describes the model, and finds no fault.
CONTEXT = 0.0
# How good the models are: after a strong caveat, and before a weak one.
SUMMARY = CAVEAT + 0.5

# Differences on a scale from 0 to 1 seldom exceed a third, so a larger one adds no weight.
LARGE_GAP = 1 / 3
# A finding's size and the share of the models that show it count about alike, and stay under one tier.
SIZE_WEIGHT = 0.5
AGREEMENT_WEIGHT = 0.49


def magnitude(gap: float) -> float:
    """Rescale a non-negative difference to run from 0 to 1, which it reaches at LARGE_GAP."""
    return min(1, gap / LARGE_GAP)


def strength(group: list[Finding], results: Results, against: float = 0, scale: float = 1) -> float:
    """Return a weight in [0, 1) for a finding that `group` holds once for each model that shows it.

    It grows with the intervals' mean distance from the null value `against`, and with the share of models.
    Pass `Words.scale` as `scale` for figures in the output's units, so that they rank beside shares. An
    interval that contains `against` has a distance of 0, and any other is measured from its nearer end.
    `group` must not be empty.
    """
    intervals = (item.interval for item in group)
    distance = fmean(max(0, low - against, against - high) / scale for low, high in intervals)
    agreement = min(1, len(group) / max(1, len(results.models)))
    return SIZE_WEIGHT * magnitude(distance) + AGREEMENT_WEIGHT * agreement
