"""The values that a study's actions let one person move to, and what each costs."""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from auditfolio.errors import UserError
from auditfolio.experiments.data.column import Column
from auditfolio.experiments.data.dataset import Dataset
from auditfolio.experiments.data.points import round_step
from auditfolio.privacy_limits import MIN_PEOPLE
from auditfolio.specs.analyses.recourse import Action

MAX_STEPS = 10_000


@dataclass(frozen=True, eq=False)
class Lever:
    """A checked action. A category may go from its `sources` (any, if none) to its `targets`."""

    index: int
    column: Column
    action: Action
    step: float
    targets: tuple[int, ...]
    sources: tuple[int, ...]
    # The columns that scale with it, by their places.
    moved: dict[int, Column]

    @property
    def places(self) -> list[int]:
        return [self.index, *self.moved]

    def rows(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each row under each of its `options`, their costs, and the place in `x` that each came from.
        Moved columns too stay in their range."""
        values, costs = zip(*(_options(self, now) for now in x[:, self.index].tolist()), strict=True)
        person = np.repeat(np.arange(len(x)), [len(own) for own in values])
        rows, kept = x[person], np.ones(len(person), bool)
        changes = np.diff(person, prepend=-1) == 0
        now, rows[:, self.index] = rows[changes, self.index], np.concatenate(values)
        for place, column in self.moved.items():
            # Nothing scales from zero, or through it.
            ratios, before = rows[changes, self.index] / np.where(now == 0, np.nan, now), rows[changes, place]
            rows[changes, place] = scaled = np.round(before * ratios, column.decimals)
            inside = (scaled >= column.low) & (scaled <= column.high)
            kept[changes] &= (ratios >= 0) & (inside | np.isnan(before))
        return rows[kept], np.concatenate(costs)[kept], person[kept]

    def options(self, value: float) -> tuple[np.ndarray, np.ndarray]:
        """Values and costs, cheapest first; the first is to change nothing."""
        values, steps = self._levels(value) if self.column.is_category else self._amounts(value)
        order = np.argsort(steps, kind="stable")
        return np.append(value, values[order]), np.append(0, steps[order] * self.action.cost)

    def _allowed(self, moves: np.ndarray, value: float) -> np.ndarray:
        heading = {"up": moves > 0, "down": moves < 0, "any": moves != 0}[self.action.direction]
        return heading & ~(np.abs(moves) > self.action.reach(value) * (1 + 1e-9))

    def _levels(self, value: float) -> tuple[np.ndarray, np.ndarray]:
        targets = np.array(self.targets if not self.sources or value in self.sources else [], float)
        targets = targets[self._allowed(targets - value, value)]
        return targets, np.ones(len(targets)) if self.action.direction == "any" else np.abs(targets - value)

    def _amounts(self, value: float) -> tuple[np.ndarray, np.ndarray]:
        low, high = self.column.low, self.column.high
        if np.isnan([value, low]).any():
            return np.array([]), np.array([])
        if self.action.to:
            values = np.array([float(target) for target in self.action.to])
            values = values[self._allowed(values - value, value) & (values >= low) & (values <= high)]
            return values, np.ones(len(values))
        first, last = (
            math.ceil((low - value) / self.step - 1e-9),
            math.floor((high - value) / self.step + 1e-9),
        )
        moves = np.arange(first, last + 1)
        moves = moves[self._allowed(moves * self.step, value)]
        # The model is asked about the very number that the page will show.
        places = max(0, 11 - math.floor(math.log10(max(abs(low), abs(high), self.step))))
        return np.round(value + moves * self.step, places), np.abs(moves)


# Many people share a value.
_options = lru_cache(maxsize=256)(Lever.options)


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
            if action.at_most and (
                isinstance(action.at_most, str) or action.direction == "any" or action.at_most < 1
            ):
                raise UserError(
                    f"actions.{name}.at_most: for a category it is a number of levels, 1 or more, and needs "
                    "a direction."
                )
            step, targets = 1.0, _codes(column, action.to, "to") or tuple(sorted(column.common))
        elif action.only_from:
            raise UserError(f"actions.{name}.only_from: it is for categories. Limit a number with at_most.")
        else:
            step, targets = _step(column, action), ()
        sources, moved = _codes(column, action.only_from, "only_from"), _moved(dataset, column, action)
        found.append(Lever(dataset.feature_names.index(name), column, action, step, targets, sources, moved))
    return found


def _moved(dataset: Dataset, column: Column, action: Action) -> dict[int, Column]:
    for name in (column.name, *action.moves) if action.moves else ():
        if name not in dataset.feature_names or dataset.column(name).kind != "number":
            raise UserError(
                f"actions.{column.name}.moves: {name!r} is not a feature that holds numbers, so it cannot "
                "scale."
            )
    return {dataset.feature_names.index(name): dataset.column(name) for name in action.moves}


def _codes(column: Column, levels: list[str] | None, key: str) -> tuple[int, ...]:
    setting = f"actions.{column.name}.{key}"
    codes = tuple(dict.fromkeys(column.code(level, setting) for level in levels or []))
    for code in set(codes) - set(column.common):
        raise UserError(
            f"{setting}: fewer than {MIN_PEOPLE} people have {column.levels[code]!r}, "
            "too few to learn from or to name. Remove it."
        )
    return codes


def _step(column: Column, action: Action) -> float:
    span = 0 if math.isnan(column.low) else column.high - column.low
    reach = action.at_most if isinstance(action.at_most, float) else math.inf
    step = action.step or round_step(span, column.whole)
    if step > reach and not action.step:
        step = round_step(reach, column.whole)
    if step > reach:
        raise UserError(f"actions.{column.name}.at_most: it is less than one step, so nothing could change.")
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
