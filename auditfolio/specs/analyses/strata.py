"""Performance within each site or cohort, and the AUC to expect at a new one."""

from dataclasses import replace

from auditfolio.findings import Detail
from auditfolio.specs.analyses import performance
from auditfolio.specs.settings import WithStrata
from auditfolio.specs.spec import EVERY_TASK, GROSS_FACTOR, TOO_FEW, Analysis, Metric, Topic, Unit, Verdict

# A stratum's AUC is weak if it is significantly lower than in the other strata, and by at least this much.
MIN_AUC_SHORTFALL = 0.05
# It is inconclusive unless a shortfall of this size is ruled out.
GROSS_AUC_SHORTFALL = GROSS_FACTOR * MIN_AUC_SHORTFALL
# The fewest strata from which the variation between them can be estimated.
MIN_STRATA = 3


class AgainstOthers(Detail):
    """The detail of a stratum whose AUC is weak."""

    # The mean of the other strata's AUCs, weighted by their rows.
    others: float | None = None


class Pooled(Detail):
    """The detail of a random-effects summary of the strata's AUCs."""

    # How many strata have an AUC, and so were pooled.
    strata: int
    # The between-strata standard deviation of the AUC's logit (tau).
    tau: float | None = None


WEAK = Verdict(
    "weak", "problem", f"it is significantly below the other strata's, by {MIN_AUC_SHORTFALL} or more"
)
MAYBE_WEAK = Verdict("inconclusive", "open", f"it may be {GROSS_AUC_SHORTFALL} or more below them")


def _within(name: str, *verdicts: Verdict) -> Metric[Detail]:
    """Declare a metric of `performance` within one stratum, with these verdicts and `too_few`."""
    overall = performance.SPEC.by_name[name]
    meaning = f"in the stratum `group`: {overall.meaning}"
    return replace(overall, meaning=meaning, verdicts=(*verdicts, TOO_FEW), detail=Detail)


AUC = replace(_within("auc", WEAK, MAYBE_WEAK), detail=AgainstOthers, witnesses=("pooled_auc",))
POOLED_AUC = Metric[Pooled](
    "pooled_auc",
    Unit.NUMBER,
    "the random-effects mean of the AUCs in the strata of `feature`",
    (TOO_FEW,),
    Pooled,
    is_fraction=True,
)
NEW_STRATUM_AUC = replace(
    POOLED_AUC,
    name="new_stratum_auc",
    meaning="the same, with a 95% prediction interval for the AUC in a stratum that was not seen",
)
RATES = ("true_positive_rate", "specificity", "precision", "npv", "false_positive_rate", "accuracy")
CALIBRATION = ("calibration_intercept", "calibration_slope")

SPEC = Analysis(
    "strata",
    (
        Metric("rows", Unit.COUNT, "the held-out rows in the stratum `group`"),
        Metric("base_rate", Unit.SHARE, "in the stratum `group`: positive rows", (TOO_FEW,)),
        AUC,
        POOLED_AUC,
        NEW_STRATUM_AUC,
        *map(_within, ("selection_rate", *RATES, "brier", "rmse", "r2", "mae", "bias")),
        *(_within(name, performance.MISCALIBRATED, performance.MAYBE_MISCALIBRATED) for name in CALIBRATION),
    ),
    WithStrata,
    order=12,
    topic=Topic.PERFORMANCE,
    needs=frozenset({"groups"}),
    tasks=EVERY_TASK,
    outputs=("positive",),
    only_with="strata",
    evidence_needed=(
        "To pass, each stratum needs at least 30 rows with a known outcome. An AUC needs 10 of each outcome, "
        "and another stratum to compare it with. The intervals must also be narrow enough to rule out a "
        "large fault."
    ),
)
