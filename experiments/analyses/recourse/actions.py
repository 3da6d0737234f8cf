"""The values that a study's actions let one person move to, and what each costs."""

import math
from dataclasses import dataclass

import numpy as np

from auditfolio.errors import UserError
from auditfolio.experiments.data.column import Column
from auditfolio.experiments.data.dataset import Dataset
from auditfolio.experiments.data.points import round_step
from auditfolio.privacy_limits import MIN_PEOPLE
from auditfolio.specs.analyses.recourse import Action

MAX_STEPS = 10_000


@dataclass(frozen=True)
class Lever:
    """A checked action. `targets` are the levels that a category may take."""

    index: int
    column: Column
    action: Action
    step: float
    targets: tuple[int, ...]

    def options(self, value: float) -> tuple[np.ndarray, np.ndarray]:
        """Values and costs, cheapest first; the first is to change nothing."""
        values, steps = self._levels(value) if self.column.is_category else self._amounts(value)
        order = np.argsort(steps, kind="stable")
        return np.append(value, values[order]), np.append(0, steps[order] * self.action.cost)

    def _allowed(self, moves: np.ndarray) -> np.ndarray:
        return {"up": moves > 0, "down": moves < 0, "any": moves != 0}[self.action.direction]

    def _levels(self, value: float) -> tuple[np.ndarray, np.ndarray]:
        targets = np.array(self.targets, float)
        targets = targets[self._allowed(targets - value)]
        return targets, np.ones(len(targets)) if self.action.direction == "any" else np.abs(targets - value)

    def _amounts(self, value: float) -> tuple[np.ndarray, np.ndarray]:
        low, high = self.column.low, self.column.high
        if np.isnan([value, low]).any():
            return np.array([]), np.array([])
        if self.action.to:
            values = np.array([float(target) for target in self.action.to])
            values = values[self._allowed(values - value) & (values >= low) & (values <= high)]
            return values, np.ones(len(values))
        first, last = (
            math.ceil((low - value) / self.step - 1e-9),
            math.floor((high - value) / self.step + 1e-9),
        )
        moves = np.arange(first, last + 1)
        moves = moves[self._allowed(moves)]
        # The model is asked about the very number that the page will show.
        places = max(0, 11 - math.floor(math.log10(max(abs(low), abs(high), self.step))))
        return np.round(value + moves * self.step, places), np.abs(moves)


def levers(dataset: Dataset, actions: dict[str, Action], ordered: set[str] | None = None) -> list[Lever]:
    """Refuses an action that makes no sense. `ordered` names the categories that have an order."""
    found = []
    for name, action in actions.items():
        if name not in dataset.feature_names:
            raise UserError(
                f"actions: {name!r} is not a feature, so changing it changes no decision. Remove it."
            )
        column = dataset.column(name)
        if column.is_category:
            if action.step or (action.direction != "any" and ordered is not None and name not in ordered):
                raise UserError(
                    f"actions: {name!r} is a category. List the values that it may take under to, or give "
                    "its order under columns and a direction here."
                )
            step, targets = 1.0, _targets(column, action)
        else:
            step, targets = _step(column, action), ()
        found.append(Lever(dataset.feature_names.index(name), column, action, step, targets))
    return found


def _targets(column: Column, action: Action) -> tuple[int, ...]:
    if not action.to:
        return tuple(sorted(column.common))
    targets = tuple(dict.fromkeys(column.code(level, f"actions.{column.name}.to") for level in action.to))
    for code in set(targets) - set(column.common):
        raise UserError(
            f"actions.{column.name}.to: fewer than {MIN_PEOPLE} people have {column.levels[code]!r}, "
            "too few to learn from or to name. Remove it."
        )
    return targets


def _step(column: Column, action: Action) -> float:
    span = 0 if math.isnan(column.low) else column.high - column.low
    step = action.step or round_step(span, column.whole)
    try:
        amounts = [step, *(float(target) for target in action.to or [])]
    except ValueError:
        raise UserError(f"actions.{column.name}.to: the column holds numbers, so list numbers.") from None
    if column.whole and not all(float(amount).is_integer() for amount in amounts):
        raise UserError(
            f"actions.{column.name}: the column holds whole numbers, so its step must be whole too."
        )
    if span / step > MAX_STEPS:
        raise UserError(
            f"actions.{column.name}: its range is over {MAX_STEPS:,} steps. Choose a larger step."
        )
    return step
