"""The fast form of a sum of trees that are too large for leaves as bits.

Altered copies of a row descend a tree together until a split separates them. The compiled loops index with
unsigned numbers, which spares each step numba's test for a negative index.
"""

from functools import cached_property
from typing import Any

import numba
import numpy as np

from auditfolio.experiments.models.fast.compiling import compiler
from auditfolio.experiments.models.fast.leaf_sets import LEAF, Nodes
from auditfolio.experiments.models.fast.scorer import Walk, in_batches

compiled = compiler()
# Rows that stay in the processor's cache beside one tree.
BLOCK = 512
# A node in 16 bytes, so that a step reads one line of the cache.
NODE = np.dtype(
    [("number", "f8"), ("left", "u4"), ("column", "u2"), ("missing_right", "?"), ("is_split", "?")],
    align=True,
)


class DeepForest:
    """The Form of a sum of large trees with no categorical splits."""

    def __init__(self, nodes: Nodes) -> None:
        self.nodes = nodes

    @cached_property
    def _trees(self) -> tuple[np.ndarray, np.ndarray]:
        """The nodes as packed NODE records, and the indices of the roots."""
        nodes = self.nodes
        parts = nodes.number, nodes.left, nodes.column.clip(0), nodes.missing_right, nodes.column != LEAF
        return np.asarray(np.rec.fromarrays(parts, NODE)).view(NODE), nodes.roots.astype(np.uint32)

    def margins(self, encoded: np.ndarray) -> np.ndarray:
        return in_batches(lambda part: _margins(*self._trees, part), encoded, BLOCK)

    def prepare(self, encoded: np.ndarray) -> Any:
        return encoded

    def replaced(
        self, state: Any, columns: np.ndarray, table: np.ndarray, own: np.ndarray, codes: np.ndarray
    ) -> np.ndarray:
        slots = np.full(state.shape[1], -1)
        slots[columns] = range(len(columns))

        def margins(rows: np.ndarray) -> np.ndarray:
            return np.ravel(_replaced(*self._trees, state[rows], slots, table, codes[rows].astype(np.uint32)))

        return in_batches(margins, np.arange(len(state)), BLOCK).reshape(codes.shape)

    def walker(self, starts: np.ndarray, steps: int) -> Walk:
        def walk(end: np.ndarray, orders: np.ndarray) -> np.ndarray:
            jumps = _jumps(*self._trees, starts, end, (orders + 1).astype(np.uint32), steps)
            return np.cumsum(jumps[:, :-1], axis=1)

        return walk


@numba.njit(inline="always")
def _goes_right(node: Any, value: float) -> Any:
    """Return 1 if the value goes right at the node, and 0 if it goes left."""
    return np.uint32((value > node.number) | ((value != value) & node.missing_right))


@compiled
def _margins(nodes: np.ndarray, roots: np.ndarray, encoded: np.ndarray) -> np.ndarray:
    """Return each row's sum of leaves. All rows descend a level at a time, so the processor overlaps them."""
    margins = np.zeros(len(encoded))
    at, moving = np.empty(len(encoded), np.uint32), np.empty(len(encoded), np.uint32)
    for root in roots:
        at[:], count = root, np.uint64(len(encoded) * nodes[root].is_split)
        for row in range(len(encoded)):
            moving[row] = row
        while count:
            still = np.uint64(0)
            for index in range(count):
                row = moving[index]
                node = nodes[at[row]]
                at[row] = child = node.left + _goes_right(node, encoded[row, node.column])
                moving[still] = row
                still += np.uint64(nodes[child].is_split)
            count = still
        for row in range(len(encoded)):
            margins[row] += nodes[at[row]].number
    return margins


@compiled
def _replaced(
    nodes: np.ndarray,
    roots: np.ndarray,
    encoded: np.ndarray,
    slots: np.ndarray,
    table: np.ndarray,
    codes: np.ndarray,
) -> np.ndarray:
    """Return margins as `Form.replaced` does.

    `slots` gives each column's index in `table`, or -1 if it is kept.
    """
    rows, lines = codes.shape
    margins, shared = np.zeros((rows, lines)), np.zeros((rows, 1))
    # The lines that still descend together are `order[low:high]`.
    order, waiting = np.arange(lines).astype(np.uint32), np.empty((lines + 1, 3), np.uint64)
    for root in roots:
        for row in range(rows):
            at, low, high, count = np.uint64(root), np.uint64(0), np.uint64(lines), 0
            while True:
                node = nodes[at]
                while node.is_split & (slots[node.column] < 0):
                    node = nodes[node.left + _goes_right(node, encoded[row, node.column])]
                if node.is_split:
                    middle, slot = low, np.uint64(slots[node.column])
                    for index in range(low, high):
                        line = order[index]
                        order[index], order[middle] = order[middle], line
                        middle += np.uint64(1 - _goes_right(node, table[codes[row, line], slot]))
                    if low < middle < high:
                        waiting[count, 0], waiting[count, 1], waiting[count, 2] = node.left + 1, middle, high
                        count, high = count + 1, middle
                    at = np.uint64(node.left + (middle == low))
                    continue
                if high - low == lines:
                    shared[row, 0] += node.number
                    break
                for index in range(low, high):
                    margins[row, order[index]] += node.number
                if not count:
                    break
                count -= 1
                at, low, high = waiting[count, 0], waiting[count, 1], waiting[count, 2]
    return margins + shared


@compiled
def _jumps(
    nodes: np.ndarray,
    roots: np.ndarray,
    starts: np.ndarray,
    end: np.ndarray,
    change_steps: np.ndarray,
    steps: int,
) -> np.ndarray:
    """Return each start's margin, then its change at each step of a Walk, then one spare column.

    A column has the end's value from its step in `change_steps`. An entry of the queue is a row, a node, and
    the steps from `low` to before `high` that reach it. All entries descend one level at a time, as in
    `_margins`.
    """
    jumps = np.zeros((len(starts), steps + 2))
    now, later = np.empty((2, len(starts) * (steps + 1) + 2, 4), np.uint32)
    done = np.empty_like(now)
    for root in roots:
        count, finished = np.uint64(len(starts)), np.uint64(0)
        for row in range(count):
            now[row, 0], now[row, 1], now[row, 2], now[row, 3] = row, root, 0, steps + 1
        while count:
            kept = np.uint64(0)
            for index in range(count):
                row, at, low, high = now[index, 0], now[index, 1], now[index, 2], now[index, 3]
                node = nodes[at]
                done[finished, 0], done[finished, 1], done[finished, 2], done[finished, 3] = (
                    row,
                    at,
                    low,
                    high,
                )
                finished += np.uint64(not node.is_split)
                step = change_steps[row, node.column]
                before, after = (
                    _goes_right(node, starts[row, node.column]),
                    _goes_right(node, end[node.column]),
                )
                parts = (before != after) & (low < step) & (step < high)
                first = node.left + (before if low < step else after)
                later[kept, 0], later[kept, 1], later[kept, 2], later[kept, 3] = (
                    row,
                    first,
                    low,
                    step if parts else high,
                )
                kept += np.uint64(node.is_split)
                later[kept, 0], later[kept, 1], later[kept, 2], later[kept, 3] = (
                    row,
                    node.left + after,
                    step,
                    high,
                )
                kept += np.uint64(parts & node.is_split)
            now, later, count = later, now, kept
        for index in range(finished):
            row, value = done[index, 0], nodes[done[index, 1]].number
            jumps[row, done[index, 2]] += value
            jumps[row, done[index, 3]] -= value
    return jumps
