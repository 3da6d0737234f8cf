"""The cheapest changes that win the favourable decision."""

from typing import Literal, Self

from pydantic import Field, model_validator

from auditfolio.findings import Detail
from auditfolio.schema import Section, Text, Texts
from auditfolio.specs.settings import WithEffort, WithGraph
from auditfolio.specs.spec import TOO_FEW, Analysis, Metric, Unit, Verdict


class Action(Section):
    direction: Literal["up", "down", "any"] = "any"
    step: float | None = Field(None, gt=0)
    to: Texts | None = None
    cost: float = Field(1, gt=0)


class Actions(WithGraph, WithEffort):
    actions: dict[Text, Action] = {}
    min_sufficiency: float = Field(0, ge=0, le=1)

    def needed_features(self) -> dict[str, str]:
        return dict.fromkeys(self.actions, "actions")

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.min_sufficiency and not self.graph:
            raise ValueError("min_sufficiency needs a graph")
        return self


class Plan(Detail):
    rank: int
    proven_cheapest: bool
    # The model's output without and with the changes.
    before: float
    after: float


class SimulatedPlan(Plan):
    """With bounds, and their limits, on the chance that it works once other features respond."""

    sufficiency: float
    sufficiency_upper: float
    sufficiency_low: float
    sufficiency_high: float


class NoPlan(Detail):
    # Every combination was tried.
    proven: bool


class Searched(Detail):
    exhaustive: bool
    refused: int | None = None


PLAN = Metric[Plan](
    "plan", Unit.NUMBER, "for a `row`: the cost of the `changes`", detail=SimulatedPlan | Plan, keys=("rank",)
)
NO_PLAN = Metric[NoPlan | Detail](
    "no_plan",
    Unit.NUMBER,
    "for a `row` that has no plan",
    (
        Verdict("none", "open", "none was found"),
        Verdict("not_needed", "open", "the decision is favourable already", is_judgement=False),
    ),
    NoPlan | Detail,
    witnesses=("plan",),
)
COVERAGE = Metric[Searched](
    "coverage",
    Unit.SHARE,
    "the refused who have a plan, overall or in a `group`",
    (TOO_FEW,),
    Searched | Detail,
)

SPEC = Analysis(
    "recourse",
    (PLAN, NO_PLAN, COVERAGE, Metric("median_cost", Unit.NUMBER, "of their cheapest plans", detail=Searched)),
    Actions,
    order=170,
    has_check=True,
    needs=frozenset({"cases", "groups"}),
    libraries=("networkx",),
)
