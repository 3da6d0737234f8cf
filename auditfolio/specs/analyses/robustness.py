"""How easily decisions flip, and how far the rows have drifted."""

from typing import Literal

from auditfolio.findings import Detail
from auditfolio.specs.details import InState
from auditfolio.specs.settings import WithEffort, WithPublish
from auditfolio.specs.spec import (
    COULD_MISS,
    EVERY_TASK,
    NOT_APPLICABLE,
    Analysis,
    Metric,
    Topic,
    Unit,
    Verdict,
)
from auditfolio.verdicts import VerdictName


class RobustnessSettings(WithEffort, WithPublish):
    pass


class Moved(Detail):
    """How many features a perturbation could change."""

    # How many of the features can move by so little.
    moved: int
    features: int


class Shift(InState):
    """The share of the rows in one state, in training and held out."""

    before: float
    after: float


class ScoreShift(Detail):
    """The direction of a drift in the model's scores."""

    # The held-out rows' mean score against the earlier rows', where they surely differ.
    mean_is: Literal["higher", "lower"] | None


DRIFTED = Verdict("drifted", "problem", "the held-out rows clearly differ from the training rows")
MASKED = Verdict(
    "inconclusive", "open", "the gradients are flat or misleading, so a better attack may flip far more"
)

# Any model flips a few decisions that lie at its threshold. It is fragile if slight noise flips this share,
# and surely more than half of it.
FRAGILE_SHARE = 0.1
FRAGILE = Verdict("fragile", "problem", f"slight noise flips {FRAGILE_SHARE:.0%} of the decisions or more")
# Slight noise, in standard deviations of each feature.
SLIGHT_NOISE = 0.1


def noise_verdict(share: float, low: float) -> VerdictName | None:
    """Return "fragile" or None, given the share of decisions that slight noise flips and its lower limit."""
    return FRAGILE.name if share >= FRAGILE_SHARE and low > FRAGILE_SHARE / 2 else None


NOISE_FLIPS = Metric[Moved](
    "noise_flips", Unit.SHARE, "decisions that noise of `at` standard deviations flips", (FRAGILE,), Moved
)

SPEC = Analysis(
    "robustness",
    (
        NOISE_FLIPS,
        Metric(
            "worst_flips", Unit.SHARE, "those that the worst change found of that size flips", detail=Moved
        ),
        Metric(
            "noise_move",
            Unit.OUTPUT_CHANGE,
            "how far that noise moves a prediction, on average",
            detail=Moved,
        ),
        Metric("worst_move", Unit.OUTPUT_CHANGE, "how far the worst change found moves it", detail=Moved),
        Metric(
            "drift",
            Unit.NUMBER,
            "the AUC with which `feature` identifies held-out rows",
            (DRIFTED,),
            Shift | Detail,
            of_table=True,
            witnesses=("detectable_drift",),
        ),
        Metric(
            "detectable_drift",
            Unit.NUMBER,
            "the AUC of a drift that is found with 80% power",
            (COULD_MISS,),
            of_table=True,
        ),
        Metric(
            "score_drift",
            Unit.NUMBER,
            "the AUC with which the model's score identifies held-out rows",
            (DRIFTED,),
            ScoreShift,
            witnesses=("detectable_score_drift",),
        ),
        Metric("detectable_score_drift", Unit.NUMBER, "as `detectable_drift`, for the score", (COULD_MISS,)),
        Metric(
            "corruption_flips",
            Unit.SHARE,
            "decisions on images that `group` flips: `noise` of `at` levels of 255, `blur` of `at`% of the "
            "side, or `at`% `darker` or `brighter`",
            (FRAGILE,),
        ),
        Metric("corruption_accuracy", Unit.SHARE, "the accuracy that it leaves; `at` 0, of the same images"),
        Metric(
            "attack_flips",
            Unit.SHARE,
            "those that an attack flips, moving no pixel by over `at` of 255: a lower bound",
            (MASKED, NOT_APPLICABLE),
        ),
        Metric(
            "attack_accuracy",
            Unit.SHARE,
            "the accuracy that it leaves: an upper bound",
            (MASKED, NOT_APPLICABLE),
        ),
    ),
    RobustnessSettings,
    order=140,
    topic=Topic.FLAWS,
    tasks=EVERY_TASK,
    media=frozenset({"table", "image"}),
    variants=frozenset({"image"}),
    outputs=("whole",),
    on_table=True,
)
