"""Whether a feature causes false negatives or false positives."""

from typing import Literal, Self

from pydantic import Field, model_validator

from auditfolio.findings import Cell, Detail
from auditfolio.schema import Section, Text, Texts
from auditfolio.specs.settings import WithGraph
from auditfolio.specs.spec import TOO_FEW, Analysis, Metric, Topic, Unit, Verdict

Kind = Literal["false_negative", "false_positive"]


class ErrorQuestion(Section):
    kind: Kind
    treatment: Text
    treated: Texts | None = None
    above: float | None = None
    per: float = Field(1, gt=0)

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.treated and self.above is not None:
            raise ValueError("give either treated or above")
        return self


class Questions(WithGraph):
    errors: list[ErrorQuestion] = []

    def named_columns(self) -> dict[str, str]:
        return super().named_columns() | {question.treatment: "errors" for question in self.errors}


class Asked(Detail):
    """The study's question, counted from 1. Its treatment is one of `treated`, `above` and `per`."""

    question: int
    kind: Kind
    treated: list[Cell] | None = None
    above: float | None = None
    per: float | None = None

    @property
    def effects(self) -> dict[str, tuple[Kind, bool]]:
        """The metrics that answer it, each with its kind of error and whether it is over all rows."""
        other: Kind = "false_positive" if self.kind == "false_negative" else "false_negative"
        return {
            f"{self.kind}_effect": (self.kind, False),
            f"{other}_effect": (other, False),
            f"{self.kind}_effect_all_rows": (self.kind, True),
        }


class Effect(Asked):
    # The columns that were held fixed, where alike rows were compared.
    adjusted: list[str]
    # The model was asked about changed rows, with these columns redrawn.
    rescored: bool = False
    redrawn: list[str] = Field(default_factory=list)
    errors: int | None = None
    without_overlap: int = 0
    # Only scores were supplied, so the study's features stand in for the model's inputs.
    inputs_unknown: bool = False


NO_ESTIMATE = (
    Verdict("not_identified", "open", "no observed columns block the confounding", is_judgement=False),
    Verdict("no_overlap", "open", "treated and untreated rows are too unlike", is_judgement=False),
    TOO_FEW,
)
VERDICTS = (
    Verdict("raises", "notice", "the interval is above zero"),
    Verdict("lowers", "notice", "it is below zero"),
    Verdict("inconclusive", "open", "it holds zero"),
    Verdict("no_effect", "notice", "the model was rescored, and no decision changed"),
    *NO_ESTIMATE,
)


def _effect(name: str, meaning: str) -> Metric[Asked]:
    return Metric(name, Unit.SHARE_CHANGE, meaning, VERDICTS, Effect | Asked, keys=("question",))


HEADLINES = (
    _effect("false_negative_effect", "of `feature` on a false negative, among positive rows"),
    _effect("false_positive_effect", "on a false positive, among negative rows"),
)
OBSERVED = Metric[Asked](
    "observed_effect",
    Unit.SHARE_CHANGE,
    "beside a rescored effect, the estimate from comparing alike rows",
    NO_ESTIMATE,
    Effect | Asked,
    keys=("question",),
)
REFUTER = Metric[Asked](
    "refuter",
    Unit.SHARE_CHANGE,
    "the estimate from alike rows under the refuter `at`: `random_common_cause`, `data_subset`, "
    "`placebo_treatment` or `unobserved_confounder`",
    detail=Asked,
    keys=("question",),
)

SPEC = Analysis(
    "errors",
    (
        *HEADLINES,
        _effect("false_negative_effect_all_rows", "on a false negative, among all rows"),
        _effect("false_positive_effect_all_rows", "on a false positive, among all rows"),
        OBSERVED,
        Metric(
            "robustness_value",
            Unit.SHARE,
            "the strength of a hidden cause that would erase the estimate from alike rows",
            detail=Asked,
            keys=("question",),
        ),
        REFUTER,
    ),
    Questions,
    order=150,
    topic=Topic.ERRORS,
    has_check=True,
    needs=frozenset({"groups"}),
    libraries=("dowhy", "networkx"),
)
