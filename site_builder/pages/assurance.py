"""Whether the evidence lets a page say that no problem was found.

The page applies the logic of the default gates, whether or not the study has them.
"""

from collections.abc import Iterator

from auditfolio.findings import FlatFinding
from auditfolio.gates import Gate, GateResult, PlannedRuns, evaluate
from auditfolio.results.artifacts import DomainCard
from auditfolio.site_builder.text.numbers import listed
from auditfolio.specs.registry import ANALYSES


class Assurance:
    """Checks a run's findings and gate results before a page reports that no problem was found."""

    def __init__(self, findings: list[FlatFinding], due: PlannedRuns, gates: list[GateResult]) -> None:
        self._findings = findings
        self._due = due
        self._gates = gates

    def possible_faults(self, domains: list[DomainCard]) -> str:
        """Return the gross faults that the audit cannot rule out in these domains, as "a, b or c", or ""."""
        clauses = [clause for domain in domains for clause in self._possible_in(domain)]
        return listed(dict.fromkeys(clauses), "or")

    def meets_gates(self, domains: list[DomainCard]) -> bool:
        """Whether every gate of the study that concerns these domains has passed.

        A gate concerns the domains of its breaching and undecided findings. With no such findings, it
        concerns its own domain, or all if it names none. It is True if there are no gates.
        """
        names = {domain.name for domain in domains}
        for result in (result for result in self._gates if result.status != "passed"):
            concerned = {finding.domain for finding in result.breaches + result.undecided}
            if concerned & names or (not concerned and result.gate.domain in (None, *names)):
                return False
        return True

    def _possible_in(self, domain: DomainCard) -> Iterator[str]:
        """Yield the clause of each gross fault whose gate is undecided, or is essential and did not pass.

        Faults that do not apply to the domain's task or medium are skipped. The gates are made here for each
        installed analysis's faults, and are not the study's own.
        """
        for spec in ANALYSES.values():
            for fault in spec.gross_faults:
                if domain.outcome.task not in fault.tasks or domain.medium not in fault.media:
                    continue
                gate = Gate(
                    analysis=spec.name, domain=domain.name, metric=fault.metric, verdict=fault.verdict
                )
                status = evaluate(gate, self._findings, self._due).status
                if status == "undecided" or (fault.is_essential and status != "passed"):
                    yield fault.clause
