"""LIME: a local linear surrogate of the predictions around one case."""

from typing import Literal

from auditfolio.specs.details import InState
from auditfolio.specs.spec import EVERY_TASK, TABLES, Analysis, Metric, Topic, Unit, Verdict


class Weighed(InState):
    """The detail of one feature's weight in the surrogate."""

    # The case's own value against the table's on average, or its state against all other states.
    against: Literal["average", "other_states"]


POOR = Verdict("poor", "open", "the linear model explains under half of the variation, so it is unreliable")
WEIGHT = Metric[Weighed](
    "weight",
    Unit.OUTPUT_CHANGE,
    "for a `row`: the effect of its value, compared with the values in the data; `n` counts runs",
    detail=Weighed,
)

SPEC = Analysis(
    "lime",
    (
        WEIGHT,
        Metric("fidelity", Unit.NUMBER, "for a `row`: the R² of the linear model", (POOR,)),
        Metric(
            "stability",
            Unit.SHARE,
            "for a `row`: the share of the top three features that two runs have in common",
        ),
    ),
    tasks=EVERY_TASK,
    order=90,
    topic=Topic.LOCAL,
    media=TABLES,
    needs=frozenset({"cases"}),
    libraries=("lime",),
)
