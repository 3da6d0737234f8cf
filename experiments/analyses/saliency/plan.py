"""Choose the computational budget of the saliency maps, and the held-out rows that are pictured."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from auditfolio.experiments.context import Context
from auditfolio.experiments.privacy.pictures import CompositeRows, rows_for_picture
from auditfolio.findings import Cell
from auditfolio.specs.analyses.saliency import SaliencySettings
from auditfolio.specs.plots.saliency import Budget
from auditfolio.specs.settings import Effort

# A model whose layers cannot be seen is taken to cost what a ResNet-50 does.
DEFAULT_FLOPS_PER_PIXEL = 160_000
# However small the model, each pixel must be copied, filled and kept.
MIN_FLOPS_PER_PIXEL = 10_000
MAX_DECISIONS = 6


@dataclass(frozen=True)
class Plan:
    """The sample sizes and resolutions that a model's cost allows."""

    # Shapley values: regions along a side, and orders of them, each of which is also taken backwards.
    side: int
    orders: int
    # Steps of integrated gradients.
    steps: int
    # Images in each test.
    deleted: int
    randomised: int
    # The most averaged rows of pictures.
    averages: int

    def stored(self) -> Budget:
        return Budget(
            side=self.side,
            orders=self.orders,
            steps=self.steps,
            deleted=self.deleted,
            randomised=self.randomised,
            averages=self.averages,
        )


# By the most floating-point operations that one image costs.
PLANS = {
    5e7: Plan(side=6, orders=3, steps=32, deleted=200, randomised=60, averages=8),
    2e8: Plan(side=5, orders=2, steps=24, deleted=120, randomised=40, averages=8),
    2e9: Plan(side=4, orders=1, steps=16, deleted=80, randomised=30, averages=6),
    1.2e10: Plan(side=3, orders=1, steps=8, deleted=40, randomised=20, averages=4),
    np.inf: Plan(side=3, orders=1, steps=6, deleted=30, randomised=10, averages=2),
}


def plan_for(flops: float, pixels: int, effort: Effort) -> Plan:
    """Return the plan for a model that costs `flops` per image (0 if unknown), scaled by `effort`.

    An unknown cost is taken to be a ResNet-50's on `pixels` pixels, and no cost counts as less than
    MIN_FLOPS_PER_PIXEL. `effort.rows` scales the images tested, down to 30 for deletion and 10 for
    randomisation. `effort.repeats` can raise the permutations and steps, but not lower them.
    """
    flops = max(flops or DEFAULT_FLOPS_PER_PIXEL * pixels, MIN_FLOPS_PER_PIXEL * pixels)
    plan = next(plan for max_flops, plan in PLANS.items() if flops <= max_flops)
    default = Effort()
    row_factor = effort.rows / default.rows
    repeat_factor = max(1, effort.repeats / default.repeats)
    return replace(
        plan,
        orders=round(plan.orders * repeat_factor),
        steps=round(plan.steps * repeat_factor),
        deleted=max(30, round(plan.deleted * row_factor)),
        randomised=max(10, round(plan.randomised * row_factor)),
    )


@dataclass(frozen=True)
class CaseGroup:
    """Rows that are pictured together. `decision` and `outcome` are as in `PicturedCase`."""

    decision: Cell | bool
    outcome: Cell | bool | None
    # The rows behind the picture, or None if they are too few.
    composite: CompositeRows | None


def case_groups(context: Context[SaliencySettings], order: np.ndarray, plan: Plan) -> list[CaseGroup]:
    """Return disjoint groups of held-out rows to picture. `order` is a shuffle of those rows.

    They are grouped by decision and outcome. They are grouped by decision alone, for the commonest few, if
    that shows more decisions, or if there would be more averaged pictures than the plan allows. Such groups
    have no `outcome`. A group with too few people is returned with no `composite`. That allowance does not
    limit the groups by outcome if the study publishes rows.
    """
    dataset = context.dataset
    model = context.model
    publishes = context.settings.publish.rows
    test = dataset.test
    decisions = model.decisions

    def named(value: Any) -> Cell | bool:
        return dataset.outcome.cell(value) if dataset.is_multiclass else bool(value)

    def group_of(members: np.ndarray, with_outcome: bool) -> CaseGroup:
        rows = order[members[order]]
        outcome = named(test.y[rows[0]]) if with_outcome and test.labelled[rows[0]] else None
        return CaseGroup(named(decisions[rows[0]]), outcome, rows_for_picture(test, rows, publishes))

    def shown_decisions(groups: list[CaseGroup]) -> list[Cell | bool]:
        return [item.decision for item in groups if item.composite]

    kinds = context.task.kinds_of_case(test, model.scores, decisions)
    by_kind = [group_of(kind.rows, True) for kind in kinds if kind.rows.any()]
    values, counts = np.unique(decisions, return_counts=True)
    commonest = values[np.argsort(-counts, kind="stable")][: min(MAX_DECISIONS, plan.averages)]
    by_decision = [group_of(decisions == value, False) for value in commonest]
    is_costly = not publishes and len(shown_decisions(by_kind)) > plan.averages
    shows_fewer = len(set(shown_decisions(by_kind))) < len(shown_decisions(by_decision))
    return by_decision if is_costly or shows_fewer else by_kind
