"""How much work the maps get, and for which held-out rows."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from auditfolio.experiments.context import Context
from auditfolio.experiments.privacy.pictures import Sitters, sitters
from auditfolio.specs.analyses.saliency import SaliencySettings
from auditfolio.specs.settings import Effort

# A model whose layers cannot be seen is taken to cost what a ResNet-50 does.
FLOPS_A_PIXEL = 160_000
# However small the model, each pixel must be copied, filled and kept.
LEAST_FLOPS_A_PIXEL = 10_000
MOST_DECISIONS = 6


@dataclass(frozen=True)
class Plan:
    # Shapley values: regions along a side, and orders of them, each of which is also taken backwards.
    side: int
    orders: int
    # Of integrated gradients.
    steps: int
    # Images in each test.
    deleted: int
    randomised: int
    # The most averaged rows of pictures.
    averages: int


# By the most floating-point operations that one image costs.
PLANS = {
    5e7: Plan(side=6, orders=3, steps=32, deleted=200, randomised=60, averages=8),
    2e8: Plan(side=5, orders=2, steps=24, deleted=120, randomised=40, averages=8),
    2e9: Plan(side=4, orders=1, steps=16, deleted=80, randomised=30, averages=6),
    1.2e10: Plan(side=3, orders=1, steps=8, deleted=40, randomised=20, averages=4),
    np.inf: Plan(side=3, orders=1, steps=6, deleted=30, randomised=10, averages=2),
}


def plan_for(flops: float, pixels: int, effort: Effort) -> Plan:
    """`flops` is 0 where it is not known."""
    flops = max(flops or FLOPS_A_PIXEL * pixels, LEAST_FLOPS_A_PIXEL * pixels)
    plan, usual = next(plan for most, plan in PLANS.items() if flops <= most), Effort()
    rows, repeats = effort.rows / usual.rows, max(1, effort.repeats / usual.repeats)
    return replace(
        plan,
        orders=round(plan.orders * repeats),
        steps=round(plan.steps * repeats),
        deleted=max(30, round(plan.deleted * rows)),
        randomised=max(10, round(plan.randomised * rows)),
    )


@dataclass(frozen=True)
class Sitting:
    """A kind of case. `about` has its decision and any outcome, and `sitters` is None if they are too few."""

    about: dict[str, Any]
    sitters: Sitters | None


def sittings(context: Context[SaliencySettings], order: np.ndarray, plan: Plan) -> list[Sitting]:
    """By decision and outcome; or by decision alone, where that costs less or shows more decisions.

    `order` is a shuffle of the held-out rows. No row is in two sittings.
    """
    dataset, model, publishes = context.dataset, context.model, context.settings.publish.rows
    test, decisions = dataset.test, model.decisions

    def named(value: Any) -> Any:
        return dataset.outcome.cell(value) if dataset.task == "multiclass" else bool(value)

    def sitting(members: np.ndarray, with_outcome: bool) -> Sitting:
        rows = order[members[order]]
        outcome = named(test.y[rows[0]]) if with_outcome and test.labelled[rows[0]] else None
        return Sitting(
            {"decision": named(decisions[rows[0]]), "outcome": outcome}, sitters(test, rows, publishes)
        )

    def shown(found: list[Sitting]) -> list[Any]:
        return [item.about["decision"] for item in found if item.sitters]

    kinds = context.task.kinds_of_case(test, model.scores, decisions)
    by_kind = [sitting(kind.rows, True) for kind in kinds if kind.rows.any()]
    values, counts = np.unique(decisions, return_counts=True)
    commonest = values[np.argsort(-counts, kind="stable")][: min(MOST_DECISIONS, plan.averages)]
    by_decision = [sitting(decisions == value, False) for value in commonest]
    is_costly = not publishes and len(shown(by_kind)) > plan.averages
    return by_decision if is_costly or len(set(shown(by_kind))) < len(shown(by_decision)) else by_kind
