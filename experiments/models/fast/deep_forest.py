"""A sum of trees that are too large for leaves as bits. Changed copies of a row descend together until they
part."""

from typing import Any

import numba
import numpy as np

from auditfolio.experiments.models.fast.compiling import compiler
from auditfolio.experiments.models.fast.leaf_sets import LEAF, Nodes
from auditfolio.experiments.models.fast.scorer import Walk, in_batches

compiled = compiler()
# Rows that stay in the processor's cache beside one tree.
BLOCK = 2048


class DeepForest:
    def __init__(self, nodes: Nodes) -> None:
        self.nodes = nodes

    def margins(self, encoded: np.ndarray) -> np.ndarray:
        return in_batches(lambda part: _margins(self.nodes, part), encoded, BLOCK)

    def prepare(self, encoded: np.ndarray) -> Any:
        return encoded

    def replaced(
        self, state: Any, columns: np.ndarray, table: np.ndarray, own: np.ndarray, codes: np.ndarray
    ) -> np.ndarray:
        slots = np.full(state.shape[1], -1)
        slots[columns] = range(len(columns))
        return np.asarray(_replaced(self.nodes, state, slots, table, codes))

    def walker(self, starts: np.ndarray, steps: int) -> Walk:
        return lambda end, turns: np.cumsum(_jumps(self.nodes, starts, end, turns, steps)[:, :-1], axis=1)


@numba.njit(inline="always")
def _goes_right(nodes: Nodes, node: int, value: float) -> bool:
    if value != value:
        return bool(nodes.missing_right[node])
    if len(nodes.sets) and nodes.set_number[node] >= 0:
        last = nodes.sets.shape[1] - 1
        return bool(nodes.sets[nodes.set_number[node], int(value) if 0 <= value < last else last])
    return bool(value > nodes.number[node])


@compiled
def _margins(nodes: Nodes, encoded: np.ndarray) -> np.ndarray:
    """All rows take one step at a time, so that the processor can overlap them."""
    margins = np.zeros(len(encoded))
    at, moving = np.empty(len(encoded), np.int32), np.empty(len(encoded), np.int32)
    for root in nodes.roots:
        at[:], count = root, len(encoded) * (nodes.column[root] != LEAF)
        for row in range(len(encoded)):
            moving[row] = row
        while count:
            still = 0
            for index in range(count):
                row = moving[index]
                node = at[row]
                at[row] = node = nodes.left[node] + _goes_right(nodes, node, encoded[row, nodes.column[node]])
                moving[still] = row
                still += nodes.column[node] != LEAF
            count = still
        for row in range(len(encoded)):
            margins[row] += nodes.number[at[row]]
    return margins


@compiled
def _replaced(
    nodes: Nodes, encoded: np.ndarray, slots: np.ndarray, table: np.ndarray, codes: np.ndarray
) -> np.ndarray:
    rows, lines = codes.shape
    margins, shared = np.zeros((rows, lines)), np.zeros((rows, 1))
    # The lines that still descend together are `order[low:high]`.
    order, waiting = np.arange(lines), np.empty((lines + 1, 3), np.int64)
    for root in nodes.roots:
        for row in range(rows):
            node, low, high, count = root, 0, lines, 0
            while True:
                column = nodes.column[node]
                if column == LEAF:
                    if high - low == lines:
                        shared[row, 0] += nodes.number[node]
                        break
                    for index in range(low, high):
                        margins[row, order[index]] += nodes.number[node]
                    if not count:
                        break
                    count -= 1
                    node, low, high = waiting[count, 0], waiting[count, 1], waiting[count, 2]
                elif slots[column] < 0:
                    node = nodes.left[node] + _goes_right(nodes, node, encoded[row, column])
                else:
                    middle = low
                    for index in range(low, high):
                        line = order[index]
                        order[index], order[middle] = order[middle], line
                        middle += not _goes_right(nodes, node, table[codes[row, line], slots[column]])
                    if low < middle < high:
                        waiting[count, 0], waiting[count, 1], waiting[count, 2] = (
                            nodes.left[node] + 1,
                            middle,
                            high,
                        )
                        count, high = count + 1, middle
                    node = nodes.left[node] + (middle == low)
    return margins + shared


@compiled
def _jumps(nodes: Nodes, starts: np.ndarray, end: np.ndarray, turns: np.ndarray, steps: int) -> np.ndarray:
    """The first margin, then its jump at each step, and one more. Steps `low` to before `high` descend
    together."""
    jumps, waiting = np.zeros((len(starts), steps + 2)), np.empty((steps + 2, 3), np.int64)
    for root in nodes.roots:
        for row in range(len(starts)):
            node, low, high, count = root, 0, steps + 1, 0
            while True:
                column = nodes.column[node]
                if column == LEAF:
                    jumps[row, low] += nodes.number[node]
                    jumps[row, high] -= nodes.number[node]
                    if not count:
                        break
                    count -= 1
                    node, low, high = waiting[count, 0], waiting[count, 1], waiting[count, 2]
                    continue
                turn, left = turns[row, column] + 1, nodes.left[node]
                before, after = (
                    _goes_right(nodes, node, starts[row, column]),
                    _goes_right(nodes, node, end[column]),
                )
                parts = (before != after) & (low < turn) & (turn < high)
                waiting[count, 0], waiting[count, 1], waiting[count, 2] = left + after, turn, high
                count += parts
                node, high = left + (before if low < turn else after), turn if parts else high
    return jumps
