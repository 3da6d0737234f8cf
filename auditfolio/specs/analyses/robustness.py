"""How easily decisions flip, and how far the rows have drifted."""

from auditfolio.findings import Detail
from auditfolio.specs.details import InState
from auditfolio.specs.settings import WithEffort
from auditfolio.specs.spec import Analysis, Metric, Unit, Verdict


class Moved(Detail):
    # How many of the features can move by so little.
    moved: int
    features: int


class Shift(InState):
    """The share of the rows in one state, in training and held out."""

    before: float
    after: float


DRIFTED = Verdict("drifted", "problem", "the held-out rows surely differ from the training rows")

NOISE_FLIPS = Metric[Moved](
    "noise_flips", Unit.SHARE, "decisions that noise of `at` standard deviations flips", detail=Moved
)

SPEC = Analysis(
    "robustness",
    (
        NOISE_FLIPS,
        Metric(
            "worst_flips", Unit.SHARE, "those that the worst change found of that size flips", detail=Moved
        ),
        Metric(
            "drift",
            Unit.NUMBER,
            "the AUC with which `feature` tells held-out rows",
            (DRIFTED,),
            Shift | Detail,
            of_table=True,
        ),
    ),
    WithEffort,
    order=140,
    on_table=True,
)
