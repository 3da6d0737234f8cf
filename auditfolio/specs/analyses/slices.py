"""Where a model errs more than its scores admit."""

from auditfolio.findings import Detail
from auditfolio.specs.details import Condition
from auditfolio.specs.spec import COULD_MISS, TOO_FEW, Analysis, Metric, Topic, Unit, Verdict


class Slice(Detail):
    conditions: list[Condition]
    # The error rate that the scores predict there (if they are no probabilities, that of rows with like
    # scores), and the slice's share of the rows.
    expected: float
    share: float


class OfShare(Detail):
    # The share of the rows that the slice holds.
    share: float


class Excess(Detail):
    """The error rate over all rows less the rate that the scores predict, and its interval's lower end."""

    overall_excess: float
    overall_excess_low: float


WEAK = Verdict("weak", "problem", "the model errs surely more often than is expected at its scores")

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
    "the extra errors in a slice that the search finds four times in five",
    (COULD_MISS,),
    OfShare,
)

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
        Metric("group_auc", Unit.NUMBER, "likewise"),
    ),
    order=130,
    topic=Topic.FLAWS,
    needs=frozenset({"groups"}),
)
