"""Accepted findings: known problems that pass the gates until a date, in the name of an owner."""

from collections.abc import Iterable, Sequence
from datetime import date
from typing import Annotated, Literal

from pydantic import AfterValidator

from auditfolio.findings import FlatFinding, Stored, StoredFlatFinding
from auditfolio.gates.gate import Gate
from auditfolio.gates.selector import Selector
from auditfolio.gates.undecided import undecided_findings
from auditfolio.schema import Text
from auditfolio.specs.registry import verdict_of
from auditfolio.specs.spec import FAILED, STATUS

State = Literal["in force", "expired", "exceeded", "unmatched"]


def _not_blank(text: str) -> str:
    if not text.strip():
        raise ValueError("it must not be empty")
    return text.strip()


Statement = Annotated[Text, AfterValidator(_not_blank)]


# A decision to tolerate the selected findings, as long as their values stay within any `min` and `max`.
class Acceptance(Selector):
    reason: Statement
    # The person or role that answers for the decision.
    by: Statement
    # The last day on which it counts.
    until: date

    def __str__(self) -> str:
        """Describe what is accepted, as in "fairness impact_ratio (feature age), while at least 0.6"."""
        verdict = f", when “{self.verdict}”" if self.verdict else ""
        limits = f", while {self.limits}" if self.has_limit else ""
        return f"{self.subject}{verdict}{limits}"

    @property
    def mistake(self) -> str | None:
        if self.metric == STATUS.name or self.verdict == FAILED.name:
            return (
                "an analysis that failed or did not run cannot be accepted. Fix its cause, or leave it out."
            )
        return super().mistake

    def matches(self, finding: FlatFinding) -> bool:
        """Whether the finding is selected and has any stated verdict. A status finding never matches."""
        has_verdict = self.verdict in (None, finding.verdict)
        return finding.metric != STATUS.name and has_verdict and self.selects(finding)

    def covers(self, finding: FlatFinding) -> bool:
        """Whether the finding matches, and is known to lie within any limits. The date is not considered."""
        is_within_limits = not self.has_limit or (finding.value is not None and self.admits(finding.value))
        return is_within_limits and self.matches(finding)


class AcceptanceResult(Stored):
    """The findings that one acceptance matches. Once stored, they hold only their addresses."""

    acceptance: Acceptance
    covered: list[StoredFlatFinding] = []
    # The findings that it matches, but that lie beyond its limits.
    exceeded: list[StoredFlatFinding] = []

    def state(self, today: date) -> State:
        """Return the state on this day. An exceeded acceptance still counts for its `covered` findings."""
        if today > self.acceptance.until:
            return "expired"
        if self.exceeded:
            return "exceeded"
        return "in force" if self.covered else "unmatched"


def match(acceptance: Acceptance, findings: Iterable[FlatFinding], gates: Sequence[Gate]) -> AcceptanceResult:
    """Return the acceptance's result among the findings that are problems or keep a gate from passing."""
    matched = [item for item in findings if acceptance.matches(item) and _needs_acceptance(item, gates)]
    return AcceptanceResult(
        acceptance=acceptance,
        covered=[finding for finding in matched if acceptance.covers(finding)],
        exceeded=[finding for finding in matched if not acceptance.covers(finding)],
    )


def in_force(acceptances: Iterable[Acceptance], today: date) -> list[Acceptance]:
    """Return the acceptances that have not expired by this day."""
    return [acceptance for acceptance in acceptances if today <= acceptance.until]


def _needs_acceptance(finding: FlatFinding, gates: Sequence[Gate]) -> bool:
    """Whether the finding is a problem, breaches a gate, or is an open question that a gate asks."""
    verdict = verdict_of(finding.analysis, finding.metric, finding.verdict)
    if verdict and verdict.tone == "problem":
        return True
    selecting = [gate for gate in gates if gate.selects(finding)]
    if any(gate.is_breached_by(finding) for gate in selecting):
        return True
    asking = (gate for gate in selecting if finding.metric in [metric.name for metric in gate.metrics])
    return any(undecided_findings(gate, [finding]) for gate in asking)
