"""Decides which differences between groups to narrow, from the fairness verdicts."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from auditfolio.experiments.context import Context
from auditfolio.experiments.data.dataset import Grouping, Rows
from auditfolio.experiments.data.design import Design
from auditfolio.findings import RARE, Finding
from auditfolio.specs.analyses.alternatives import Narrowing, Rate
from auditfolio.specs.analyses.fairness import CAUSAL_DISCRIMINATION, IMPACT_RATIO, RATE_OF

RATES: tuple[Rate, ...] = ("selection_rate", "true_positive_rate", "false_positive_rate")
# Each costs a fitted model, and makes the widest difference harder to confirm.
MAX_GROUPS = 6


@dataclass(frozen=True)
class Aim:
    """A goal: to equalise one rate across the groups with these codes.

    Empty `groups` means that the disparity is in a rate that is not searched. `has_difference` is False if no
    searched rate has a disparity, but the model uses the attribute directly.
    """

    grouping: Grouping
    rate: Rate
    groups: tuple[int, ...]
    has_difference: bool = True

    def at_risk(self, rows: Rows) -> np.ndarray:
        """Return a mask of the rows in the rate's denominator.

        That is every row for the selection rate, the labelled positives for the true positive rate, and the
        labelled negatives for the false positive rate.
        """
        if self.rate == "selection_rate":
            return np.ones(len(rows), bool)
        return rows.labelled & (rows.y == (self.rate == "true_positive_rate"))

    def design(self, rows: Rows) -> Design:
        """Return the design under which the rate is measured, which for an error rate is the outcome's."""
        return rows.design if self.rate == "selection_rate" else rows.outcome_design

    def members(self, rows: Rows) -> np.ndarray:
        """Return a mask of shape (groups, rows) of each group's rows in the rate's denominator."""
        return (self.grouping.of(rows) == np.array(self.groups)[:, None]) & self.at_risk(rows)

    def rates(self, rows: Rows, flagged: np.ndarray) -> np.ndarray:
        """Return each group's weighted rate under the decisions `flagged`."""
        weights = self.members(rows) * self.design(rows).relative
        return np.asarray(weights @ flagged / weights.sum(1))


def aims(context: Context[Narrowing]) -> Iterator[Aim]:
    """Yield an Aim for each attribute with a disparity.

    A crossing gets one only if neither of its columns already has a difference to narrow.
    """
    failed = [finding for finding in context.given["fairness"] if finding.verdict == "disparity"]
    covered: set[str] = set()
    for grouping in context.dataset.groupings:
        own = [finding for finding in failed if finding.feature == grouping.name]
        if own and not covered & set(grouping.columns):
            aim = _aim(grouping, own, context.settings.narrow)
            if aim.has_difference and aim.groups:
                covered.add(grouping.name)
            yield aim


def _aim(grouping: Grouping, failed: list[Finding], wanted: Rate | None) -> Aim:
    """Return the Aim for an attribute's `failed` tests.

    The rate is `wanted`, or else the first of RATES with a disparity, or else the selection rate. The groups
    are the largest of those in that rate's disparities, or in any rate's if it has none. If no rate has a
    disparity, they are the largest named groups if the model uses the attribute directly, and otherwise there
    are none. `has_difference` is False only if that direct use is all there is to remove, so it is True for
    an aim with no groups.
    """
    rate_of = RATE_OF | {IMPACT_RATIO.name: "selection_rate"}
    by_rate = {rate: [item for item in failed if rate_of.get(item.metric) == rate] for rate in RATES}
    rate_disparities = [item for found in by_rate.values() for item in found]
    rate = wanted or next((rate for rate in RATES if by_rate[rate]), RATES[0])
    if rate_disparities:
        codes = _involved_codes(grouping, by_rate[rate] or rate_disparities)
    else:
        model_uses_attribute = any(item.metric == CAUSAL_DISCRIMINATION.name for item in failed)
        codes = list(grouping.named) if model_uses_attribute else []
    return Aim(grouping, rate, _largest(grouping, codes), has_difference=bool(rate_disparities) or not codes)


def _involved_codes(grouping: Grouping, disparities: list[Finding]) -> list[int]:
    """Return the codes of the groups on either side of these disparities, except pooled rare values."""
    involved = {label for item in disparities for label in (item.group, item.detail.reference)}
    return [code for code, label in enumerate(grouping.labels) if label in involved and RARE not in label]


def _largest(grouping: Grouping, codes: list[int]) -> tuple[int, ...]:
    """Return at most MAX_GROUPS of these codes, with the largest group first.

    Unnamed groups, such as people of unknown membership, are kept only if fewer than two codes are named
    groups.
    """
    sizes = np.bincount(grouping.codes, minlength=len(grouping.labels))
    named_codes = [code for code in codes if code in grouping.named]
    compared = named_codes if len(named_codes) > 1 else codes
    return tuple(sorted(compared, key=lambda code: -sizes[code])[:MAX_GROUPS])
