"""Validate a study's actions, and list the values that each lets a person move to, with their costs."""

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
    """A validated action on the feature at `index`.

    A category may change from one of the codes in `sources` (any, if empty) to one in `targets`.
    """

    index: int
    column: Column
    action: Action
    step: float
    targets: tuple[int, ...]
    sources: tuple[int, ...]
    # The columns that scale with it, by feature index.
    moved: dict[int, Column]

    @property
    def indices(self) -> list[int]:
        """The indices of the features that the lever changes: its own, then those that scale with it."""
        return [self.index, *self.moved]

    def rows(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return each row of `x` under each of its `options`, the costs, and each result's index in `x`.

        Each row's first result is the row unchanged. The `moved` columns scale in proportion, and are
        rounded. If there are any, an option is dropped if it takes one out of its range, starts from zero or
        changes sign.
        """
        values, costs = zip(*(_options(self, current) for current in x[:, self.index].tolist()), strict=True)
        person = np.repeat(np.arange(len(x)), [len(row_values) for row_values in values])
        rows = x[person]
        kept = np.ones(len(person), bool)
        is_change = np.diff(person, prepend=-1) == 0
        current = rows[is_change, self.index]
        rows[:, self.index] = np.concatenate(values)
        for index, column in self.moved.items():
            # Nothing scales from zero, or through it.
            ratios = rows[is_change, self.index] / np.where(current == 0, np.nan, current)
            before = rows[is_change, index]
            rows[is_change, index] = scaled = np.round(before * ratios, column.decimals)
            in_range = (scaled >= column.low) & (scaled <= column.high)
            kept[is_change] &= (ratios >= 0) & (in_range | np.isnan(before))
        return rows[kept], np.concatenate(costs)[kept], person[kept]

    def options(self, value: float) -> tuple[np.ndarray, np.ndarray]:
        """Return the values that `value` may become and their costs, cheapest first.

        The first is `value` itself, at no cost. Any other costs its number of steps times the action's
        `cost`.
        """
        values, steps = (
            self._category_options(value) if self.column.is_category else self._numeric_options(value)
        )
        order = np.argsort(steps, kind="stable")
        return np.append(value, values[order]), np.append(0, steps[order] * self.action.cost)

    def _allowed(self, moves: np.ndarray, value: float) -> np.ndarray:
        """Return a mask of the moves from `value` that respect the action's direction and size limit."""
        right_direction = {"up": moves > 0, "down": moves < 0, "any": moves != 0}[self.action.direction]
        return right_direction & ~(np.abs(moves) > self.action.reach(value) * (1 + 1e-9))

    def _category_options(self, value: float) -> tuple[np.ndarray, np.ndarray]:
        """Return the category codes that `value` may become, and the number of steps to each.

        They are the `targets` other than `value` that respect the action's direction and size limit. With a
        direction, each level crossed is a step, and without one every change is one step. There are none if
        `sources` is set and lacks `value`. A missing value can change only if the action has no direction.
        """
        targets = np.array(self.targets if not self.sources or value in self.sources else [], float)
        targets = targets[self._allowed(targets - value, value)]
        steps = np.ones(len(targets)) if self.action.direction == "any" else np.abs(targets - value)
        return targets, steps

    def _numeric_options(self, value: float) -> tuple[np.ndarray, np.ndarray]:
        """Return the numbers that `value` may become, and the steps to each. A missing value has none.

        They are whole steps away from `value`, or else the action's `to` values, which count as one step
        each. All lie within the column's range, and respect the action's direction and size limit. `value`
        itself is not among them.
        """
        low = self.column.low
        high = self.column.high
        if np.isnan([value, low]).any():
            return np.array([]), np.array([])
        if self.action.to:
            values = np.array([float(target) for target in self.action.to])
            values = values[self._allowed(values - value, value) & (values >= low) & (values <= high)]
            return values, np.ones(len(values))
        first = math.ceil((low - value) / self.step - 1e-9)
        last = math.floor((high - value) / self.step + 1e-9)
        moves = np.arange(first, last + 1)
        moves = moves[self._allowed(moves * self.step, value)]
        # The model is asked about the very number that the page will show.
        decimals = max(0, 11 - math.floor(math.log10(max(abs(low), abs(high), self.step))))
        return np.round(value + moves * self.step, decimals), np.abs(moves)


# Cached, because many people share a value.
_options = lru_cache(maxsize=256)(Lever.options)


def levers(dataset: Dataset, actions: dict[str, Action], ordered: set[str] | None = None) -> list[Lever]:
    """Return a Lever for each action. Raises UserError if an action does not fit its column.

    `ordered` names the categories that have an order, and so may have a direction. None skips that check. A
    category with no `to` may change to any of its common levels.
    """
    result = []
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
            step = 1.0
            targets = _codes(column, action.to, "to") or tuple(sorted(column.common))
        elif action.only_from:
            raise UserError(f"actions.{name}.only_from: it is for categories. Limit a number with at_most.")
        else:
            step = _step(column, action)
            targets = ()
        sources = _codes(column, action.only_from, "only_from")
        moved = _scaled_columns(dataset, column, action)
        result.append(Lever(dataset.feature_names.index(name), column, action, step, targets, sources, moved))
    return result


def _scaled_columns(dataset: Dataset, column: Column, action: Action) -> dict[int, Column]:
    """Return the columns that scale with the action, by feature index.

    If the action has no `moves`, it is empty and nothing is checked. Otherwise it raises UserError unless
    they and `column` are features that hold numbers, not dates or categories.
    """
    if not action.moves:
        return {}
    for name in (column.name, *action.moves):
        if name not in dataset.feature_names or dataset.column(name).kind != "number":
            raise UserError(
                f"actions.{column.name}.moves: {name!r} is not a feature that holds numbers, so it cannot "
                "scale."
            )
    return {dataset.feature_names.index(name): dataset.column(name) for name in action.moves}


def _codes(column: Column, levels: list[str] | None, key: str) -> tuple[int, ...]:
    """Return the codes of the levels listed under the setting `key`, in order and without repeats.

    None gives an empty tuple. Raises UserError for an unknown or rare level.
    """
    setting = f"actions.{column.name}.{key}"
    codes = tuple(dict.fromkeys(column.code(level, setting) for level in levels or []))
    for code in set(codes) - set(column.common):
        raise UserError(
            f"{setting}: fewer than {MIN_PEOPLE} people have {column.levels[code]!r}, "
            "too few to learn from or to name. Remove it."
        )
    return codes


def _step(column: Column, action: Action) -> float:
    """Return the action's step, or else a round default, which is made smaller to fit a numeric `at_most`.

    Raises UserError if the step exceeds `at_most`, or the column's range is over MAX_STEPS steps. It also
    does if a `to` value is not a number, or if it or the step is fractional in a column of whole numbers.
    """
    span = 0 if math.isnan(column.low) else column.high - column.low
    max_change = action.at_most if isinstance(action.at_most, float) else math.inf
    step = action.step or round_step(span, column.whole)
    if step > max_change and not action.step:
        step = round_step(max_change, column.whole)
    if step > max_change:
        raise UserError(f"actions.{column.name}.at_most: it is less than one step, so nothing could change.")
    try:
        numbers = [step, *(float(target) for target in action.to or [])]
    except ValueError:
        raise UserError(f"actions.{column.name}.to: the column holds numbers, so list numbers.") from None
    if column.whole and not all(float(number).is_integer() for number in numbers):
        raise UserError(
            f"actions.{column.name}: the column holds whole numbers, so its step must be whole too."
        )
    if span / step > MAX_STEPS:
        raise UserError(
            f"actions.{column.name}: its range is over {MAX_STEPS:,} steps. Choose a larger step."
        )
    return step
