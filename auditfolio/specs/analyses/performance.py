"""Predictive performance: discrimination, calibration, errors and signs of training on the test rows."""

from typing import Literal

from auditfolio.findings import Detail
from auditfolio.specs.spec import (
    EVERY_TASK,
    NOT_APPLICABLE,
    TOO_FEW,
    WITH_OUTCOME,
    Analysis,
    GrossFault,
    Lead,
    Metric,
    Topic,
    Unit,
    Verdict,
)

# The nominal coverage of a prediction interval, and the lowest actual coverage that is tolerated.
LEVEL = 0.9
MIN_COVERAGE = 0.85
# Predictions that are off by this many of the target's standard deviations, on average, are suspect.
GROSS_BIAS = 0.5


class Majority(Detail):
    """The majority-class baseline of an accuracy."""

    # The accuracy of always predicting the commonest outcome.
    majority: float


class Constant(Detail):
    """The constant-prediction baseline of a loss."""

    # The same measure of one prediction for all: the mean, or each outcome's share.
    constant: float


class Defaults(Detail):
    """A net benefit against the default strategies of decision curve analysis: treat all, and treat none."""

    # The net benefit of acting on everyone. That of acting on nobody is 0.
    treat_all: float
    # Whether the model's is significantly above both, or significantly below either.
    beats_both: bool
    trails_one: bool


# What the verdict on a lead over cross-validation rests on, or why the test could not be made.
Basis = Literal[
    # The model gives only decisions; or it reads images or texts, and cannot be refitted.
    "no_scores",
    "cannot_refit",
    # There are too few rows of one outcome; or the AUC is too low for a lead to show.
    "few_rows",
    "low_auc",
    # It gives only decisions, and those are very accurate and far ahead of the rivals.
    "accurate_decisions",
    # It reads a column of free text, which the rivals cannot.
    "free_text",
    # The model is a column of scores, and the study lists no features.
    "unknown_inputs",
    # It is a column of scores that are as well calibrated as an honest model's.
    "calibrated_scores",
    # Its leaves or its stored neighbours match these rows.
    "stored_rows",
    # Its lead on synthetic rows is clearly smaller; is about as large; or settles nothing.
    "exceeds_control",
    "matches_control",
    "unclear_control",
    # Its vocabulary was built from these texts.
    "stored_vocabulary",
    # It ranks the texts as a refit on them does; only reaches that refit's AUC; or does neither.
    "matches_refit",
    "as_good_as_refit",
    "unseen_texts",
    # Its vocabulary was built from these texts, but it could not be refitted.
    "refit_failed",
]


class LeadBasis(Detail):
    """The grounds for the verdict on whether a supplied model was fitted on the held-out rows."""

    basis: Basis | None = None


class Rivals(LeadBasis):
    """A supplied model's AUC beside the best cross-validated one."""

    auc: float
    cross_validated_auc: float
    # The lead on synthetic rows that the model cannot have seen, where that control was run.
    control_lead: float | None = None


BACKWARDS = Verdict("suspect", "problem", "it is significantly worse than guessing")
LIKE_GUESSING = Verdict("inconclusive", "open", "it is not shown to be clearly better than guessing")
TOO_GOOD = Verdict("suspect", "problem", "it was probably trained on the rows that test it")
MAYBE_TOO_GOOD = Verdict("inconclusive", "open", "its lead is large, and may come from overfitting")
ALIKE = Verdict("suspect", "problem", "nearly all rows get the same decision, or none a positive class")
BIASED = Verdict(
    "suspect", "problem", f"predictions are too high or too low by {GROSS_BIAS} standard deviations"
)
MISCALIBRATED = Verdict(
    "miscalibrated", "problem", "it is significantly far from its ideal, and the probabilities are far off"
)
MAYBE_MISCALIBRATED = Verdict("inconclusive", "open", "its interval reaches too far from its ideal")

AGAINST_THE_MEAN = (
    Verdict("suspect", "problem", "it is significantly worse than predicting the mean"),
    Verdict("inconclusive", "open", "it is not shown to be better than that"),
)
AGAINST_GUESSING = (
    Verdict(
        "suspect",
        "problem",
        "the decisions are significantly worse than guessing or, in multiclass, far below the majority class",
    ),
    Verdict("inconclusive", "open", "they are not shown to be clearly better than that"),
)
COVERS = (
    Verdict("falls_short", "problem", f"it is significantly under {MIN_COVERAGE:.0%}"),
    Verdict("within_tolerance", "pass", "it is significantly above that"),
    Verdict("inconclusive", "open", "neither"),
    TOO_FEW,
)

ACCURACY = Metric[Majority](
    "accuracy",
    Unit.SHARE,
    "the share of decisions that are correct",
    (*AGAINST_GUESSING, NOT_APPLICABLE),
    Majority | Detail,
)
BRIER = Metric[Constant](
    "brier", Unit.NUMBER, "mean squared error of the probabilities", detail=Constant | Detail
)
AUC_LEAD = Metric[Rivals](
    "auc_lead",
    Unit.NUMBER,
    "a supplied model's AUC minus the best cross-validated one",
    (TOO_GOOD, MAYBE_TOO_GOOD, NOT_APPLICABLE),
    Rivals | LeadBasis,
)
NET_BENEFIT = Metric[Defaults](
    "net_benefit",
    Unit.NUMBER,
    "true positives minus false positives times the odds of the threshold `at`, per row",
    detail=Defaults,
    at_moves=True,
)

SPEC = Analysis(
    "performance",
    (
        Metric(
            "one_decision",
            Unit.SHARE,
            "the share flagged, or given the class that is picked most",
            (ALIKE,),
            witnesses=("selection_rate", "accuracy"),
            comes_first=True,
        ),
        Metric("auc", Unit.NUMBER, "area under the ROC curve", (BACKWARDS, LIKE_GUESSING), is_fraction=True),
        AUC_LEAD,
        Metric("gini", Unit.NUMBER, "twice the AUC, minus 1", is_fraction=True),
        Metric(
            "ks",
            Unit.NUMBER,
            "the largest difference between the two outcomes' cumulative distributions of scores",
            is_fraction=True,
        ),
        Metric("lift", Unit.RATIO, "the outcome rate `at` a decile, over the overall rate; 1 scores highest"),
        Metric("positives_below", Unit.SHARE, "positive rows that score below `at`", at_moves=True),
        Metric("negatives_below", Unit.SHARE, "negative rows that score below `at`", at_moves=True),
        NET_BENEFIT,
        ACCURACY,
        BRIER,
        Metric("calibration", Unit.SHARE, "the outcome rate, `at` a mean probability", at_moves=True),
        Metric(
            "calibration_slope",
            Unit.NUMBER,
            "of the outcome on the log-odds; 1 is ideal",
            (MISCALIBRATED, MAYBE_MISCALIBRATED, NOT_APPLICABLE),
        ),
        Metric(
            "calibration_intercept",
            Unit.NUMBER,
            "in log-odds, with the slope fixed at 1; 0 is ideal",
            (MISCALIBRATED, MAYBE_MISCALIBRATED),
        ),
        Metric("threshold", Unit.OUTPUT, "the score from which a decision is positive"),
        Metric("selection_rate", Unit.SHARE, "rows flagged"),
        Metric("precision", Unit.SHARE, "flagged rows that are positive (positive predictive value, PPV)"),
        Metric("npv", Unit.SHARE, "rows not flagged that are negative (negative predictive value)"),
        Metric("true_positive_rate", Unit.SHARE, "positive rows that are flagged (sensitivity)"),
        Metric("false_positive_rate", Unit.SHARE, "negative rows that are flagged (1 minus specificity)"),
        Metric("specificity", Unit.SHARE, "negative rows that are not flagged"),
        Metric("true_positives", Unit.COUNT, "positive and flagged"),
        Metric("false_negatives", Unit.COUNT, "positive and not flagged"),
        Metric("false_positives", Unit.COUNT, "negative and flagged"),
        Metric("true_negatives", Unit.COUNT, "negative and not flagged"),
        Metric(
            "log_loss",
            Unit.NUMBER,
            "the mean negative log of the actual class's probability",
            detail=Constant | Detail,
        ),
        Metric("mae", Unit.OUTPUT_CHANGE, "mean absolute error", detail=Constant | Detail),
        Metric("rmse", Unit.OUTPUT_CHANGE, "root mean squared error", detail=Constant | Detail),
        Metric(
            "r2",
            Unit.NUMBER,
            "the share of the variance that is explained",
            AGAINST_THE_MEAN,
            is_fraction=True,
        ),
        Metric(
            "r2_without_outliers",
            Unit.NUMBER,
            "the same without the few extreme rows that dominate it, where there are such",
            AGAINST_THE_MEAN,
            is_fraction=True,
        ),
        Metric("bias", Unit.OUTPUT_CHANGE, "the mean of predicted minus actual", (BIASED,)),
        Metric("band_outcome", Unit.OUTPUT, "the actual mean, `at` a mean prediction", at_moves=True),
        Metric("band_bias", Unit.OUTPUT_CHANGE, "the bias there", at_moves=True),
        Metric("band_mae", Unit.OUTPUT_CHANGE, "the mean absolute error there", at_moves=True),
        Metric(
            "interval_width", Unit.OUTPUT_CHANGE, f"of a {LEVEL:.0%} prediction interval, from end to end"
        ),
        Metric("coverage", Unit.SHARE, "actual values inside it, overall or in a `group`", COVERS),
    ),
    order=10,
    topic=Topic.PERFORMANCE,
    needs=frozenset({"groups"}),
    tasks=EVERY_TASK,
    outputs=("whole", "each", "positive"),
    libraries=("lightgbm",),
    gross_faults=(
        GrossFault(
            "suspect",
            "that the predictions are no better than guessing on new rows",
            tasks=WITH_OUTCOME,
            is_essential=True,
        ),
        GrossFault("suspect", "that nearly everyone gets the same decision", tasks=EVERY_TASK - WITH_OUTCOME),
    ),
    evidence_needed=(
        "To pass, there must be enough held-out rows to rule out a large fault. A gate on “suspect” needs a "
        "model that is clearly better than guessing, on at least 30 rows that it was not fitted on. A gate "
        "on “miscalibrated” needs the intervals of the slope and the intercept to lie close to their ideals."
    ),
    leads=(
        Lead("threshold", "the threshold", is_setting=True),
        Lead("selection_rate", "the share {predicted} {positive}"),
        Lead(
            "true_positive_rate", "the share of actual {positive} cases that are missed", is_complement=True
        ),
        Lead("false_positive_rate", "the share of other cases wrongly predicted {positive}"),
        Lead("auc", "the AUC"),
        Lead("accuracy", "the accuracy", large=0.2),
        Lead("rmse", "the typical error (RMSE)", large=0.3, is_relative=True),
    ),
    without_outcome=(
        "accuracy was not tested. The audit confirmed only that the decisions vary from row to row."
    ),
)
