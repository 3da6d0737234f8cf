"""How good the scores and the decisions are."""

from auditfolio.findings import Detail
from auditfolio.specs.spec import Analysis, Lead, Metric, Topic, Unit, Verdict


class Majority(Detail):
    # The accuracy of always predicting the commoner outcome.
    majority: float


class Constant(Detail):
    # The Brier score of one chance for all.
    constant: float


class Rivals(Detail):
    auc: float
    cross_validated_auc: float


BACKWARDS = Verdict("suspect", "problem", "it is surely worse than guessing")
LIKE_GUESSING = Verdict("inconclusive", "open", "it is not shown to be better than guessing")
TOO_GOOD = Verdict("suspect", "problem", "it is far better than cross-validation on the same rows")
ALIKE = Verdict("suspect", "problem", "nearly all rows get the same decision")

ACCURACY = Metric[Majority]("accuracy", Unit.SHARE, "decisions that are right", detail=Majority | Detail)
BRIER = Metric[Constant]("brier", Unit.NUMBER, "mean squared error of the chances", detail=Constant | Detail)
AUC_LEAD = Metric[Rivals](
    "auc_lead",
    Unit.NUMBER,
    "a supplied model's AUC less the best cross-validated one",
    (TOO_GOOD,),
    Rivals | Detail,
)

SPEC = Analysis(
    "performance",
    (
        Metric(
            "one_decision",
            Unit.SHARE,
            "the share flagged",
            (ALIKE,),
            witnesses=("selection_rate",),
            comes_first=True,
        ),
        Metric("auc", Unit.NUMBER, "area under the ROC curve", (BACKWARDS, LIKE_GUESSING)),
        AUC_LEAD,
        ACCURACY,
        BRIER,
        Metric("calibration", Unit.SHARE, "the real rate, `at` a mean chance", at_moves=True),
        Metric("threshold", Unit.OUTPUT, "the score from which a decision is positive"),
        Metric("selection_rate", Unit.SHARE, "rows flagged"),
        Metric("precision", Unit.SHARE, "flagged rows that are positive"),
        Metric("true_positive_rate", Unit.SHARE, "positive rows that are flagged"),
        Metric("false_positive_rate", Unit.SHARE, "negative rows that are flagged"),
        Metric("true_positives", Unit.COUNT, "positive and flagged"),
        Metric("false_negatives", Unit.COUNT, "positive and not flagged"),
        Metric("false_positives", Unit.COUNT, "negative and flagged"),
        Metric("true_negatives", Unit.COUNT, "negative and not flagged"),
    ),
    order=10,
    topic=Topic.PERFORMANCE,
    needs=frozenset({"groups"}),
    libraries=("lightgbm",),
    leads=(
        Lead("selection_rate", "the share given {positive}"),
        Lead("auc", "the AUC"),
        Lead("accuracy", "the accuracy", large=0.2),
        Lead("rmse", "the typical error (RMSE)", large=0.3, is_relative=True),
    ),
)
