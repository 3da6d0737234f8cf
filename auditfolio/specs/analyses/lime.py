"""A linear model of the predictions around one case."""

from auditfolio.specs.details import InState
from auditfolio.specs.spec import Analysis, Metric, Unit, Verdict

POOR = Verdict("poor", "problem", "the linear model explains under half of the variation")
WEIGHT = Metric[InState](
    "weight",
    Unit.OUTPUT_CHANGE,
    "for a `row`: its own value against the others; `n` counts runs",
    detail=InState,
)

SPEC = Analysis(
    "lime",
    (
        WEIGHT,
        Metric("fidelity", Unit.NUMBER, "for a `row`: the R² of the linear model", (POOR,)),
        Metric("stability", Unit.SHARE, "for a `row`: the top features that two runs share"),
    ),
    order=90,
    needs=frozenset({"cases"}),
    libraries=("lime",),
)
