"""The exact figures in a build's private folder, and the gates' verdicts on them.

An artifact to which the privacy rules were applied has an exact twin, at the same path under `private/`.
"""

from pathlib import Path

from auditfolio.errors import UserError
from auditfolio.findings import FlatFinding
from auditfolio.gates import Gate, GateResult, PlannedRuns, evaluate
from auditfolio.gates.reporting import Published, redacted
from auditfolio.results.artifacts import Artifact, DomainCard, read_artifact
from auditfolio.specs.spec import DATA

PRIVATE = "private"
NOT_KEPT = "its exact figures are not in the private folder. Run `auditfolio build` first."


def judge_gates(gates: list[Gate], cards: list[DomainCard], due: PlannedRuns, out: Path) -> list[GateResult]:
    """Each gate's result on the exact figures under `out`, redacted so that it may be published."""
    return [_judge(gate, cards, due, out) for gate in gates]


def _judge(gate: Gate, cards: list[DomainCard], due: PlannedRuns, out: Path) -> GateResult:
    """Return one gate's result on the exact figures, redacted.

    It is undecided if an artifact that it needs has lost its exact twin. A gate whose `at` selects no exact
    finding is judged on the published figures.
    """
    public: list[FlatFinding] = []
    exact: list[FlatFinding] = []
    for card in (card for card in cards if gate.domain in (None, card.name)):
        if gate.analysis == DATA.name:
            of_table = [finding.flat() for finding in card.data_findings()]
            public += of_table
            exact += of_table
        for model in card.analyses.get(gate.analysis, []):
            name = card.stored_path(model, gate.analysis)
            if name not in card.artifacts or (model is not None and gate.model not in (None, model)):
                continue
            artifact = read_artifact(out / "artifacts" / name, card)
            if (twin := _exact_twin(artifact, out / PRIVATE / name, card)) is None:
                return GateResult(gate=gate, status="undecided", summary=NOT_KEPT)
            public += artifact.flat_findings()
            exact += twin.flat_findings()
    # The points of a curve lie elsewhere in the exact run, and a gate can only name a published one.
    names_published_point = gate.at is not None and not any(map(gate.selects, exact))
    result = evaluate(gate, public if names_published_point else exact, due)
    return redacted(result, Published(public))


def _exact_twin(artifact: Artifact, path: Path, card: DomainCard) -> Artifact | None:
    """Return the artifact with exact figures, or None if they are missing, damaged or from another run.

    An artifact that was not redacted is its own twin, and `path` is not read.
    """
    if not artifact.is_redacted:
        return artifact
    try:
        twin = read_artifact(path, card)
    except (FileNotFoundError, UserError):
        return None
    return twin if twin.key == artifact.key else None
