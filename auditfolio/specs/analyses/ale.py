"""Accumulated local effects, and whether they run as the study expects."""

from typing import Literal

from pydantic import Field

from auditfolio.findings import Cell, Detail
from auditfolio.schema import Text
from auditfolio.specs.settings import WithEffort
from auditfolio.specs.spec import EVERY_TASK, TABLES, Analysis, Metric, Topic, Unit, Verdict


class Expectations(WithEffort):
    """The settings of accumulated local effects (ALE)."""

    expect: dict[Text, Literal["rises", "falls"]] = {}
    """The direction in which numeric features should move the prediction, as in `{debt: rises, income:
    falls}`. The analysis `ale` tests this monotonicity.
    """

    def needed_features(self) -> dict[str, str]:
        return dict.fromkeys(self.expect, "expect")


class Stretch(Detail):
    """The range of a feature over which its curve most contradicts the expected direction."""

    expected: Literal["rises", "falls"]
    start: Cell = Field(alias="from")
    to: Cell
    # The change over the whole curve.
    overall: float


DIFFERS = Verdict("differs", "notice", "ALE and partial dependence disagree")
EXPECTATION = Metric[Stretch](
    "expectation",
    Unit.OUTPUT_CHANGE,
    "the change over the range that most contradicts `expect`",
    (
        Verdict("contradicted", "problem", "part of the curve clearly runs the other way"),
        Verdict("inconclusive", "open", "the curve neither clearly follows nor contradicts the trend"),
        Verdict("consistent", "pass", "the curve runs as expected"),
    ),
    Stretch,
)

SPEC = Analysis(
    "ale",
    (
        Metric("effect", Unit.OUTPUT_CHANGE, "the accumulated local effect `at` a value"),
        Metric("importance", Unit.OUTPUT_CHANGE, "its mean size"),
        Metric(
            "dependence_gap",
            Unit.OUTPUT_CHANGE,
            "ALE minus partial dependence",
            (DIFFERS,),
            witnesses=("importance",),
        ),
        EXPECTATION,
    ),
    Expectations,
    tasks=EVERY_TASK,
    # With several classes, `expect` is about the positive ones.
    outputs=("each", "positive"),
    order=50,
    topic=Topic.GLOBAL,
    media=TABLES,
    has_check=True,
)
