"""The gates of a study. A gate passes only on evidence that could have shown a gross fault."""

from auditfolio.gates.acceptance import Acceptance, AcceptanceResult, in_force
from auditfolio.gates.evaluation import GateResult, evaluate, without_lapsed
from auditfolio.gates.gate import Gate
from auditfolio.gates.matching import PlannedRuns

__all__ = [
    "Acceptance",
    "AcceptanceResult",
    "Gate",
    "GateResult",
    "PlannedRuns",
    "evaluate",
    "in_force",
    "without_lapsed",
]
