"""Algorithmic recourse: the cheapest changes that win the favourable decision."""

import math
import re
from typing import Literal, Self

from pydantic import Field, field_validator, model_validator

from auditfolio.findings import Detail
from auditfolio.schema import Section, Text, Texts
from auditfolio.specs.settings import WithEffort, WithGraph
from auditfolio.specs.spec import EVERY_TASK, TABLES, TOO_FEW, Analysis, Metric, Topic, Unit, Verdict


class Action(Section):
    """How a person may change one feature, and at what cost."""

    direction: Literal["up", "down", "any"] = "any"
    """The direction in which the feature may change. For `up` or `down`, a categorical column needs an
    `order`.
    """

    step: float | None = Field(None, gt=0)
    """The size of one step of a numeric feature. The default is a round number between 1/50 and 1/20 of its
    range.
    """

    to: Texts | None = None
    """The values that may be reached. The default is any common category, or any step."""

    only_from: Texts | None = None
    """The categories from which the change is possible. By default, it is possible from all."""

    at_most: float | str | None = None
    """The largest change: a number in the column's units, a number of levels, or a share of the person's
    value such as `30%`.
    """

    moves: Texts = []
    """Numeric features that scale in proportion to this one, at no cost. No other action may change them."""

    cost: float = Field(1, gt=0)
    """The cost of one step, or of one change of category."""

    def reach(self, value: float) -> float:
        """Return the largest allowed change from this value, which is infinite without `at_most`.

        A percentage is taken of the absolute value, so it allows no change from 0.
        """
        if isinstance(self.at_most, str):
            return abs(value) * float(self.at_most.removesuffix("%")) / 100
        return self.at_most or math.inf

    @field_validator("at_most", mode="before")
    @classmethod
    def _check_at_most(cls, given: object) -> float | str | None:
        """Parse a positive number, or a percentage such as "30%", which stays a string.

        None passes through. Raises ValueError for anything else, including zero and infinity.
        """
        if given is None:
            return None
        match = re.fullmatch(r"(\d*\.?\d+(?:e[-+]?\d+)?) ?(%?)", str(given))
        if not match or not 0 < float(match[1]) < math.inf:
            raise ValueError("give a number above 0, or a share such as 30%")
        return f"{match[1]}%" if match[2] else float(match[1])


class Actions(WithGraph, WithEffort):
    """The settings of recourse: the allowed action for each feature, and the limits on plans."""

    actions: dict[Text, Action] = {}
    """The features that a person can change, each with its limits. The analysis `recourse` combines such
    changes into plans (counterfactuals) that reverse a refusal.
    """

    max_cost: float | None = Field(None, gt=0)
    """The highest total cost of a plan. By default there is no limit."""

    plausible_plans: bool = True
    """Whether a plan must end where real rows lie."""

    plan_means: Text | None = None
    """A few sentences for the recourse page that say what a plan means, for a domain in which nobody is
    refused.
    """

    min_sufficiency: float = Field(0, ge=0, le=1)
    """The lowest acceptable probability that a plan still works once other features respond to it. It needs a
    `graph`.
    """

    def needed_features(self) -> dict[str, str]:
        return dict.fromkeys(self._changeable(), "actions")

    def _changeable(self) -> list[str]:
        """Return each action's column and those that it moves, with any repeats."""
        return [column for name, action in self.actions.items() for column in (name, *action.moves)]

    @model_validator(mode="after")
    def _check(self) -> Self:
        """Raise ValueError if `min_sufficiency` has no graph, or a column is changed more than once."""
        if self.min_sufficiency and not self.graph:
            raise ValueError("min_sufficiency needs a graph")
        columns = self._changeable()
        for name in columns:
            if columns.count(name) > 1:
                raise ValueError(
                    f"actions: {name!r} is changed twice. Keep it as one action, or under one moves"
                )
        return self


class Plan(Detail):
    """One recourse plan for a row."""

    rank: int
    proven_cheapest: bool
    # The model's output without and with the changes.
    before: float
    after: float


class SimulatedPlan(Plan):
    """A plan with bounds, and their confidence limits, on the probability that it works under the graph."""

    sufficiency: float
    sufficiency_upper: float
    sufficiency_low: float
    sufficiency_high: float


class NoPlan(Detail):
    """The detail of a row for which no plan was found."""

    # Every combination was tried.
    proven: bool


class Searched(Detail):
    """The detail of a summary over the refused rows."""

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
        Verdict("none", "open", "no plan was found"),
        Verdict("not_needed", "open", "the decision is favourable already", is_judgement=False),
    ),
    NoPlan | Detail,
    witnesses=("plan",),
)
COVERAGE = Metric[Searched](
    "coverage",
    Unit.SHARE,
    "the share of unfavourable decisions that have a plan, overall or in a `group`",
    (TOO_FEW,),
    Searched | Detail,
)

SPEC = Analysis(
    "recourse",
    (
        PLAN,
        NO_PLAN,
        COVERAGE,
        Metric("median_cost", Unit.NUMBER, "the median cost of their cheapest plans", detail=Searched),
    ),
    Actions,
    order=170,
    is_slow=True,
    topic=Topic.COUNTERFACTUALS,
    media=TABLES,
    has_check=True,
    needs=frozenset({"cases", "groups"}),
    tasks=EVERY_TASK,
    outputs=("positive",),
    libraries=("networkx",),
)
