"""The exact figures in a build's private folder, and the gates' verdicts on them.

An artifact to which the privacy rules were applied has an exact twin, at the same path under `private/`.
"""

from pathlib import Path

from auditfolio.errors import UserError
from auditfolio.findings import FlatFinding
from auditfolio.gates import Acceptance, AcceptanceResult, Gate, GateResult, PlannedRuns, evaluate
from auditfolio.gates.acceptance import match
from auditfolio.gates.reporting import Published, redacted, redacted_acceptance
from auditfolio.gates.selector import Selector
from auditfolio.results.artifacts import Artifact, DomainCard, read_artifact
from auditfolio.specs.spec import DATA

PRIVATE = "private"
NOT_KEPT = "its exact figures are not in the private folder. Run `auditfolio build` first."


def judge_gates(
    gates: list[Gate], accepted: list[Acceptance], cards: list[DomainCard], due: PlannedRuns, out: Path
) -> list[GateResult]:
    """Return each gate's result on the exact figures under `out`, redacted so that it may be published.

    A gate is undecided if an artifact that it needs has lost its exact twin. Acceptances count whatever their
    dates, so the reader of a result must apply `without_lapsed`.
    """
    results = []
    for gate in gates:
        if (selected := _findings_for(gate, cards, out)) is None:
            results.append(GateResult(gate=gate, status="undecided", summary=NOT_KEPT))
        else:
            findings, published = selected
            results.append(redacted(evaluate(gate, findings, due, accepted), published))
    return results


def match_acceptances(
    accepted: list[Acceptance], gates: list[Gate], cards: list[DomainCard], out: Path
) -> list[AcceptanceResult]:
    """Return what each acceptance matches among the exact figures, redacted. Lost figures match nothing."""
    results = []
    for acceptance in accepted:
        findings, published = _findings_for(acceptance, cards, out) or ([], Published([]))
        results.append(redacted_acceptance(match(acceptance, findings, gates), published))
    return results


def _findings_for(
    selector: Selector, cards: list[DomainCard], out: Path
) -> tuple[list[FlatFinding], Published] | None:
    """Return the exact and the published findings of the selector's analysis, or None if the former are lost.

    If its `at` selects no exact finding, the published ones stand in for them.
    """
    public: list[FlatFinding] = []
    exact: list[FlatFinding] = []
    for card in (card for card in cards if selector.domain in (None, card.name)):
        if selector.analysis == DATA.name:
            of_table = [finding.flat() for finding in card.data_findings()]
            public += of_table
            exact += of_table
        for model in card.analyses.get(selector.analysis, []):
            name = card.stored_path(model, selector.analysis)
            if name not in card.artifacts or (model is not None and selector.model not in (None, model)):
                continue
            artifact = read_artifact(out / "artifacts" / name, card)
            if (twin := _exact_twin(artifact, out / PRIVATE / name, card)) is None:
                return None
            public += artifact.flat_findings()
            exact += twin.flat_findings()
    # The points of a curve lie elsewhere in the exact run, and a study can only name a published one.
    names_published_point = selector.at is not None and not any(map(selector.selects, exact))
    return public if names_published_point else exact, Published(public)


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
