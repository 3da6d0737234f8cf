"""Which gaps to narrow, going by the fairness verdicts."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from auditfolio.experiments.context import Context
from auditfolio.experiments.data.dataset import Grouping, Rows
from auditfolio.findings import RARE, Finding
from auditfolio.specs.analyses.alternatives import Narrowing, Rate
from auditfolio.specs.analyses.fairness import CAUSAL_DISCRIMINATION, IMPACT_RATIO, RATE_OF

RATES: tuple[Rate, ...] = ("selection_rate", "true_positive_rate", "false_positive_rate")
# Each costs a fitted model, and makes the widest gap harder to confirm.
MAX_GROUPS = 6


@dataclass(frozen=True)
class Aim:
    """To bring some groups' rates together. With no `groups`, the disparity is in a rate that is not
    narrowed."""

    grouping: Grouping
    rate: Rate
    groups: tuple[int, ...]
    has_gap: bool = True

    def at_risk(self, rows: Rows) -> np.ndarray:
        """Marks the rows that the rate is among."""
        if self.rate == "selection_rate":
            return np.ones(len(rows), bool)
        return rows.labelled & (rows.y == (self.rate == "true_positive_rate"))

    def members(self, rows: Rows) -> np.ndarray:
        """For each of the groups, a line that marks its rows that the rate is among."""
        return (self.grouping.of(rows) == np.array(self.groups)[:, None]) & self.at_risk(rows)

    def rates(self, rows: Rows, flagged: np.ndarray) -> np.ndarray:
        weights = self.members(rows) * rows.design.relative
        return np.asarray(weights @ flagged / weights.sum(1))


def aims(context: Context[Narrowing]) -> Iterator[Aim]:
    """One for each attribute with a disparity. A crossing has one only where neither of its columns does."""
    failed = [finding for finding in context.given["fairness"] if finding.verdict == "disparity"]
    covered: set[str] = set()
    for grouping in context.dataset.groupings:
        own = [finding for finding in failed if finding.feature == grouping.name]
        if own and not covered & set(grouping.columns):
            aim = _aim(grouping, own, context.settings.narrow)
            covered |= {grouping.name} if aim.has_gap and aim.groups else set()
            yield aim


def _aim(grouping: Grouping, failed: list[Finding], wanted: Rate | None) -> Aim:
    rate_of = RATE_OF | {IMPACT_RATIO.name: "selection_rate"}
    by_rate = {rate: [item for item in failed if rate_of.get(item.metric) == rate] for rate in RATES}
    in_rates = [item for found in by_rate.values() for item in found]
    rate = wanted or next((rate for rate in RATES if by_rate[rate]), RATES[0])
    sizes = np.bincount(grouping.codes, minlength=len(grouping.labels))
    if in_rates:
        named = {label for item in by_rate[rate] or in_rates for label in (item.group, item.detail.reference)}
        codes = [code for code, label in enumerate(grouping.labels) if label in named and RARE not in label]
    else:
        reads_it = any(item.metric == CAUSAL_DISCRIMINATION.name for item in failed)
        codes = list(grouping.named) if reads_it else []
    # People of unknown membership are compared only where no two named groups differ.
    real = [code for code in codes if code in grouping.named]
    codes = sorted(real if len(real) > 1 else codes, key=lambda code: -sizes[code])
    return Aim(grouping, rate, tuple(codes[:MAX_GROUPS]), has_gap=bool(in_rates) or not codes)
