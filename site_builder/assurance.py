"""Whether the evidence lets a page say that no problem was found.

The page applies the logic of the default gates, whether or not the study has them.
"""

from collections.abc import Iterator

from auditfolio.artifacts import DomainCard
from auditfolio.findings import FlatFinding
from auditfolio.gates import Due, Gate, GateResult, evaluate
from auditfolio.site_builder.text.numbers import listed
from auditfolio.specs.registry import ANALYSES


class Assurance:
    def __init__(self, findings: list[FlatFinding], due: Due, gates: list[GateResult]) -> None:
        self._findings = findings
        self._due = due
        self._gates = gates

    def unproven(self, domains: list[DomainCard]) -> str:
        """What the audit of these domains does not show, as a list of clauses. It is empty if nothing."""
        claims = [claim for domain in domains for claim in self._unproven_claims(domain)]
        if not claims and any(map(self._has_unmet_gate, domains)):
            claims = ["that the study's gates are met"]
        return listed(dict.fromkeys(claims), "or")

    def _unproven_claims(self, domain: DomainCard) -> Iterator[str]:
        for spec in ANALYSES.values():
            for premise in spec.premises:
                if domain.outcome.task not in premise.tasks or domain.medium not in premise.media:
                    continue
                gate = Gate(
                    analysis=spec.name, domain=domain.name, metric=premise.metric, verdict=premise.verdict
                )
                status = evaluate(gate, self._findings, self._due).status
                if status == "undecided" or (premise.is_essential and status != "passed"):
                    yield premise.claim

    def _has_unmet_gate(self, domain: DomainCard) -> bool:
        for result in self._gates:
            concerned = [finding["domain"] for finding in result.breaches + result.undecided]
            concerns_domain = (
                domain.name in concerned if concerned else result.gate.domain in (None, domain.name)
            )
            if result.status != "passed" and concerns_domain:
                return True
        return False
