"""Each refused person's cheapest plan, in words."""

from dataclasses import replace
from typing import Any

import numpy as np

from auditfolio.experiments.analyses.recourse import PERSON_BUDGET
from auditfolio.experiments.analyses.recourse.planner import Planner
from auditfolio.experiments.context import Case, Context

COLUMNS = ["plan", "plan_cost", "plan_status"]
NOT_SOUGHT: list[object] = ["", "", "not sought"]
# The significant digits to try. A 32-bit number is true to 6, and fewer would make it another plan.
DIGITS = range(6, 13)
# Large sums of money keep their cents.
MIN_DECIMALS = 2


class Plans:
    def __init__(self, context: Context[Any]) -> None:
        self.context, self.planner = context, Planner(context)
        # Tells whether it is the test of plausibility that leaves someone with no plan.
        self.lenient = None
        if any(self.planner.peers):
            settings = context.settings.model_copy(update={"plausible_plans": False})
            self.lenient = Planner(replace(context, settings=settings))

    def cells(self, x: np.ndarray, others: dict[str, np.ndarray]) -> list[list[object]]:
        """For each row, its cells under COLUMNS."""
        cases = [Case("", row, {name: each[at] for name, each in others.items()}) for at, row in enumerate(x)]
        outcomes = self.planner.plans(cases, 1, PERSON_BUDGET)
        cells: list[list[object]] = [["", "", "none found"] for _ in cases]
        barred = [at for at, (plans, proven) in enumerate(outcomes) if proven and not plans]
        for at, status in zip(barred, self._why_none([cases[at] for at in barred]), strict=True):
            cells[at] = ["", "", status]
        won = [at for at, (plans, _) in enumerate(outcomes) if plans]
        changed = np.reshape([outcomes[at][0][0][0] for at in won], (len(won), x.shape[1]))
        for at, row in zip(won, self._shortened(x[won], changed), strict=True):
            ((_, cost),), proven = outcomes[at]
            steps = (
                f"{name} to {self.context.dataset.features[place].cell(row[place])}"
                for name, place in self.planner.changed(cases[at], row).items()
            )
            cells[at] = ["; ".join(steps), float(cost), "cheapest" if proven else "cheapest found"]
        return cells

    def _why_none(self, cases: list[Case]) -> list[str]:
        """For people who are proven to have no plan."""
        outcomes = self.lenient.plans(cases, 1, PERSON_BUDGET) if self.lenient else [([], True)] * len(cases)
        return [
            "none within the limits" if proven and not plans else "none plausible"
            for plans, proven in outcomes
        ]

    def _shortened(self, x: np.ndarray, changed: np.ndarray) -> np.ndarray:
        """The plans, with their new numbers in the fewest DIGITS that the model still accepts."""
        is_number = [column.kind == "number" for column in self.context.dataset.features]
        shortest, unsettled = changed.copy(), (changed != x) & (np.nan_to_num(changed) != 0) & is_number
        for digits in DIGITS:
            rounded = shortest.copy()
            rounded[unsettled] = [
                round(value, max(MIN_DECIMALS, digits - 1 - int(np.floor(np.log10(abs(value))))))
                for value in changed[unsettled].tolist()
            ]
            if not len(rows := np.flatnonzero((unsettled & (rounded != changed)).any(1))):
                break
            rows = rows[self.context.accepts(rounded[rows])]
            shortest[rows], unsettled[rows] = rounded[rows], False
        return shortest
