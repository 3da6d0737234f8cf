"""Whether swapping the paired words changes more decisions than swapping neutral words does."""

from dataclasses import dataclass

import numpy as np
from scipy.stats import binom

from auditfolio.experiments.data.design import Design
from auditfolio.experiments.stats import intervals
from auditfolio.experiments.stats.intervals import Estimate, Rate
from auditfolio.specs.spec import GROSS_FACTOR, MIN_ROWS
from auditfolio.verdicts import VerdictName

# Each end of a 90% interval is a one-sided test at 5%.
INTERVAL_ALPHA = 2 * intervals.ALPHA
# A lean is consistent if at least this many people's texts favour one side, and they are this share of the
# texts that favour either side.
MIN_LEANING_PEOPLE = 3
MIN_LEANING_SHARE = 0.8


@dataclass(frozen=True)
class Flips:
    """For each text, whether its decision flips under the paired swap and under the control."""

    paired: np.ndarray
    control: np.ndarray
    # For each side, whether the text gets a given decision only with that side's words.
    favours: tuple[np.ndarray, np.ndarray]
    design: Design


@dataclass(frozen=True)
class Judgement:
    """The verdict on one set of word pairs."""

    verdict: VerdictName
    # Whether the paired words change significantly more decisions than the control does.
    exceeds_control: bool
    rules_out_gross_fault: bool = False


def judge_flips(flips: Flips, tolerance: float) -> Judgement:
    """Return the verdict on one set of pairs. `tolerance` is a share of the texts.

    It is `disparity` if the excess over the control is significant and over the tolerance, or if the flips
    consistently favour one side. Failing that, it is `too_few` with under MIN_ROWS people. It is
    `within_tolerance` if both the excess's upper limit and the net lean to one side are, and otherwise
    `inconclusive`. An inconclusive result still rules out a gross fault if both are under GROSS_FACTOR times
    the tolerance.
    """
    exceeds_control = mcnemar_p_value(flips) < intervals.ALPHA
    difference = excess(flips)
    # A model fitted on texts whose gender is random still gives these words small weights, and enough texts
    # make their effect significant. So the excess must also be large enough to matter.
    is_material = difference.value > tolerance
    if (exceeds_control and is_material) or _leans_consistently(flips, tolerance):
        return Judgement("disparity", exceeds_control)
    if flips.design.head_count < MIN_ROWS:
        return Judgement("too_few", exceeds_control)
    # A model that is unsteady under the control must not hide a lean behind it.
    first, second = flips.favours
    net_lean = abs(flips.design.mean(first) - flips.design.mean(second))
    worst_case = max(difference.high, net_lean)
    if worst_case <= tolerance:
        return Judgement("within_tolerance", exceeds_control)
    return Judgement("inconclusive", exceeds_control, bool(worst_case < GROSS_FACTOR * tolerance))


def mcnemar_p_value(flips: Flips) -> float:
    """Return the p-value of the exact one-sided McNemar test of the paired swap against the control.

    A person with several texts counts once, for whichever flips more of them.
    """
    by_person = np.bincount(flips.design.person, flips.paired.astype(int) - flips.control)
    return float(binom.sf((by_person > 0).sum() - 1, (by_person != 0).sum(), 0.5))


def excess(flips: Flips) -> Estimate:
    """Return the paired swap's flip rate minus the control's, with a 90% interval."""
    only_paired = Rate.of(flips.paired & ~flips.control, flips.design)
    only_control = Rate.of(flips.control & ~flips.paired, flips.design)
    return intervals.difference(only_paired.estimate(INTERVAL_ALPHA), only_control.estimate(INTERVAL_ALPHA))


def _leans_consistently(flips: Flips, tolerance: float) -> bool:
    """Whether the changes favour one side, in a share of the texts that is significantly over the tolerance.

    That side needs MIN_LEANING_PEOPLE people, and MIN_LEANING_SHARE of the texts that favour either. The
    control plays no part. This test serves where there are too few changes for the McNemar test, which needs
    five.
    """
    less, more = sorted(flips.favours, key=np.count_nonzero)
    if flips.design[more].head_count < MIN_LEANING_PEOPLE:
        return False
    is_one_sided = more.sum() >= MIN_LEANING_SHARE * (more.sum() + less.sum())
    return bool(is_one_sided and Rate.of(more, flips.design).estimate(INTERVAL_ALPHA).low > tolerance)
