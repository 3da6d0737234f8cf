"""Target leakage and proxies in the table, and the features that a model relies on."""

from dataclasses import replace
from typing import Literal

from auditfolio.findings import Cell, Detail
from auditfolio.specs.image_shortcuts import IMAGE_METRICS
from auditfolio.specs.near_copies import NEAR_COPIES
from auditfolio.specs.settings import WithEffort
from auditfolio.specs.spec import (
    COULD_MISS,
    EVERY_TASK,
    TABLES,
    TOO_FEW,
    Analysis,
    GrossFault,
    Metric,
    Topic,
    Unit,
    Verdict,
)
from auditfolio.specs.text_shortcuts import WORD_METRICS


class MaybeRead(Detail):
    """The base of a leak's detail."""

    # No model is known to read the column, but some gave only their scores.
    inputs_unknown: bool = False


class Leak(MaybeRead):
    """A column, the row order or duplicate rows that give the outcome away."""

    kind: Literal["column", "row_order", "duplicates"]
    # How many classes it gives away beside `output`.
    other_classes: int = 0


class Sum(MaybeRead):
    """A column that, with the other `parts`, adds up to the regression target."""

    kind: Literal["sum"]
    parts: list[str]


class PureState(MaybeRead):
    """A category, a code or a missing value with which one outcome almost never occurs."""

    kind: Literal["category", "missingness"]
    # The outcome's rate over all rows.
    usual: float


class Dropped(Detail):
    """The base of a share of the lift's detail."""

    # The near copies of the feature, which were left out with it.
    copies: list[str] | None = None


class Lift(Dropped):
    """The AUC with and without a feature."""

    auc_with: float
    auc_without: float


class CorrelationLift(Dropped):
    """The rank correlation with and without a feature, for regression."""

    correlation_with: float
    correlation_without: float


class OfAttribute(Detail):
    """The sensitive attribute that the finding's `group` belongs to."""

    attribute: str


class BetweenGroups(OfAttribute):
    """A sensitive attribute, and the reference group of a difference."""

    reference: str


class GroupsSearched(Detail):
    """How many groups the search for proxies left out."""

    groups_left_out: int


class Filled(Detail):
    """The value that replaced a feature when it was made unavailable."""

    filled_with: Cell


LEAKS = Verdict("suspect", "problem", "it may give the outcome away")
UNREAD = Verdict("unread", "notice", "it may give the outcome away, but no audited model reads it")
DOMINANT = Verdict("dominant", "open", "it gives much of a strong model's lift: ask when it is filled in")
LEANS_ON_DATE = Verdict(
    "leans_on_date", "open", "the model needs a date, and was not tested on later rows: set `split`"
)
STANDS_IN = Verdict("suspect", "problem", "it identifies the group with an AUC clearly over 0.7")
STAND_IN_TOGETHER = Verdict(
    "suspect", "problem", "no single feature is a proxy, but the AUC is clearly over 0.8"
)

LEAK = Metric[Leak | PureState | Sum](
    "leak",
    Unit.NUMBER,
    "by its `kind`, an AUC (in regression, a rank correlation), an R² or a share",
    (LEAKS, UNREAD),
    Leak | PureState | Sum,
    of_table=True,
    witnesses=("leak_checks", "auc_alone", "correlation_alone", "detectable_leak"),
)
LIFT_SHARE = Metric[Lift | CorrelationLift](
    "lift_share",
    Unit.SHARE,
    "the part of the AUC above 0.5, or of the rank correlation, that is lost without `feature`",
    (DOMINANT,),
    Lift | CorrelationLift,
    of_table=True,
)
PROXY = Metric[OfAttribute](
    "proxy",
    Unit.NUMBER,
    "the AUC with which `feature` identifies `group`",
    (STANDS_IN,),
    OfAttribute,
    of_table=True,
    witnesses=("reveals", "detectable_proxy"),
    keys=("attribute",),
)
REVEALS = Metric[OfAttribute](
    "reveals",
    Unit.NUMBER,
    "the same, for a feature that is not a proxy",
    detail=OfAttribute,
    of_table=True,
    keys=("attribute",),
)
PROXY_CHECKS = Metric[GroupsSearched](
    "proxy_checks",
    Unit.COUNT,
    "features searched for proxies of `group`",
    detail=GroupsSearched,
    of_table=True,
)
SCORE_GAP = Metric[BetweenGroups](
    "score_gap",
    Unit.OUTPUT_CHANGE,
    "a group's mean score minus the reference group's",
    detail=BetweenGroups,
    keys=("attribute",),
)
CARRIES = Metric[BetweenGroups](
    "carries",
    Unit.OUTPUT_CHANGE,
    "a feature's part of that difference",
    detail=BetweenGroups,
    keys=("attribute",),
)

SPEC = Analysis(
    "shortcuts",
    (
        LEAK,
        Metric("auc_alone", Unit.NUMBER, "the AUC of one feature", of_table=True),
        Metric("correlation_alone", Unit.NUMBER, "its rank correlation with the target", of_table=True),
        Metric("leak_checks", Unit.COUNT, "features searched for leaks", (TOO_FEW,), of_table=True),
        Metric(
            "detectable_leak",
            Unit.NUMBER,
            "the AUC, or rank correlation, of a column that the search finds with 80% power",
            (COULD_MISS,),
            of_table=True,
        ),
        LIFT_SHARE,
        PROXY,
        REVEALS,
        Metric(
            "revealed_together",
            Unit.NUMBER,
            "the AUC with which all other features identify `group`",
            (STAND_IN_TOGETHER,),
            of_table=True,
        ),
        PROXY_CHECKS,
        Metric(
            "detectable_proxy",
            Unit.NUMBER,
            "the AUC of a proxy for `feature` that is found with 80% power, in the hardest `group`",
            (COULD_MISS,),
            of_table=True,
        ),
        SCORE_GAP,
        CARRIES,
        *(replace(metric, of_media=True) for metric in IMAGE_METRICS),
        Metric("auc_lost", Unit.NUMBER, "when `feature` is not available", (LEANS_ON_DATE,), Filled),
        Metric("accuracy_lost", Unit.SHARE_CHANGE, "likewise, for classes", (LEANS_ON_DATE,), Filled),
        Metric("rmse_added", Unit.OUTPUT_CHANGE, "likewise, in regression", (LEANS_ON_DATE,), Filled),
        Metric("decisions_changed", Unit.SHARE, "likewise", detail=Filled),
        *(replace(metric, of_media=True) for metric in (*WORD_METRICS, NEAR_COPIES)),
    ),
    WithEffort,
    order=120,
    topic=Topic.FLAWS,
    needs=frozenset({"groups", "inputs"}),
    tasks=EVERY_TASK,
    variants=frozenset({"image", "text"}),
    outputs=("whole",),
    on_table=True,
    libraries=("lightgbm", "shap"),
    gross_faults=(
        GrossFault("suspect", "that a column gives the outcome away", metric="leak", media=TABLES),
        GrossFault("suspect", "that a shortcut decides the predictions", media=frozenset({"image", "text"})),
    ),
    evidence_needed=(
        "To pass, the search must be able to find a large shortcut, and must settle each candidate. That "
        "takes more held-out rows."
    ),
)
