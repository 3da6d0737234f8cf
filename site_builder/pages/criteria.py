"""The study's gates as acceptance criteria, each with its observed values, and the accepted findings."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import date

from auditfolio.findings import Finding, FlatFinding
from auditfolio.gates import AcceptanceResult, Gate, GateResult, reporting
from auditfolio.gates.selector import Selector
from auditfolio.site_builder.components.badges import (
    Badge,
    gate_badge,
    is_problem,
    metric_in_words,
    metric_term,
)
from auditfolio.site_builder.components.claims import Claim
from auditfolio.site_builder.default_view import style_of
from auditfolio.site_builder.results import Audit, Results
from auditfolio.site_builder.text.numbers import (
    DECIMAL,
    SCORE_CHANGE,
    WITHHELD,
    Style,
    capitalised,
    counted,
    listed,
)
from auditfolio.site_builder.text.words import Words
from auditfolio.specs.registry import ANALYSES
from auditfolio.specs.spec import DATA

SCOPES = ("domain", "model", "output", "feature", "group", "at")
STATE_TONES = {"in force": "notice", "expired": "problem", "exceeded": "problem", "unmatched": "open"}
MAX_DECIMALS = 6
# The badge of a gate that passes only through an acceptance, which must not look like one that is met.
ACCEPTED = "accepted"
# The badge of a gate that passes with little to check, because there is no outcome.
LIMITED_PASS = "limited pass"

# A finding that a gate selects, with the words of its domain and the results that hold it.
Selected = tuple[Finding, Words, Results | None]


@dataclass(frozen=True)
class Observation:
    """The figure of one model or table that comes closest to a gate's limits, or lies furthest beyond."""

    subject: str
    figure: str
    finding: Finding
    # None for a finding about the data, which has no result page.
    results: Results | None


@dataclass(frozen=True)
class Caveat:
    """What a gate leaves untested, as a short clause and as full sentences."""

    brief: str
    full: str


@dataclass(frozen=True)
class Criterion:
    """One gate in words. `remarks` say what its `observed` figures do not."""

    result: GateResult
    title: str
    # What it selects, and what its verdict means.
    notes: list[str]
    observed: list[Observation]
    remarks: list[str]
    badge: Badge
    # The number of findings that would keep it from passing, were they not accepted.
    accepted: int
    # What a limited pass does not cover, as in "accuracy was not tested". Otherwise it is empty.
    untested: str = ""


@dataclass(frozen=True)
class AcceptedFinding:
    """One acceptance in words, with the sentences of the findings that it matches."""

    result: AcceptanceResult
    badge: Badge
    status: str
    sentences: list[str]


class Criteria:
    """The gates' results and the acceptances of one site, as they stand on the day `today`."""

    def __init__(
        self,
        audits: list[Audit],
        gates: list[GateResult],
        accepted: list[AcceptanceResult],
        findings: list[FlatFinding],
        today: date,
    ) -> None:
        self._audits = audits
        self._published = reporting.Published(findings)
        self.today = today
        self.rows = [self._criterion(result) for result in gates]
        self.accepted = [self._accepted(result) for result in accepted]
        self._covered = {
            finding.address: result.acceptance
            for result in accepted
            if result.state(today) != "expired"
            for finding in result.covered
        }

    @property
    def tally(self) -> str:
        """Sentences that count the criteria by their results, or "" if there are none.

        If all of them passed, it adds what any limited pass left untested.
        """
        if not self.rows:
            return ""
        count = len(self.rows)
        total = "1 acceptance criterion" if count == 1 else f"{count} acceptance criteria"
        unmet = sum(row.result.status != "passed" for row in self.rows)
        accepted = sum(row.badge == ACCEPTED for row in self.rows)
        if unmet:
            further = f" Another {accepted} passed only because findings were accepted." if accepted else ""
            return f"{unmet} of {total} did not pass.{further}"
        everything = {1: "The acceptance criterion", 2: "Both acceptance criteria"}.get(count, f"All {total}")
        passed = f"{everything} passed"
        untested = listed(dict.fromkeys(row.untested for row in self.rows if row.untested))
        caveat = f" However, {untested}." if untested else ""
        if not accepted:
            return f"{passed}.{caveat}"
        which = "but" if accepted == count else f"{accepted} of them"
        return f"{passed}, {which} only because findings were accepted.{caveat}"

    def missed_limits(self, domain: str) -> list[str]:
        """Return the titles of the limits that a figure of this domain breaches.

        A breached verdict is left out, since its finding is among the problems.
        """
        limits = (row for row in self.rows if row.result.gate.has_limit)
        return [row.title for row in limits if any(each.domain == domain for each in row.result.breaches)]

    def note_on(self, claim: Claim) -> str:
        """Return who accepted the claim's problems and until when, or "" unless all of them are accepted."""
        if not self._covered:
            return ""
        acceptances = [self._covered.get(item.flat().address) for item in claim.findings if is_problem(item)]
        known = [acceptance for acceptance in acceptances if acceptance]
        if not known or len(known) < len(acceptances):
            return ""
        first = min(known, key=lambda acceptance: acceptance.until)
        return f"Accepted by {first.by} until {first.until}."

    def _accepted(self, result: AcceptanceResult) -> AcceptedFinding:
        state = result.state(self.today)
        return AcceptedFinding(
            result,
            Badge(state, STATE_TONES[state]),
            reporting.acceptance_status(result, self.today),
            reporting.acceptance_lines(result, self._published),
        )

    def _criterion(self, result: GateResult) -> Criterion:
        gate = result.gate
        selected = [] if gate.verdict else list(self._selected(gate))
        by_subject: dict[tuple[str | None, str | None], list[Selected]] = {}
        for item in selected:
            by_subject.setdefault((item[0].domain, item[0].model), []).append(item)
        observed = [self._observation(gate, items) for items in by_subject.values()]
        style = style_of(*selected[0][:2]) if selected else Style()
        accepted = sum(len(waiver.breaches) + len(waiver.undecided) for waiver in result.waivers)
        shown = gate_badge(result)
        untested = ""
        if result.status == "passed" and accepted:
            shown = Badge(ACCEPTED, "notice", gate=str(gate))
        elif result.status == "passed" and gate.verdict and (caveat := self._without_outcome(gate)):
            shown = Badge(LIMITED_PASS, "notice", gate=str(gate))
            untested = caveat.brief
        return Criterion(
            result,
            _title(gate, style),
            list(filter(None, [_scope(gate), _meaning(gate)])),
            observed,
            self._remarks(result, observed),
            shown,
            accepted,
            untested,
        )

    def _selected(self, gate: Gate) -> Iterator[Selected]:
        """Yield the published findings that the gate selects, and that have a value or are withheld."""
        for domain, analyses in self._audits:
            sources: list[tuple[list[Finding], Words, Results | None]] = []
            if gate.analysis == DATA.name:
                sources = [(domain.data_findings(), Words(domain), None)]
            elif gate.analysis in analyses:
                every = analyses[gate.analysis].by_output.values()
                sources = [(results.findings, results.words, results) for results in every]
            for findings, words, results in sources:
                of_metric = (item for item in findings if item.metric == gate.metric)
                known = (item for item in of_metric if item.value is not None or item.withheld)
                yield from ((item, words, results) for item in known if gate.selects(item.flat()))

    def _observation(self, gate: Gate, items: list[Selected]) -> Observation:
        """Return the worst of one model's selected findings, with its group and how many there are."""
        finding, words, results = min(items, key=lambda item: _margin(gate, item[0]))
        parts = [words.domain.title] if len(self._audits) > 1 else []
        parts += [words.model(finding.model)] if finding.model else []
        parts += [words.whole.class_name(finding.output)] if finding.output else []
        subject = ", ".join(parts)
        if finding.feature:
            group = f" {words.group(finding.feature, finding.group)}" if finding.group else ""
            parts.append(words.label(finding.feature) + group)
        elif finding.group:
            labels = {card.name: card.label for card in words.domain.models}
            parts.append(f"against {labels.get(finding.group, finding.group)}")
        hidden = sum(item[0].value is None for item in items)
        if hidden == len(items):
            return Observation(subject, f"{WITHHELD} for privacy", finding, results)
        worst = f" (the worst of {len(items):,})" if len(items) > 1 else ""
        if hidden:
            worst = f" (the worst of {len(items) - hidden:,} published, beside {hidden:,} withheld)"
        style = style_of(finding, words)
        if style is DECIMAL and finding.metric.endswith("_difference"):
            style = SCORE_CHANGE
        figure = _precise_enough(style, gate, finding).full(finding)
        if finding.metric == "new_stratum_auc":
            figure = figure.replace("95% CI", "95% prediction interval")
        return Observation(", ".join(parts) + worst, figure, finding, results)

    def _remarks(self, result: GateResult, observed: list[Observation]) -> list[str]:
        """Return the sentences that explain the result, unless the observed figures do."""
        gate = result.gate
        example = [sentence for _, sentence in reporting.finding_lines(result, self._published)[:1]]
        if result.status == "breached":
            if gate.verdict:
                return [_breaches(len(result.breaches), gate.verdict, has_example=bool(example)), *example]
            return [] if any(_margin(gate, each.finding) < 0 for each in observed) else example
        summary = capitalised(result.summary.rstrip(".")) + "."
        if result.status != "passed":
            return [summary, *example, *reporting.advice(result)[:1]]
        if not gate.verdict:
            return [summary] if gate.allow_undecided else []
        breaches = sum(len(waiver.breaches) for waiver in result.waivers)
        if breaches:
            return [f"{counted(breaches, 'finding')}, accepted.", summary]
        if caveat := self._without_outcome(gate):
            return [caveat.full]
        if result.waivers or gate.allow_undecided or result.untested:
            return ["None found.", summary]
        return ["None found.", "The evidence rules out a large fault of this kind.", summary]

    def _without_outcome(self, gate: Gate) -> Caveat | None:
        """Return how little a gate checks where there is no outcome, or None if that does not limit it."""
        domains = [domain for domain, _ in self._audits if gate.domain in (None, domain.name)]
        lacking = [domain.title for domain in domains if not Words(domain).has_outcome]
        spec = ANALYSES.get(gate.analysis or "")
        if not (spec and spec.without_outcome and lacking):
            return None
        where = f" for {listed(lacking)}" if len(lacking) < len(domains) else ""
        first_clause = spec.without_outcome.partition(".")[0]
        return Caveat(first_clause + where, f"No outcome is recorded{where}, so {spec.without_outcome}")


def _breaches(count: int, verdict: str, has_example: bool) -> str:
    """Return sentences that count the tests that breach a gate, which may outnumber the audit's problems."""
    result = f"the result “{verdict.replace('_', ' ')}”"
    if count == 1:
        return f"One test has {result}."
    text = f"{count:,} tests have {result} (one problem can show in several tests)."
    return f"{text} Here is one of those tests." if has_example else text


def _title(gate: Gate, style: Style) -> str:
    """Return what the gate demands, as in "Sensitivity at least 75%, over the whole interval"."""
    metric = metric_term(gate.metric or "")
    if gate.verdict:
        about = f" for {metric}" if metric else ""
        verdict = gate.verdict.replace("_", " ")
        # A verdict with many meanings, such as "suspect", would tell the reader nothing here.
        demand = f"have no “{verdict}” result" if _meaning(gate) else "find no warning sign"
        return f"To pass, the {metric_in_words(gate.analysis)} checks must {demand}{about}"
    limits = [
        f"{word} {limit * style.scale:g}{style.suffix}{style.unit}".replace("-", "−")
        for word, limit in (("at least", gate.min), ("at most", gate.max))
        if limit is not None
    ]
    return (
        f"{capitalised(metric)} {' and '.join(limits)}{', over the whole interval' if gate.interval else ''}"
    )


def _scope(selector: Selector) -> str:
    """Return the analysis of a limit and the selectors that are set, as in "fairness, feature age"."""
    named = [f"{name} {value}" for name in SCOPES if (value := getattr(selector, name))]
    return ", ".join(named if selector.verdict else [metric_in_words(selector.analysis), *named])


def _meaning(gate: Gate) -> str:
    """Return what the gate's verdict means, or "" if it has none, or one meaning for each of many metrics."""
    verdicts = (metric.verdict(gate.verdict) for metric in gate.metrics) if gate.verdict else ()
    meanings = list(dict.fromkeys(verdict.meaning.replace("`", "") for verdict in verdicts if verdict))
    return f"Here “{gate.verdict}” means: {meanings[0]}." if len(meanings) == 1 else ""


def _margin(gate: Gate, finding: Finding) -> float:
    """Return how far inside the gate's limits the finding lies. It is negative beyond them.

    It is infinite for a finding with no value.
    """
    if finding.value is None:
        return math.inf
    values = gate.judged_values(finding.flat())
    margins = [min(values) - gate.min] if gate.min is not None else []
    margins += [gate.max - max(values)] if gate.max is not None else []
    return min(margins)


def _precise_enough(style: Style, gate: Gate, finding: Finding) -> Style:
    """Return the style with enough decimals that rounding moves no judged figure across a limit."""
    values = gate.judged_values(finding.flat())
    for decimals in range(style.decimals(finding), MAX_DECIMALS + 1):
        rounded = [round(value * style.scale, decimals) / style.scale for value in values]
        if list(map(gate.admits, rounded)) == list(map(gate.admits, values)):
            break
    return replace(style, fewest=decimals, usual=decimals, most=max(decimals, style.most))
