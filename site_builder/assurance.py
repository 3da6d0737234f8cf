"""Whether the evidence lets a page say that no problem was found.

The page applies the logic of the default gates, whether or not the study has them.
"""

from auditfolio.artifacts import DomainCard
from auditfolio.findings import FlatFinding
from auditfolio.gates import Due, Gate, GateResult, evaluate
from auditfolio.site_builder.text.numbers import listed

# Each question's gate, and what is not known while that gate is undecided.
QUESTIONS = (
    (Gate(analysis="performance", verdict="suspect"), "that the predictions are better than guessing"),
    (Gate(analysis="fairness", verdict="disparity"), "that no group is treated much worse than another"),
    (Gate(analysis="shortcuts", metric="leak", verdict="suspect"), "that no column gives the outcome away"),
    (Gate(analysis="stability", verdict="drifted"), "that the results held steady over time"),
)
MEDIA_QUESTION = (Gate(analysis="shortcuts", verdict="suspect"), "that no shortcut decides the predictions")


class Assurance:
    def __init__(self, findings: list[FlatFinding], due: Due, gates: list[GateResult]) -> None:
        self._findings = findings
        self._due = due
        self._gates = gates

    def unproven(self, domains: list[DomainCard]) -> str:
        """What the audit of these domains does not show, as a list of clauses. It is empty if nothing."""
        claims = [claim for domain in domains for claim in self._unproven_in(domain)]
        names = {domain.name for domain in domains}
        for result in self._gates:
            findings = result.breaches + result.undecided
            is_theirs = not findings or any(finding["domain"] in names for finding in findings)
            if result.status != "passed" and is_theirs and not claims:
                claims.append("that the study's gates are met")
        return listed(dict.fromkeys(claims), "or")

    def _unproven_in(self, domain: DomainCard) -> list[str]:
        questions = QUESTIONS if domain.medium == "table" else (*QUESTIONS, MEDIA_QUESTION)
        claims = []
        for gate, claim in questions:
            status = evaluate(
                gate.model_copy(update={"domain": domain.name}), self._findings, self._due
            ).status
            if gate.analysis != "performance":
                is_unproven = status == "undecided"
            elif domain.outcome.column:
                # A model whose performance was never measured may be no better than guessing.
                is_unproven = status != "passed"
            else:
                is_unproven = status == "undecided"
                claim = "how the decisions are made, since there are so few"
            if is_unproven:
                claims.append(claim)
        return claims
