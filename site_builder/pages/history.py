"""The trend across audits, and what changed since the last."""

from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property

from auditfolio.findings import CROSS, Finding, FlatFinding, known_fields
from auditfolio.results.artifacts import DomainCard, EarlierAudit, Manifest, slug
from auditfolio.results.changes import (
    Change,
    Kind,
    as_reported,
    by_address,
    is_problem,
    lead_of,
    leading_changes,
)
from auditfolio.results.provenance_changes import provenance_changes
from auditfolio.site_builder.charts.figure import Chart, model_series
from auditfolio.site_builder.charts.timeline import Line, timeline
from auditfolio.site_builder.components.tables import Entry, Table, entry
from auditfolio.site_builder.results import Audit
from auditfolio.site_builder.text.changes import MAX_DESCRIBED, SiteNames, change_clause, describe_change
from auditfolio.site_builder.text.numbers import counted, listed
from auditfolio.site_builder.text.searches import sentence
from auditfolio.site_builder.text.words import Words

MAX_CHARTS = 6
# The noun and verb of each kind of change that is counted. Problems that went would read as progress.
COUNTED_KINDS: dict[Kind, tuple[str, str]] = {
    "moved": ("main figure", "moved"),
    "appeared": ("new problem", "appeared"),
}
# The fields that a point of a trend keeps.
POINT_FIELDS = (
    "domain",
    "model",
    "analysis",
    "metric",
    "output",
    "feature",
    "group",
    "value",
    "low",
    "high",
    "n",
    "withheld",
)


@dataclass(frozen=True)
class DescribedChange:
    """One change since the last audit, in words."""

    domain: DomainCard
    text: str
    # A URL from the site's root, or None if the finding has no page.
    link: str | None


@dataclass(frozen=True)
class Trend:
    """One model's figure over time: this audit's finding, and its value in each audit, by audit name."""

    now: FlatFinding
    points: dict[str, Finding]


class History:
    """The content of the history page. `findings` are this audit's, and `manifest` has the earlier ones."""

    def __init__(self, manifest: Manifest, audits: list[Audit], findings: list[FlatFinding]) -> None:
        """Prepare to compare this audit with the earlier ones. `manifest.history` must not be empty."""
        self.earlier = manifest.history
        self._findings = findings
        self._audits = {audit[0].name: audit for audit in audits}
        self.names = [*(audit.name for audit in self.earlier), EarlierAudit.NOW]
        # Sentences on loosened gates, and on changed models and tables.
        self.causes = provenance_changes(self.earlier[-1].provenance, manifest.provenance())

    @cached_property
    def _changes(self) -> list[Change]:
        """The leading changes since the last audit, in the domains that are still audited."""
        return leading_changes(
            [item for item in self.earlier[-1].findings if item.domain in self._audits], self._findings
        )

    def _audit_of(self, change: Change) -> Audit:
        assert change.finding.domain is not None
        return self._audits[change.finding.domain]

    @cached_property
    def changes(self) -> list[DescribedChange]:
        """The leading changes since the last audit, in words and with links."""
        found = []
        for change in self._changes:
            domain, analyses = self._audit_of(change)
            results = analyses.get(change.finding.analysis or "")
            page = results.at(change.finding.output).page if results and results.has_page else None
            link = page and f"results/{slug(domain.name)}/{page}.html"
            found.append(DescribedChange(domain, describe_change(change, SiteNames(Words(domain))), link))
        return found

    @property
    def first(self) -> list[DescribedChange]:
        """The first few changes."""
        return self.changes[:MAX_DESCRIBED]

    @property
    def uncompared(self) -> list[DomainCard]:
        """The domains with a model of which the last audit has no finding at all."""
        known = {(item.domain, item.model) for item in self.earlier[-1].findings}
        domains = (domain for domain, _ in self._audits.values())
        return [each for each in domains if any((each.name, card.name) not in known for card in each.models)]

    @property
    def answer(self) -> str:
        """The tally, followed by the leading change (settings aside) if that is a figure that moved.

        The change names its domain if there are several.
        """
        change = next((change for change in self._changes if change.kind != "reset"), None)
        if not change or change.kind != "moved":
            return self.tally
        domain = self._audit_of(change)[0]
        first = describe_change(replace(change, similar=0), SiteNames(Words(domain)))
        if len(self._audits) > 1:
            first = f"In {domain.title}, {first[0].lower()}{first[1:]}"
        return f"{self.tally} {first}"

    @property
    def tally(self) -> str:
        """A summary of how many settings, figures and problems changed since the last audit.

        It counts changed settings, moved figures and new problems. Problems that went are mentioned only if
        there are none of those, and problems that passed only if none merely went undetected. If nothing
        changed, it says so, and adds that any earlier problems still stand.
        """
        since = f"Since the last audit (“{self.earlier[-1].name}”)"
        kinds = Counter(change.kind for change in self._changes)
        counts = [
            f"{counted(kinds[kind], noun)} {verb}"
            for kind, (noun, verb) in COUNTED_KINDS.items()
            if kinds[kind]
        ]
        if parts := self._reset_clauses() + counts:
            return f"{since}, {listed(parts)}."
        if kinds["gone"]:
            return f"{since}, some of its problems are no longer detected, but they are not ruled out."
        if kinds:
            cleared = sum(1 + change.similar for change in self._changes)
            remark = " Other problems still stand." if any(map(is_problem, self._findings)) else ""
            return f"{since}, {counted(cleared, 'test')} that had found a problem passed.{remark}"
        had_problems = any(map(is_problem, self.earlier[-1].findings))
        remark = " The problems found then still stand." if had_problems else ""
        scope = " that could be compared" if self.uncompared else ""
        problems = "no problem has appeared or gone"
        return f"{since}, no main figure{scope} has changed significantly, and {problems}.{remark}"

    def _reset_clauses(self) -> list[str]:
        """Return a list of one clause about the settings that changed, or an empty list if none did.

        One change is given with its values. Several are counted as models, since the threshold is the only
        setting.
        """
        resets = [change for change in self._changes if change.kind == "reset"]
        if not resets:
            return []
        first = resets[0]
        domain = self._audit_of(first)[0]
        names = SiteNames(Words(domain))
        if others := sum(1 + change.similar for change in resets) - 1:
            return [f"{names.figure(first.finding)} changed for {others + 1} models"]
        is_alone = len(self._audits) == len(domain.models) == 1
        for_model = "" if is_alone else f" for {names.model(first.finding)}"
        return [change_clause(first, names) + for_model]

    def charts(self, domain: DomainCard, of_groups: bool) -> list[Chart]:
        """Return timelines of the main figures, with a line for each model.

        `of_groups` selects the figures that are about a feature, or else the overall ones. Figures that
        changed come first, and then those with a problem. There are at most MAX_CHARTS. Settings, and figures
        of the data alone, are left out.
        """
        names = SiteNames(Words(domain))
        figures: dict[str, list[Trend]] = {}
        for trend in self._trends(domain):
            now = trend.now
            is_setting = (lead := lead_of(now)) and lead.is_setting
            if now.model and bool(now.feature) == of_groups and not is_setting:
                figures.setdefault(names.figure(now), []).append(trend)
        changed = [
            names.figure(change.new)
            for change in self._changes
            if change.new and change.new.domain == domain.name and lead_of(change.new)
        ]

        def rank(title: str) -> tuple[int, bool]:
            return [*changed, title].index(title), not any(is_problem(each.now) for each in figures[title])

        charts = []
        for title in sorted(figures, key=rank)[:MAX_CHARTS]:
            lines = [
                Line(names.model(trend.now), model_series(domain, trend.now.model), trend.points)
                for trend in figures[title]
            ]
            style = names.style(figures[title][0].now)
            charts.append(timeline(sentence(title)[:-1], "Audit", self.names, lines, style))
        return charts

    def table(self, domain: DomainCard, of_groups: bool) -> Table:
        """Return a row for each trend and a column for each audit. `of_groups` is as in `charts`.

        Unlike the charts, it includes settings and figures of the data alone, and has no limit. A missing
        point is a dash.
        """
        names = SiteNames(Words(domain))
        rows = []
        for trend in self._trends(domain):
            if bool(trend.now.feature) != of_groups:
                continue
            style = names.style(trend.now)
            points = trend.points
            prefix = f"{names.model(trend.now)}: " if trend.now.model and len(domain.models) > 1 else ""
            unit = f", in{style.unit}" if style.unit else ""
            label = sentence(prefix + names.figure(trend.now))[:-1] + unit
            cells = [entry(points[name], style) if name in points else Entry("–") for name in self.names]
            rows.append((label, cells))
        return Table(["Figure", *self.names], rows)

    def _trends(self, domain: DomainCard) -> list[Trend]:
        """Return this audit's main figures for the domain that have a value in at least two audits.

        An audit with another reference group gives no point. Points have no verdicts, since earlier rules may
        have differed. Intersectional groups are too many, and are left out.
        """
        audits = [
            by_address(as_reported(item) for item in findings if item.domain == domain.name and lead_of(item))
            for findings in (*(audit.findings for audit in self.earlier), self._findings)
        ]
        trends = []
        for address, now in audits[-1].items():
            points = {
                name: Finding(**known_fields(then, POINT_FIELDS))
                for name, audit in zip(self.names, audits, strict=True)
                if (then := audit.get(address)) and then.reference == now.reference
            }
            known = sum(point.value is not None for point in points.values())
            if known > 1 and CROSS not in (now.feature or ""):
                trends.append(Trend(now, points))
        return trends
