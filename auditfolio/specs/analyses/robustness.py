"""How easily decisions flip, and how far the rows have drifted."""

from typing import Literal

from auditfolio.findings import Detail
from auditfolio.specs.details import InState
from auditfolio.specs.settings import WithEffort
from auditfolio.specs.spec import COULD_MISS, EVERY_TASK, Analysis, Metric, Topic, Unit, Verdict


class Moved(Detail):
    # How many of the features can move by so little.
    moved: int
    features: int


class Shift(InState):
    """The share of the rows in one state, in training and held out."""

    before: float
    after: float


class ScoreShift(Detail):
    # The held-out rows' mean score against the earlier rows', where they surely differ.
    mean_is: Literal["higher", "lower"] | None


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
            "noise_move", Unit.OUTPUT_CHANGE, "how far that noise moves an amount, on average", detail=Moved
        ),
        Metric("worst_move", Unit.OUTPUT_CHANGE, "how far the worst change found moves it", detail=Moved),
        Metric(
            "drift",
            Unit.NUMBER,
            "the AUC with which `feature` tells held-out rows",
            (DRIFTED,),
            Shift | Detail,
            of_table=True,
            witnesses=("detectable_drift",),
        ),
        Metric(
            "detectable_drift",
            Unit.NUMBER,
            "the AUC of a drift that is found four times in five",
            (COULD_MISS,),
            of_table=True,
        ),
        Metric(
            "score_drift",
            Unit.NUMBER,
            "the AUC with which the model's score tells held-out rows",
            (DRIFTED,),
            ScoreShift,
            witnesses=("detectable_score_drift",),
        ),
        Metric("detectable_score_drift", Unit.NUMBER, "as `detectable_drift`, for the score", (COULD_MISS,)),
    ),
    WithEffort,
    order=140,
    topic=Topic.FLAWS,
    tasks=EVERY_TASK,
    media=frozenset({"table", "image"}),
    variants=frozenset({"image"}),
    outputs=("whole",),
    on_table=True,
)
