"""Describe each refused person's cheapest recourse plan in words."""

from dataclasses import replace
from typing import Any

import numpy as np

from auditfolio.experiments.analyses.recourse import PERSON_BUDGET
from auditfolio.experiments.analyses.recourse.planner import Planner
from auditfolio.experiments.context import Case, Context

# The significant digits to try. A 32-bit number is true to 6, and fewer would make it another plan.
DIGITS = range(6, 13)
# Large sums of money keep their cents.
MIN_DECIMALS = 2


class Plans:
    """Finds recourse plans, and formats them as the COLUMNS of the table of reasons."""

    COLUMNS = ("plan", "plan_cost", "plan_status")
    NOT_SOUGHT = ("", "", "not sought")

    def __init__(self, context: Context[Any], labels: dict[str, str]) -> None:
        """Prepare the planner and, if plausibility is tested, a `lenient` one without that test.

        A plan calls a column by its entry in `labels`, or else by its name.
        """
        self.context = context
        self.labels = labels
        self.planner = Planner(context)
        # Tells whether it is the test of plausibility that leaves someone with no plan.
        self.lenient = None
        if any(self.planner.peers):
            settings = context.settings.model_copy(update={"plausible_plans": False})
            self.lenient = Planner(replace(context, settings=settings))

    def cells(self, x: np.ndarray, others: dict[str, np.ndarray]) -> list[list[object]]:
        """Return each row's plan, cost and status.

        The status is "cheapest" if that is proven, and else "cheapest found". With no plan, the first two are
        "", and the status is "none found" or, if none can exist, comes from `_why_none`. `x` has shape (rows,
        features), and `others` holds any other columns that the search reads. A plan is text of the form
        "COLUMN to VALUE; COLUMN to VALUE", with numbers rounded by `_shortened`. Its cost is that before
        rounding.
        """
        cases = [
            Case("", row, {name: values[index] for name, values in others.items()})
            for index, row in enumerate(x)
        ]
        outcomes = self.planner.plans(cases, 1, PERSON_BUDGET)
        cells: list[list[object]] = [["", "", "none found"] for _ in cases]
        infeasible = [index for index, (plans, proven) in enumerate(outcomes) if proven and not plans]
        for index, status in zip(
            infeasible, self._why_none([cases[index] for index in infeasible]), strict=True
        ):
            cells[index] = ["", "", status]
        features = self.context.dataset.features
        solved = [index for index, (plans, _) in enumerate(outcomes) if plans]
        changed = np.reshape([outcomes[index][0][0][0] for index in solved], (len(solved), x.shape[1]))
        for index, row in zip(solved, self._shortened(x[solved], changed), strict=True):
            ((_, cost),), proven = outcomes[index]
            steps = (
                f"{self.labels.get(name, name)} to {features[feature].cell(row[feature])}"
                for name, feature in self.planner.changed(cases[index], row).items()
            )
            cells[index] = ["; ".join(steps), float(cost), "cheapest" if proven else "cheapest found"]
        return cells

    def _why_none(self, cases: list[Case]) -> list[str]:
        """Return the status of each case that provably has no plan.

        It is "none within the limits" if that is proven even without the test of plausibility, and else "none
        plausible".
        """
        outcomes = self.lenient.plans(cases, 1, PERSON_BUDGET) if self.lenient else [([], True)] * len(cases)
        return [
            "none within the limits" if proven and not plans else "none plausible"
            for plans, proven in outcomes
        ]

    def _shortened(self, x: np.ndarray, changed: np.ndarray) -> np.ndarray:
        """Return `changed`, with its new numbers rounded to the fewest DIGITS that the model still accepts.

        At least MIN_DECIMALS are kept, and a row stays as it is if no rounding is accepted. `x` holds the
        original rows. Both have shape (rows, features).
        """
        is_number = [column.kind == "number" for column in self.context.dataset.features]
        shortest = changed.copy()
        unsettled = (changed != x) & (np.nan_to_num(changed) != 0) & is_number
        for digits in DIGITS:
            rounded = shortest.copy()
            rounded[unsettled] = [
                round(value, max(MIN_DECIMALS, digits - 1 - int(np.floor(np.log10(abs(value))))))
                for value in changed[unsettled].tolist()
            ]
            if not len(rows := np.flatnonzero((unsettled & (rounded != changed)).any(1))):
                break
            rows = rows[self.context.accepts(rounded[rows])]
            shortest[rows] = rounded[rows]
            unsettled[rows] = False
        return shortest
