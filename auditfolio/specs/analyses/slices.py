"""Slice discovery: subgroups in which a model errs more than its scores predict."""

from typing import Literal

from auditfolio.findings import Detail
from auditfolio.specs.details import Condition
from auditfolio.specs.spec import COULD_MISS, TOO_FEW, WITH_OUTCOME, Analysis, Metric, Topic, Unit, Verdict

ErrorKind = Literal["false_positives", "false_negatives"]


class Slice(Detail):
    """A subgroup, defined by conditions on features."""

    conditions: list[Condition]
    # The error that the scores predict there (if they are no probabilities, that of rows with like scores),
    # and the slice's share of the rows.
    expected: float
    share: float
    # In a binary task, the kind of error that exceeds what is expected by more. It is withheld with the rate.
    main_error: ErrorKind | None = None


class OfShare(Detail):
    """The size of slice that a minimum detectable effect is for."""

    # The share of the rows that the slice holds.
    share: float


class Excess(Detail):
    """The error rate over all rows less the rate that the scores predict, and its interval's lower end."""

    overall_excess: float
    overall_excess_low: float


class OneDecision(Detail):
    """The detail of a study in which outcomes are known for only one decision."""

    # The decision that nearly all rows with an outcome got.
    flagged: bool


WEAK = Verdict("weak", "problem", "the model makes significantly more errors than its scores imply")
ONE_SIDED = Verdict("inconclusive", "open", "the errors of the other decision cannot be seen")

ERROR_RATE = Metric[Slice](
    "error_rate",
    Unit.SHARE,
    "in the slice that `group` describes",
    (WEAK,),
    Slice,
    witnesses=("error_rate_checks", "detectable_excess"),
)
DETECTABLE_EXCESS = Metric[OfShare](
    "detectable_excess",
    Unit.SHARE_CHANGE,
    "the extra errors in a slice that the search finds with 80% power",
    (COULD_MISS,),
    OfShare,
)
MAE = Metric[Slice](
    "mae",
    Unit.OUTPUT_CHANGE,
    "in regression, the mean absolute error in the slice that `group` describes",
    (WEAK,),
    Slice,
    witnesses=("error_checks", "detectable_mae"),
)
BIAS = Metric[Slice](
    "bias",
    Unit.OUTPUT_CHANGE,
    "the mean of predicted minus actual in such a slice",
    (WEAK,),
    Slice,
    witnesses=("error_checks", "detectable_bias"),
)
DETECTABLE_MAE = Metric[OfShare](
    "detectable_mae", Unit.OUTPUT_CHANGE, "as `detectable_excess`, for `mae`", (COULD_MISS,), OfShare
)
DETECTABLE_BIAS = Metric[OfShare]("detectable_bias", Unit.OUTPUT_CHANGE, "likewise", (COULD_MISS,), OfShare)

SPEC = Analysis(
    "slices",
    (
        ERROR_RATE,
        DETECTABLE_EXCESS,
        Metric("error_rate_checks", Unit.COUNT, "slices tested", (TOO_FEW,), Excess | Detail),
        Metric(
            "excess_error_rate",
            Unit.SHARE_CHANGE,
            "over all rows, beyond what the scores predict, where that is 5 points or more",
            (WEAK,),
            witnesses=("error_rate_checks",),
        ),
        Metric("group_error_rate", Unit.SHARE, "in a sensitive `group`", (TOO_FEW,)),
        Metric("group_auc", Unit.NUMBER, "likewise", (TOO_FEW,)),
        Metric(
            "one_sided", Unit.NUMBER, "no figure: only one decision has outcomes", (ONE_SIDED,), OneDecision
        ),
        MAE,
        BIAS,
        DETECTABLE_MAE,
        DETECTABLE_BIAS,
        Metric("error_checks", Unit.COUNT, "slices tested, in regression", (TOO_FEW,)),
        Metric("group_mae", Unit.OUTPUT_CHANGE, "in a sensitive `group`", (TOO_FEW,)),
        Metric("group_bias", Unit.OUTPUT_CHANGE, "likewise", (TOO_FEW,)),
    ),
    order=130,
    topic=Topic.FLAWS,
    needs=frozenset({"groups"}),
    tasks=WITH_OUTCOME,
    outputs=("whole",),
)
