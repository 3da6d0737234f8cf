"""Each refused person's cheapest plan, in words."""

import numpy as np

from auditfolio.experiments.analyses.recourse import PERSON_BUDGET
from auditfolio.experiments.analyses.recourse.planner import Planner
from auditfolio.experiments.context import Case

COLUMNS = ["plan", "plan_cost", "plan_status"]
NOT_SOUGHT: list[object] = ["", "", "not sought"]


def plan_cells(planner: Planner, x: np.ndarray, others: dict[str, np.ndarray]) -> list[list[object]]:
    """For each row, its cells under COLUMNS."""
    cases = [Case("", row, {name: values[at] for name, values in others.items()}) for at, row in enumerate(x)]
    features, cells = planner.context.dataset.features, list[list[object]]()
    for case, (plans, proven) in zip(cases, planner.plans(cases, 1, PERSON_BUDGET), strict=True):
        if not plans:
            cells.append(["", "", "none exists" if proven else "none found"])
            continue
        changed, cost = plans[0]
        steps = (
            f"{name} to {features[at].cell(changed[at])}"
            for name, at in planner.changed(case, changed).items()
        )
        cells.append(["; ".join(steps), float(cost), "cheapest" if proven else "cheapest found"])
    return cells
