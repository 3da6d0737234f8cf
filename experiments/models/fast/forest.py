"""A sum of decision trees, scored by compiled code."""

from typing import Any

import numba
import numpy as np
from numba.extending import intrinsic

from auditfolio.experiments.models.fast.compiling import compiler
from auditfolio.experiments.models.fast.leaf_sets import EVERY, LeafSets, Nodes, leaf_sets
from auditfolio.experiments.models.fast.scorer import Walk, differs, in_batches

compiled = compiler()
# Rows whose columns fit in the processor's cache.
BLOCK = 1024


class Forest:
    """The Form of a sum of small trees. It tracks each row's possible leaves as bits; see `leaf_sets`."""

    def __init__(self, nodes: Nodes) -> None:
        self.nodes = nodes
        self._sets = leaf_sets(nodes)

    @property
    def sets(self) -> LeafSets:
        return self._sets

    def allowed(self, encoded: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """Return bit sets, rows by words, of the leaves that splits on the masked `columns` allow."""
        return _allowed(self.nodes, self._sets, encoded.T.copy(), columns).T

    def margins(self, encoded: np.ndarray) -> np.ndarray:
        return in_batches(lambda part: _margins(self.nodes, self._sets, part.T.copy()), encoded, BLOCK)

    def prepare(self, encoded: np.ndarray) -> Any:
        return encoded.T.copy(), self.margins(encoded)

    def replaced(
        self, state: Any, columns: np.ndarray, table: np.ndarray, own: np.ndarray, codes: np.ndarray
    ) -> np.ndarray:
        by_column, margins = state
        slots = np.full(len(by_column), -1)
        slots[columns] = range(len(columns))
        codes = codes.astype(np.uint32)
        return margins[:, None] + _changes(
            self.nodes, self._sets, by_column, slots, table.T.copy(), own, codes
        )

    def walker(self, starts: np.ndarray, steps: int) -> Walk:
        sets = self._sets
        words = len(self._sets.leaves)
        # A cell is the splits of one word on one column.
        word = np.repeat(np.arange(words), np.diff(sets.first_split))
        cells, cell = np.unique(self.nodes.column[sets.node].astype(int) * words + word, return_inverse=True)
        first_cell = np.searchsorted(cells // words, np.arange(starts.shape[1] + 1)).astype(np.uint32)
        cell_word = (cells % words).astype(np.uint32)

        def allowed(rows: np.ndarray) -> np.ndarray:
            return _by_cell(self.nodes, sets, rows.T.copy(), cell, len(cells)).T.copy()

        before = allowed(starts)

        def walk(end: np.ndarray, orders: np.ndarray) -> np.ndarray:
            orders = np.where(differs(starts, end), orders, -1)
            after = allowed(end[None])[0]
            order = np.argsort(orders, axis=1)
            return np.cumsum(_jumps(sets, first_cell, cell_word, before, after, orders, order, steps), axis=1)

        return walk


def _trailing_zeros(_: Any, word: Any) -> Any:
    """Define a numba intrinsic for LLVM's count of trailing zero bits."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], context.get_constant(numba.boolean, False))

    return numba.uint64(numba.uint64), generate


# The index of a word's lowest set bit, or 64 for no bit, in one instruction.
lowest_bit: Any = intrinsic(_trailing_zeros)


@numba.njit(inline="always")
def _narrow(nodes: Nodes, sets: LeafSets, split: int, values: np.ndarray, possible: np.ndarray) -> None:
    """Clear from each row's `possible` leaves, in place, those that one split rules out.

    A missing value goes to the split's side for missing values. At a categorical split, a code out of range
    is treated as one that the split does not name.
    """
    node, if_left, if_right = sets.node[split], sets.kept[split, 0], sets.kept[split, 1]
    threshold, missing_right, line = nodes.number[node], nodes.missing_right[node], nodes.set_number[node]
    if line >= 0:
        last = nodes.sets.shape[1] - 1
        for row in range(len(values)):
            value = values[row]
            right = nodes.sets[line, int(value) if 0 <= value < last else last]
            possible[row] &= if_right if (right if value == value else missing_right) else if_left
    elif missing_right:
        for row in range(len(values)):
            possible[row] &= if_left if values[row] <= threshold else if_right
    else:
        for row in range(len(values)):
            possible[row] &= if_right if values[row] > threshold else if_left


@compiled
def _margins(nodes: Nodes, sets: LeafSets, by_column: np.ndarray) -> np.ndarray:
    """Return each row's sum of leaves. `by_column` is the encoded rows, transposed."""
    margins, possible = np.zeros(by_column.shape[1]), np.empty(by_column.shape[1], np.uint64)
    for word, values in enumerate(sets.values):
        possible[:] = sets.leaves[word]
        for split in range(sets.first_split[word], sets.first_split[word + 1]):
            _narrow(nodes, sets, split, by_column[nodes.column[sets.node[split]]], possible)
        for row in range(len(margins)):
            margins[row] += values[lowest_bit(possible[row])]
    return margins


@compiled
def _allowed(nodes: Nodes, sets: LeafSets, by_column: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Return bit sets, words by rows, of the leaves that splits on the masked `columns` allow."""
    allowed = np.empty((len(sets.leaves), by_column.shape[1]), np.uint64)
    for word, leaves in enumerate(sets.leaves):
        allowed[word] = leaves
        for split in range(sets.first_split[word], sets.first_split[word + 1]):
            column = nodes.column[sets.node[split]]
            if columns[column]:
                _narrow(nodes, sets, split, by_column[column], allowed[word])
    return allowed


@compiled
def _changes(
    nodes: Nodes,
    sets: LeafSets,
    by_column: np.ndarray,
    slots: np.ndarray,
    table: np.ndarray,
    own: np.ndarray,
    codes: np.ndarray,
) -> np.ndarray:
    """Return the change of margin for each entry of `codes`; see `Form.replaced`.

    `slots` gives each replaced column's row in the transposed `table`, and -1 for other columns. A row's leaf
    is the one that both its other features and the new value allow.
    """
    rows, lines = codes.shape
    changes, affected = np.zeros((rows, lines)), np.empty(rows + 1, np.uint32)
    by_row, by_value = np.empty(rows, np.uint64), np.empty(table.shape[1], np.uint64)
    columns = nodes.column[sets.node]
    for word, values in enumerate(sets.values):
        first, end = sets.first_split[word], sets.first_split[word + 1]
        if not (slots[columns[first:end]] >= 0).any():
            continue
        by_row[:], by_value[:] = sets.leaves[word], sets.leaves[word]
        for split in range(first, end):
            if slots[columns[split]] < 0:
                _narrow(nodes, sets, split, by_column[columns[split]], by_row)
            else:
                _narrow(nodes, sets, split, table[slots[columns[split]]], by_value)
        always, count = sets.leaves[word], 0
        for allowed in by_value:
            always &= allowed
        for row in range(rows):
            affected[count] = row
            count += (by_row[row] & ~always) != 0
        for index in range(count):
            at = affected[index]
            possible = by_row[at]
            now = values[lowest_bit(possible & by_value[own[at]])]
            for line in range(lines):
                changes[at, line] += values[lowest_bit(possible & by_value[codes[at, line]])] - now
    return changes


@compiled
def _by_cell(nodes: Nodes, sets: LeafSets, by_column: np.ndarray, cell: np.ndarray, cells: int) -> np.ndarray:
    """Return bit sets, cells by rows, of the leaves that each cell's splits leave possible."""
    allowed = np.full((cells, by_column.shape[1]), np.uint64(EVERY))
    for split, node in enumerate(sets.node):
        _narrow(nodes, sets, split, by_column[nodes.column[node]], allowed[cell[split]])
    return allowed


@compiled
def _jumps(
    sets: LeafSets,
    first_cell: np.ndarray,
    cell_word: np.ndarray,
    before: np.ndarray,
    after: np.ndarray,
    orders: np.ndarray,
    order: np.ndarray,
    steps: int,
) -> np.ndarray:
    """Return each start's margin, then its change at each step of a Walk.

    `orders` gives each column's step, or -1 if it does not change, and `order` is its argsort. `before` and
    `after` are the leaves that each cell allows for the starts and for the end row.
    """
    values, jumps = sets.values, np.zeros((len(orders), steps + 1))
    # What the columns still to change allow, once each cell's own column has changed.
    waiting, now = np.empty(len(cell_word), np.uint64), np.empty(len(values))
    for row in range(len(orders)):
        possible = sets.leaves.copy()
        for column in order[row]:
            if orders[row, column] < 0:
                for cell in range(first_cell[column], first_cell[column + 1]):
                    possible[cell_word[cell]] &= after[cell]
        for column in order[row, ::-1]:
            if orders[row, column] >= 0:
                for cell in range(first_cell[column], first_cell[column + 1]):
                    waiting[cell] = possible[cell_word[cell]]
                    possible[cell_word[cell]] = waiting[cell] & before[row, cell]
        for word in range(len(now)):
            now[word] = values[word, lowest_bit(possible[word])]
        jumps[row, 0] = now.sum()
        possible[:] = np.uint64(EVERY)
        for column in order[row]:
            if orders[row, column] >= 0:
                jump = 0.0
                for cell in range(first_cell[column], first_cell[column + 1]):
                    at = cell_word[cell]
                    possible[at] &= after[cell]
                    value = values[at, lowest_bit(possible[at] & waiting[cell])]
                    jump += value - now[at]
                    now[at] = value
                jumps[row, orders[row, column] + 1] += jump
    return jumps
