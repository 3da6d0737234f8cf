"""Accepted findings: known problems that pass the gates until a date, in the name of an owner."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import date
from typing import Annotated, Literal

from pydantic import AfterValidator

from auditfolio.findings import FlatFinding, Stored, StoredFlatFinding
from auditfolio.gates.gate import Gate
from auditfolio.gates.selector import Selector
from auditfolio.gates.undecided import is_blocking, is_group_difference, undecided_findings
from auditfolio.schema import Text
from auditfolio.specs.registry import verdict_of
from auditfolio.specs.spec import FAILED, STATUS

State = Literal["in force", "expired", "exceeded", "unmatched"]


def _not_blank(text: str) -> str:
    if not text.strip():
        raise ValueError("it must not be empty")
    return text.strip()


Statement = Annotated[Text, AfterValidator(_not_blank)]


class Acceptance(Selector):
    """A decision to [tolerate the selected findings](gates.md#accepted-findings) until a date, as long as
    their values stay within any `min` and `max`.
    """

    reason: Statement
    """Why the findings are accepted."""

    by: Statement
    """The person or role that answers for the decision."""

    until: date
    """The last day on which the acceptance counts."""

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
        # A finding about the table holds for every model, so no one model's acceptance covers it.
        is_of_model = self.model in (None, finding.model)
        return finding.metric != STATUS.name and has_verdict and is_of_model and self.selects(finding)

    def covers(self, finding: FlatFinding) -> bool:
        """Whether the finding matches, and is known to lie within any limits. The date is not considered."""
        return self.matches(finding) and (not self.has_limit or self._is_within_limits(finding))

    def _is_within_limits(self, finding: FlatFinding) -> bool:
        """Whether the value is admitted. A lone limit on a difference between groups limits its size."""
        if finding.value is None or not self.admits(finding.value):
            return False
        if not is_group_difference(finding) or (self.min is not None and self.max is not None):
            return True
        size = self.max if self.max is not None else -(self.min or 0)
        return size <= 0 or abs(finding.value) <= size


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


def match(acceptance: Acceptance, findings: list[FlatFinding], gates: Sequence[Gate]) -> AcceptanceResult:
    """Return the acceptance's result among the findings that are problems or keep a gate from passing."""
    of_analysis = [finding for finding in findings if finding.analysis == acceptance.analysis]
    own_gates = [gate for gate in gates if gate.analysis == acceptance.analysis]
    blocking = {id(finding) for gate in own_gates for finding in _blocking(gate, of_analysis)}
    needing = (finding for finding in of_analysis if id(finding) in blocking or _is_problem(finding))
    matched = list(filter(acceptance.matches, needing))
    return AcceptanceResult(
        acceptance=acceptance,
        covered=[finding for finding in matched if acceptance.covers(finding)],
        exceeded=[finding for finding in matched if not acceptance.covers(finding)],
    )


def in_force(acceptances: Iterable[Acceptance], today: date) -> list[Acceptance]:
    """Return the acceptances that have not expired by this day."""
    return [acceptance for acceptance in acceptances if today <= acceptance.until]


def _is_problem(finding: FlatFinding) -> bool:
    verdict = verdict_of(finding.analysis, finding.metric, finding.verdict)
    return verdict is not None and verdict.tone == "problem"


def _blocking(gate: Gate, findings: list[FlatFinding]) -> Iterator[FlatFinding]:
    """Yield those of its analysis's findings that breach the gate or leave it undecided."""
    yield from filter(gate.is_breached_by, findings)
    for subject in dict.fromkeys((finding.domain, finding.model) for finding in findings):
        own = [finding for finding in findings if (finding.domain, finding.model) == subject]
        yield from (finding for finding in undecided_findings(gate, own) if is_blocking(gate, finding))
