"""The search for alternatives to one model, for one sensitive attribute."""

from dataclasses import dataclass

from auditfolio.findings import Finding
from auditfolio.site_builder.memory import remembered
from auditfolio.site_builder.results import Results, grouped
from auditfolio.site_builder.text.numbers import Style
from auditfolio.specs.analyses.alternatives import GAP, GAP_CHANGE, Alternative, Search

# What remains of a difference has no interval to set its decimals, so all points have one decimal here.
DIFFERENCE = Style(100, unit=" points", fewest=1, most=1)
SHARE_CHANGE = Style(100, sign="+", unit=" points", fewest=1, most=1)
AUC_CHANGE = Style(sign="+", fewest=3, usual=3, most=4)


def infers_group(alternative: Finding[Alternative]) -> bool:
    """Whether the alternative estimates each row's group from the other columns."""
    return alternative.detail.kind == "corrected"


@dataclass(frozen=True)
class Frontier:
    """The alternatives tested for one model and attribute. `gap` is the audited model's difference."""

    results: Results
    gap: Finding[Search]

    def find(self, metric: str, **fields: object) -> list[Finding]:
        """Return the findings of this metric for the same model and attribute."""
        return self.results.find(metric, model=self.gap.model, feature=self.gap.feature, **fields)

    @property
    def alternatives(self) -> list[Finding[Alternative]]:
        """Each alternative's change in the difference, in the order in which the search ranked them."""
        return self.find(GAP_CHANGE.name)

    @property
    def best(self) -> Finding[Alternative] | None:
        """The best confirmed alternative, or None if none was confirmed."""
        return next((item for item in self.alternatives if item.detail.is_best), None)

    @property
    def runner_up(self) -> Finding[Alternative] | None:
        """The first confirmed alternative that infers the group if the best does not, or the reverse.

        It is None if there is no such alternative, or no best one.
        """
        best = self.best
        confirmed = (item for item in self.alternatives if item.verdict == "narrower")
        return next((item for item in confirmed if best and infers_group(item) != infers_group(best)), None)

    @property
    def blind(self) -> Finding[Alternative] | None:
        """The audited model without its sensitive columns, or None if that was not tested."""
        return next(iter(self.find(GAP_CHANGE.name, kind="blind")), None)

    def accuracy(self, alternative: Finding[Alternative]) -> Finding:
        """Return the alternative's change in accuracy."""
        return self.find("accuracy_change", at=alternative.at)[0]

    def auc(self, alternative: Finding[Alternative]) -> Finding | None:
        """Return the alternative's change in AUC, or None if the audited model has no scores."""
        return next(iter(self.find("auc_change", at=alternative.at)), None)


# A search, and one of its alternatives.
Choice = tuple[Frontier, Finding[Alternative]]


@remembered
def frontiers(results: Results) -> dict[str | None, list[Frontier]]:
    """Return each attribute's searches, in the order of the models, leaving out those that were not run.

    The attribute with the largest difference to narrow comes first, and any that the models merely use last.
    """
    found = [item for item in results.find(GAP.name) if isinstance(item.detail, Search)]
    by_attribute = sorted(
        grouped(found, lambda gap: gap.feature).values(),
        key=lambda gaps: max((gap.detail.has_gap, gap.figure) for gap in gaps),
        reverse=True,
    )
    return {gaps[0].feature: [Frontier(results, gap) for gap in gaps] for gaps in by_attribute}
