"""A group's rates and means, both on all its rows and on those that may be published."""

from dataclasses import dataclass, field

from auditfolio.experiments.analyses.fairness.means import Mean
from auditfolio.experiments.analyses.fairness.measures import Measure
from auditfolio.experiments.data.dataset import Rows
from auditfolio.experiments.privacy.accounts import Release
from auditfolio.experiments.privacy.counts import Released
from auditfolio.experiments.privacy.withholding import few_on_a_side
from auditfolio.experiments.stats.intervals import Rate
from auditfolio.specs.analyses.fairness import COMPARED_BY


@dataclass(frozen=True)
class Group:
    """One group's measures, by metric name.

    Verdicts use `rates` and `means`, which cover all its rows. Published figures use `shown_rates` and
    `shown_means`.
    """

    label: str
    people: int
    released: Released
    rates: dict[str, Rate] = field(default_factory=dict)
    means: dict[str, Mean] = field(default_factory=dict)
    # A measure that is withheld is absent from the next three.
    releases: dict[str, Release] = field(default_factory=dict)
    shown_rates: dict[str, Rate] = field(default_factory=dict)
    shown_means: dict[str, Mean] = field(default_factory=dict)

    @property
    def size(self) -> int:
        """The number of its held-out rows. One person can have several."""
        return len(self.released.members)

    def rows_in(self, test: str) -> int:
        """Return how many of its rows the named test uses."""
        return (self.rates | self.means)[COMPARED_BY[test]].n


def count(label: str, released: Released, measures: dict[str, Measure], test: Rows) -> Group:
    """Compute every measure for one group of the held-out rows `test`.

    A measure that may not be published is left out of the shown figures. So is the mean absolute error if
    only a few people are over-predicted, or only a few under-predicted.
    """
    group = Group(label, test.design[released.members].head_count, released)
    outcome_design = test.outcome_design
    for metric, (values, counted, release_field, variance, _) in measures.items():
        among = counted if release_field == "totals" or test.censoring is None else counted & test.labelled
        release: Release | None = getattr(released, release_field)
        design = test.design if release_field == "totals" else outcome_design
        rows = released.members[among[released.members]]
        released_rows = release.rows[among[release.rows]] if release else rows
        if metric == "mae" and release and few_on_a_side(measures["bias"].values, design, release):
            release = None
        if release:
            group.releases[metric] = release
        if values.dtype == bool:
            rate = Rate.of(values[rows], design[rows])
            group.rates[metric] = rate
            if release:
                group.shown_rates[metric] = (
                    Rate.of(values[released_rows], design[released_rows]) if release.set_aside else rate
                )
        else:
            group.means[metric] = Mean.of(values[rows], design[rows], variance)
            if release:
                group.shown_means[metric] = Mean.of(values[released_rows], design[released_rows])
    return group
