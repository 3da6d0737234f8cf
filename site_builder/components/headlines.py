"""A headline, and the scale on which the views weigh theirs."""

from dataclasses import dataclass
from statistics import fmean

from auditfolio.findings import Finding
from auditfolio.site_builder.components.badges import Badge
from auditfolio.site_builder.results import Results

# The tiers. They are one apart, and `strength` is under one, so it orders headlines only within a tier.
# It makes every other finding moot, so it is read first.
MOOT = 5.0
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

# A third of a scale from 0 to 1 is as large as gaps commonly come, so a larger one adds nothing.
LARGE_GAP = 1 / 3
# A finding's size and the share of the models that show it count about alike, and stay under one tier.
SIZE_WEIGHT, AGREEMENT_WEIGHT = 0.5, 0.49


@dataclass(frozen=True)
class Headline:
    """The heaviest comes first. `kind` is the badge of the finding that it states, if that has one."""

    weight: float
    kind: Badge | None
    text: str


def magnitude(gap: float) -> float:
    """From 0 for no gap to 1 for a large one."""
    return min(1, gap / LARGE_GAP)


def strength(group: list[Finding], results: Results, against: float = 0) -> float:
    """From 0 to under 1: how far the intervals keep from `against`, and the share of models that show it."""
    gap = fmean(max(0, low - against, against - high) for low, high in (item.interval for item in group))
    agreement = min(1, len(group) / max(1, len(results.models)))
    return SIZE_WEIGHT * magnitude(gap) + AGREEMENT_WEIGHT * agreement
