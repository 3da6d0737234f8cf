"""A claim: one statement about the results, with the findings and the exhibits that support it.

The home page's cards, a result page's lead, the model cards, the report and every link to evidence are all
made from claims, so a sentence cannot be parted from its model or its figures.
"""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from auditfolio.findings import Finding
from auditfolio.site_builder.charts.figure import Chart
from auditfolio.site_builder.components.badges import Badge, gravest
from auditfolio.site_builder.components.passages import Passages
from auditfolio.site_builder.components.pictures import Gallery
from auditfolio.site_builder.components.tables import Table

Evidence = Chart | Table | Gallery | Passages
# A percentage, or a number with decimals. Its sign is left out, since a sentence may say "lower" instead.
FIGURE = re.compile(r"(?<![\w.,])\d[\d,]*(?:\.\d+%?|%)")


@dataclass(frozen=True, eq=False)
class Claim:
    """A finding in words, with its evidence."""

    # A short sentence that states the finding, as in "The models use race."
    title: str
    # One or two sentences with the figures. Each figure must be in the exhibits, with the same decimals.
    text: str
    # The findings that it summarises. The first is the one that it quotes, and a link opens that one's model.
    findings: Sequence[Finding] = ()
    # What is shown under it, by the name that embeds and plot files use. None is skipped. Claims with the
    # same names share one copy.
    exhibits: Mapping[str, Evidence | None] = field(default_factory=dict)
    # Its rank on the home page; see `weights.py`. With None, it appears there only if it is a problem.
    weight: float | None = None
    # Problems of one domain with the same story share a card, as two about the same sensitive column do.
    story: str | None = None
    # What to do about a problem or an open question, as one imperative sentence.
    action: str = ""
    # Whether this claim is a remedy for a problem, given the finding that the problem quotes.
    is_remedy_for: Callable[[Finding], bool] | None = None
    # It says how well the models work, and so stands in the home page's summary.
    is_performance: bool = False
    # Its badge, if it has no findings to take one from.
    status: Badge | None = None

    @property
    def finding(self) -> Finding | None:
        """The finding that it quotes."""
        return self.findings[0] if self.findings else None

    @property
    def model(self) -> str | None:
        """The name of the model that it quotes, or None if it is about the table."""
        return self.finding.model if self.finding else None

    @property
    def badge(self) -> Badge | None:
        """Its `status` if it has one, or else the most severe verdict among its findings, or None."""
        return self.status or gravest(self.findings)

    @property
    def is_problem(self) -> bool:
        return self.badge is not None and self.badge.tone == "problem"

    @property
    def shown(self) -> dict[str, Evidence]:
        """The exhibits by name, without those that are None or are tables with no rows."""
        return {
            name: exhibit
            for name, exhibit in self.exhibits.items()
            if exhibit is not None and not (isinstance(exhibit, Table) and not exhibit.rows)
        }

    @property
    def sentences(self) -> str:
        """The title and the text, as plain text."""
        return f"{self.title} {self.text}".strip()

    @property
    def figures(self) -> list[str]:
        """The percentages and decimal numbers that it states, apart from any in quotation marks."""
        return FIGURE.findall(re.sub("“[^”]*”", "", self.sentences))


def by_exhibits(claims: Sequence[Claim]) -> list[list[Claim]]:
    """Group the claims that share their exhibits, in order of first appearance.

    Exhibits are matched by their names, which must all be the same and in the same order. A claim that shows
    none is a group of its own.
    """
    groups: dict[object, list[Claim]] = {}
    for claim in claims:
        groups.setdefault(tuple(claim.shown) or claim, []).append(claim)
    return list(groups.values())
