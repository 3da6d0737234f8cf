"""Binary conditions on one feature, whose wording may be published."""

from dataclasses import dataclass

import numpy as np

from auditfolio.experiments.data.bins import Bins
from auditfolio.experiments.data.column import Column
from auditfolio.findings import MISSING
from auditfolio.pickling import restore_fields
from auditfolio.specs.details import Condition as Stated
from auditfolio.specs.details import State

MAX_LEVELS = 15


@dataclass(frozen=True)
class Condition:
    """A test of the feature at `index`: above, up_to, is or missing. A missing value meets only the last."""

    index: int
    column: Column
    test: str
    value: float = 0.0

    def holds(self, x: np.ndarray) -> np.ndarray:
        """Return a mask of the rows of `x`, of shape (rows, features), that meet the condition.

        A missing value meets only the test `missing`.
        """
        values = x[:, self.index]
        if self.test == "missing":
            return np.isnan(values)
        return {"above": np.greater, "up_to": np.less_equal, "is": np.equal}[self.test](values, self.value)

    def describe(self) -> Stated:
        """Return the condition in the form that artifacts store."""
        state = {"is": MISSING} if self.test == "missing" else {self.test: self.column.cell(self.value)}
        return Stated(feature=self.column.name, state=State.model_validate(state))

    def __str__(self) -> str:
        """Return the condition as text: "age > 30", "age <= 30", "sex = female" or "age is missing"."""
        if self.test == "missing":
            return f"{self.column.name} is missing"
        symbol = {"above": ">", "up_to": "<=", "is": "="}[self.test]
        return f"{self.column.name} {symbol} {self.column.cell(self.value)}"


def conditions(features: tuple[Column, ...], x: np.ndarray, cuts: int) -> list[Condition]:
    """Return each feature's candidate conditions, in the order of the features.

    A category gets a test for each of up to MAX_LEVELS common levels. A number or date gets both `above` and
    `up_to` at each edge of `cuts` quantile bins. A feature with missing values also gets a test for those.
    """
    found = []
    for index, column in enumerate(features):
        if column.is_category:
            found += [Condition(index, column, "is", code) for code in column.common[:MAX_LEVELS]]
        else:
            edges = Bins.of(column, x[:, index], cuts).edges
            found += [Condition(index, column, test, edge) for edge in edges for test in ("above", "up_to")]
        if column.has_missing:
            found.append(Condition(index, column, "missing"))
    return found


@dataclass(frozen=True)
class ConditionEncoder:
    """Encodes (rows, features) as (rows, conditions) of 0 and 1; as one column of 0 if there are none."""

    conditions: tuple[Condition, ...]

    __setstate__ = restore_fields

    def __call__(self, x: np.ndarray) -> np.ndarray:
        """Return a float32 matrix (rows, conditions) with 1 where a condition holds, and 0 elsewhere.

        With no conditions, it has one column of zeros.
        """
        answers = np.zeros((max(1, len(self.conditions)), len(x)), np.float32)
        for index, condition in enumerate(self.conditions):
            answers[index] = condition.holds(x)
        return answers.T


def pair_sums(
    answers: np.ndarray, values: np.ndarray, firsts: np.ndarray | slice = slice(None)
) -> np.ndarray:
    """Return the sum of `values` over the rows that meet both conditions of each pair.

    `answers` has shape (rows, conditions), and the result (len(firsts), conditions). A condition paired with
    itself gives its own sum.
    """
    return (answers[:, firsts].T * values.astype(np.float32) @ answers).astype(float)
