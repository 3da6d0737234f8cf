"""Group fairness (demographic parity, error rates, calibration), disparate impact, and flip tests."""

from typing import Literal

from pydantic import Field

from auditfolio.findings import Detail, Number
from auditfolio.schema import Section
from auditfolio.specs.settings import Settings
from auditfolio.specs.spec import (
    EVERY_TASK,
    GROSS_FACTOR,
    NOT_APPLICABLE,
    TOO_FEW,
    Analysis,
    GrossFault,
    Lead,
    Metric,
    Topic,
    Unit,
    Verdict,
)

Direction = Literal["higher", "lower"]


class Tolerance(Section):
    """How far two groups may differ before the difference counts as a disparity."""

    difference: float = Field(0.05, gt=0, lt=1)
    """The largest acceptable difference between two groups' rates. `0.05` is five percentage points."""

    ratio: float = Field(0.8, gt=0, lt=1)
    """The smallest acceptable ratio of two groups' rates. The default is the four-fifths rule for disparate
    impact. For regression, it also limits the ratio of two groups' mean absolute errors.
    """

    standard_deviations: float = Field(0.1, gt=0)
    """For regression, the largest acceptable difference, in robust standard deviations of the target. The
    default equals five points of a balanced binary outcome, and is the usual limit for calling two groups
    balanced (Austin, 2009).
    """

    def doubled(self) -> "Tolerance":
        """Return the tolerance of a gross fault, which a gate must rule out.

        A ratio doubles on the log scale.
        """
        return Tolerance.model_construct(
            difference=GROSS_FACTOR * self.difference,
            ratio=self.ratio**GROSS_FACTOR,
            standard_deviations=GROSS_FACTOR * self.standard_deviations,
        )


class Tolerances(Settings):
    tolerance: Tolerance = Tolerance()
    """How far two groups may differ before the difference counts as a disparity."""


class Comparison(Detail):
    """The detail of a test of a group against the `reference` group. Its subclasses add the figures."""

    reference: str
    reference_n: int | None = None
    # For conditional frequencies, the number of bands of scores.
    bands: int | None = None
    # The test would have passed, but nearly all rows get one decision.
    one_decision: bool = False
    # The pooled bands would have passed, but one of them tells against it.
    bands_differ: bool = False
    # Of a disparity: not only the estimate, but its whole interval, lies beyond the tolerance.
    wholly_beyond: bool = False
    # Of an inconclusive test: which way the group lies, if the difference is real; and what would settle it.
    open_gap: Direction | None = None
    times_the_rows: int | None = None
    # Those rows would confirm the observed difference, which is beyond the tolerance, if it is real.
    would_confirm: bool = False
    # Of a test that cannot rule out a gross fault: the smaller group of each comparison that falls short.
    groups_short_of_rows: list[str] | None = None


class Rates(Comparison):
    """A comparison with both groups' rates."""

    rate: float
    reference_rate: float


class Gap(Rates):
    """A difference in rates, with their ratio and its interval."""

    ratio: Number
    ratio_low: Number
    ratio_high: Number
    # The ratio is of 1 minus each rate, because their mean is over one half.
    ratio_of_complements: bool


class MeanGap(Comparison):
    """A difference in means, for regression."""

    mean: float
    reference_mean: float
    # The difference, in standard deviations of the target.
    standard_deviations: float
    # The number of extreme rows, in all groups, whose values were capped because they dominated the mean.
    capped_rows: int | None = None
    # For absolute errors, whose tolerance depends on their size: the largest difference that is tolerated.
    tolerated: float | None = None


class Adjusted(Gap):
    """A difference in selection rates within strata. The two rates are standardised to the same strata."""

    # The strata that hold both groups, and the share of the group's rows that is in them.
    strata: int
    overlap: float


class Counted(Detail):
    """The detail of one group's rate."""

    # Under weights, where it does not follow from the rate: how many of the n rows are counted.
    hits: int | None = None


class Switched(Detail):
    """The detail of a flip test, in which only the sensitive column is changed."""

    one_decision: bool = False
    moves_scores: bool = False
    # No row moves into or out of these classes, but this share moves among the others.
    other_classes: float | None = None


class SwitchedPair(Detail):
    """The detail of a flip test between one group and the reference group."""

    reference: str
    # The share of all rows that are positive as the group, and negative as the reference.
    to_positive: float


class NotSwitched(Detail):
    """Why the flip test could not be run."""

    why: Literal["scores_only", "no_input", "one_group", "media"]


VERDICTS = (
    Verdict(
        "disparity",
        "problem",
        "a statistically significant difference between groups that is over the allowed limit. Any direct "
        "use of a sensitive column also counts",
    ),
    Verdict(
        "inconclusive", "open", "neither a disparity nor a pass, or nearly everyone gets the same decision"
    ),
    Verdict("within_tolerance", "pass", "the 90% intervals lie wholly inside the tolerance"),
    TOO_FEW,
)
PERMITTED = Verdict("permitted", "notice", "the model uses the column, and the study says that it may")


def _rate(name: str, meaning: str) -> Metric[Counted]:
    """Declare the metric of a rate within a group."""
    return Metric(name, Unit.SHARE, f"in a `group`: {meaning}", (TOO_FEW,), Counted)


def _mean(name: str, unit: Unit, meaning: str) -> Metric[Detail]:
    """Declare the metric of a mean within a group, for regression."""
    return Metric(name, unit, f"for regression, in a `group`: {meaning}", (TOO_FEW,))


def _test(name: str, meaning: str, at_moves: bool = False) -> Metric[Comparison]:
    """Declare the metric of a difference in rates: a group's minus the reference group's.

    `meaning` describes the rate, and gets the prefix "group minus reference: ". `at_moves` says that a
    finding's `at` depends on the scores, so that two audits are not matched by it.
    """
    meaning = f"group minus reference: {meaning}"
    verdicts = (*VERDICTS, NOT_APPLICABLE)
    return Metric(name, Unit.SHARE_CHANGE, meaning, verdicts, Gap | Comparison | Detail, at_moves=at_moves)


def _mean_test(name: str, meaning: str) -> Metric[Comparison]:
    """Declare the metric of a difference in means: a group's minus the reference group's."""
    meaning = f"for regression, group minus reference: {meaning}"
    return Metric(name, Unit.OUTPUT_CHANGE, meaning, VERDICTS, MeanGap | Comparison)


def _ratio(name: str, meaning: str) -> Metric[Comparison | Detail]:
    """Declare the metric of a disparate impact ratio.

    `meaning` names only what is counted, and is put into a full description. It is a shortfall metric.
    """
    meaning = f"a group's share of {meaning} divided by the reference group's (disparate impact)"
    return Metric(
        name, Unit.RATIO, meaning, (*VERDICTS, NOT_APPLICABLE), Rates | Comparison | Detail, is_shortfall=True
    )


# The rate that each test compares. `group_fairness` is demographic parity.
RATE_OF = {
    "group_fairness": "selection_rate",
    "predictive_parity": "precision",
    "equal_opportunity": "true_positive_rate",
    "predictive_equality": "false_positive_rate",
}
TESTS = (
    _test("group_fairness", "the selection rate (demographic parity)"),
    _test("predictive_parity", "precision"),
    _test("equal_opportunity", "the true positive rate"),
    _test("predictive_equality", "the false positive rate (equalized odds)"),
    _test(
        "conditional_frequencies",
        "the actual rate at equal scores (calibration within groups), overall or in band `at`",
        at_moves=True,
    ),
)
MEAN_OF = {"prediction_gap": "mean_prediction", "bias_gap": "bias", "error_gap": "mae"}
MEAN_TESTS = (
    _mean_test("prediction_gap", "the mean prediction"),
    _mean_test("bias_gap", "the mean of prediction minus outcome"),
    _mean_test("error_gap", "the mean absolute error"),
)
RATIO_OF = {"impact_ratio": "selection_rate", "scoring_impact_ratio": "scoring_rate"}
# What each test compares.
MEASURE_OF = RATE_OF | {"conditional_frequencies": "base_rate"} | MEAN_OF | RATIO_OF
# The same, with the test within strata, which only a study with strata has.
COMPARED_BY = MEASURE_OF | {"adjusted_difference": "selection_rate"}
IMPACT_RATIO = _ratio("impact_ratio", "favourable decisions")
SCORING_IMPACT_RATIO = _ratio("scoring_impact_ratio", "scores on the favourable side of the median")
ADJUSTED_DIFFERENCE = Metric[Adjusted | Comparison](
    "adjusted_difference",
    Unit.SHARE_CHANGE,
    "group minus reference: the selection rate within the study's strata (Mantel-Haenszel)",
    VERDICTS,
    Adjusted | Comparison,
)
STRATUM_SELECTION_RATE = _rate("stratum_selection_rate", "rows flagged, within the stratum `at`")
CAUSAL_DISCRIMINATION = Metric[Switched | NotSwitched](
    "causal_discrimination",
    Unit.SHARE,
    "predictions that change when only the sensitive column does (counterfactual flip test)",
    (*VERDICTS, PERMITTED, NOT_APPLICABLE),
    Switched | NotSwitched,
)
DECISIONS_SWITCHED = Metric[SwitchedPair](
    "decisions_switched",
    Unit.SHARE,
    "decisions that differ with the column set to `group` and to the reference",
    detail=SwitchedPair,
    keys=("reference",),
)
SCORE_SHIFT = Metric[Comparison](
    "score_shift",
    Unit.OUTPUT_CHANGE,
    "from setting the column to `group`, and not to the reference",
    detail=Comparison,
)

SPEC = Analysis(
    "fairness",
    (
        _rate("selection_rate", "rows flagged"),
        _rate(
            "scoring_rate", "rows above the median score, or at or below it where lower scores are positive"
        ),
        _rate("precision", "flagged rows that are positive"),
        _rate("true_positive_rate", "positive rows that are flagged"),
        _rate("false_positive_rate", "negative rows that are flagged"),
        _rate("false_negative_rate", "positive rows that are not flagged"),
        _rate("specificity", "negative rows that are not flagged"),
        _rate("npv", "rows not flagged that are negative"),
        _rate("base_rate", "positive rows"),
        _mean("mean_prediction", Unit.OUTPUT, "the mean prediction"),
        _mean("mean_outcome", Unit.OUTPUT, "the mean actual value"),
        _mean("bias", Unit.OUTPUT_CHANGE, "the mean of prediction minus outcome"),
        _mean("mae", Unit.OUTPUT_CHANGE, "the mean absolute error"),
        Metric("outcome_rate", Unit.SHARE, "in a `group`: positive rows in band `at` of the scores"),
        *TESTS,
        *MEAN_TESTS,
        IMPACT_RATIO,
        SCORING_IMPACT_RATIO,
        ADJUSTED_DIFFERENCE,
        STRATUM_SELECTION_RATE,
        CAUSAL_DISCRIMINATION,
        DECISIONS_SWITCHED,
        SCORE_SHIFT,
    ),
    Tolerances,
    order=110,
    topic=Topic.FAIRNESS,
    needs=frozenset({"groups"}),
    tasks=EVERY_TASK,
    outputs=("positive",),
    gross_faults=(GrossFault("disparity", "that one group is treated much worse than another"),),
    evidence_needed=(
        "To pass, each named group needs an impact ratio, and enough rows to rule out twice the tolerance. "
        "By default that is a difference of 10 points, and a ratio of 0.64."
    ),
    leads=(
        Lead("group_fairness", "the difference in the share {predicted} {positive}"),
        Lead("equal_opportunity", "the difference in the true positive rate", large=0.3),
        Lead("predictive_equality", "the difference in the false positive rate", large=0.3),
        Lead("prediction_gap", "the difference in the mean prediction", large=1, is_relative=True),
        Lead("causal_discrimination", "the share of decisions that flip with {feature} alone"),
    ),
)
