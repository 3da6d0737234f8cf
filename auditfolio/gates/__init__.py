"""The gates of a study. A gate passes only on evidence that could have shown a gross fault."""

from auditfolio.gates.evaluation import GateResult, evaluate
from auditfolio.gates.gate import Gate
from auditfolio.gates.matching import PlannedRuns

__all__ = ["Gate", "GateResult", "PlannedRuns", "evaluate"]
