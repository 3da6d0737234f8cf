"""A group's rates and means: on all its rows, and on those that may be published."""

from dataclasses import dataclass, field

from auditfolio.experiments.analyses.fairness.means import Mean
from auditfolio.experiments.analyses.fairness.measures import Measure
from auditfolio.experiments.data.design import Design
from auditfolio.experiments.privacy.accounts import Release
from auditfolio.experiments.privacy.disclosure import Released
from auditfolio.experiments.privacy.withholding import few_on_a_side
from auditfolio.experiments.stats.intervals import Rate
from auditfolio.specs.analyses.fairness import MEASURE_OF


@dataclass(frozen=True)
class Group:
    """Every verdict follows from `rates` and `means`, and every figure from those that are `shown`."""

    label: str
    people: int
    released: Released
    rates: dict[str, Rate] = field(default_factory=dict)
    means: dict[str, Mean] = field(default_factory=dict)
    # A measure that is withheld is absent from these three.
    releases: dict[str, Release] = field(default_factory=dict)
    shown_rates: dict[str, Rate] = field(default_factory=dict)
    shown_means: dict[str, Mean] = field(default_factory=dict)

    @property
    def size(self) -> int:
        return len(self.released.members)

    def rows_in(self, test: str) -> int:
        """How many of its rows a test rests on."""
        return (self.rates | self.means)[MEASURE_OF[test]].n


def count(label: str, released: Released, measures: dict[str, Measure], design: Design) -> Group:
    group = Group(label, design[released.members].head_count, released)
    for metric, (values, among, kind, variance, _) in measures.items():
        release: Release | None = getattr(released, kind)
        rows = released.members[among[released.members]]
        kept = release.rows[among[release.rows]] if release else rows
        if metric == "mae" and release and few_on_a_side(measures["bias"].values, design, release):
            release = None
        if release:
            group.releases[metric] = release
        if values.dtype == bool:
            group.rates[metric] = rate = Rate.of(values[rows], design[rows])
            if release:
                group.shown_rates[metric] = Rate.of(values[kept], design[kept]) if release.set_aside else rate
        else:
            group.means[metric] = Mean.of(values[rows], design[rows], variance)
            if release:
                group.shown_means[metric] = Mean.of(values[kept], design[kept])
    return group
