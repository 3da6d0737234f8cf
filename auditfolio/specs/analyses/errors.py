"""Whether a feature causes errors: false negatives or positives, or predictions too high or too low."""

from typing import Literal, Self

from pydantic import Field, model_validator

from auditfolio.findings import Cell, Detail
from auditfolio.schema import Section, Text, Texts
from auditfolio.specs.settings import WithGraph
from auditfolio.specs.spec import TABLES, TOO_FEW, WITH_OUTCOME, Analysis, Metric, Topic, Unit, Verdict

Kind = Literal["false_negative", "false_positive", "over_prediction", "under_prediction"]
CLASSIFICATION_KINDS: tuple[Kind, ...] = ("false_negative", "false_positive")
REGRESSION_KINDS: tuple[Kind, ...] = ("over_prediction", "under_prediction")


class ErrorQuestion(Section):
    """A causal question: does this treatment make the model err?"""

    kind: Kind
    """The error to explain. The last two kinds are for regression."""

    treatment: Text
    """The column that is the suspected cause. It must be a node of `graph`."""

    treated: Texts | None = None
    """The values that count as treated. For a column with two values, the default is the yes or the 1."""

    above: float | None = None
    """Rows count as treated if their value is above this number. It excludes `treated`."""

    per: float = Field(1, gt=0)
    """For a numeric treatment with neither `treated` nor `above`, the effect is given for this many units."""

    output: Text | None = None
    """For a multiclass task, the class whose errors are meant. By default, the question is asked of each
    class.
    """

    @model_validator(mode="after")
    def _check(self) -> Self:
        """Raise ValueError if both `treated` and `above` are given."""
        if self.treated and self.above is not None:
            raise ValueError("give either treated or above")
        return self


class Questions(WithGraph):
    """The settings of the analysis: a causal graph, and the questions to ask of it."""

    errors: list[ErrorQuestion] = []
    """Causal questions about the models' errors. They need a `graph`."""

    def named_columns(self) -> dict[str, str]:
        return super().named_columns() | {question.treatment: "errors" for question in self.errors}


class CausalQuestion(Detail):
    """The study's question, counted from 1. Its treatment is one of `treated`, `above` and `per`."""

    question: int
    kind: Kind
    treated: list[Cell] | None = None
    above: float | None = None
    per: float | None = None

    @property
    def effects(self) -> dict[str, tuple[Kind, bool]]:
        """The metrics that answer it, each with its kind of error and whether it is over all rows.

        Its own kind comes first, and then the opposite kind. Classification adds its own kind over all rows.
        The keys are "<kind>_effect" and "<kind>_effect_all_rows". The flag is True only for the latter, so it
        is always False for regression.
        """
        pair = REGRESSION_KINDS if self.kind in REGRESSION_KINDS else CLASSIFICATION_KINDS
        kinds = sorted(pair, key=lambda kind: kind != self.kind)
        effects = {f"{kind}_effect": (kind, False) for kind in kinds}
        # In regression any row can be over- or under-predicted, so those effects are over all rows already.
        if pair is REGRESSION_KINDS:
            return effects
        return effects | {f"{self.kind}_effect_all_rows": (self.kind, True)}


class Effect(CausalQuestion):
    """A question with how its causal effect was estimated."""

    # The adjustment set, if the effect was estimated from observed rows.
    adjusted: list[str]
    # The model rescored rows after an intervention, with these columns resampled.
    rescored: bool = False
    redrawn: list[str] = Field(default_factory=list)
    errors: int | None = None
    without_overlap: int = 0
    # Only scores were supplied, so the study's features stand in for the model's inputs.
    inputs_unknown: bool = False


NO_ESTIMATE = (
    Verdict("not_identified", "open", "no observed columns block the confounding", is_judgement=False),
    Verdict(
        "no_overlap", "open", "treated and untreated rows are too different to compare", is_judgement=False
    ),
    TOO_FEW,
)
VERDICTS = (
    Verdict("raises", "notice", "the interval is above zero"),
    Verdict("lowers", "notice", "the interval is below zero"),
    Verdict("inconclusive", "open", "the interval includes zero"),
    Verdict("no_effect", "notice", "the model was rescored, and no decision or prediction changed"),
    *NO_ESTIMATE,
)


def _effect(name: str, meaning: str, unit: Unit = Unit.SHARE_CHANGE) -> Metric[CausalQuestion]:
    """Declare the metric of a treatment's causal effect on one kind of error."""
    return Metric(name, unit, meaning, VERDICTS, Effect | CausalQuestion, keys=("question",))


HEADLINES = (
    _effect(
        "false_negative_effect",
        "the effect of `feature` on the false negative rate, with outcomes held fixed",
    ),
    _effect("false_positive_effect", "its effect on the false positive rate, with outcomes held fixed"),
    _effect("over_prediction_effect", "its effect on how far predictions are too high", Unit.OUTPUT_CHANGE),
    _effect("under_prediction_effect", "its effect on how far predictions are too low", Unit.OUTPUT_CHANGE),
)
OBSERVED = Metric[CausalQuestion](
    "observed_effect",
    Unit.ERROR_CHANGE,
    "a second estimate of a rescored effect, from comparing similar rows",
    NO_ESTIMATE,
    Effect | CausalQuestion,
    keys=("question",),
)
RESCORED = Metric[CausalQuestion](
    "rescored_effect",
    Unit.OUTPUT_CHANGE,
    "where `feature` may affect the target too, the effect if only the prediction moved",
    NO_ESTIMATE,
    Effect | CausalQuestion,
    keys=("question",),
)
NOT_RUN = Verdict("not_run", "open", "DoWhy is not installed", is_judgement=False)
REFUTER = Metric[CausalQuestion](
    "refuter",
    Unit.ERROR_CHANGE,
    "the estimate from similar rows under the refuter `at`: `random_common_cause`, `data_subset`, "
    "`placebo_treatment` or `unobserved_confounder`",
    (NOT_RUN,),
    detail=CausalQuestion,
    keys=("question",),
)

SPEC = Analysis(
    "errors",
    (
        *HEADLINES,
        _effect("false_negative_effect_all_rows", "its effect on false negatives, as a share of all rows"),
        _effect("false_positive_effect_all_rows", "its effect on false positives, as a share of all rows"),
        OBSERVED,
        RESCORED,
        Metric(
            "robustness_value",
            Unit.SHARE,
            "the strength of a hidden confounder that would erase the estimate from similar rows",
            detail=CausalQuestion,
            keys=("question",),
        ),
        REFUTER,
    ),
    Questions,
    order=150,
    is_slow=True,
    topic=Topic.ERRORS,
    has_check=True,
    needs=frozenset({"groups"}),
    tasks=WITH_OUTCOME,
    media=TABLES,
    libraries=("dowhy", "networkx"),
)
