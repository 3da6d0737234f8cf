"""Exact interventional Shapley values of a Forest's margin.

A mix of a row and a background row reaches a leaf if each player on the leaf's path comes from a row that
passes that player's splits. So what the leaf gives each player depends only on the pattern of players at
which each of the two rows fails. It is worked out once for each pattern that occurs, and every further row
costs look-ups (as in Woodelf).
"""

import numpy as np
from scipy.special import beta

from auditfolio.experiments.models.fast.compiling import compiler
from auditfolio.experiments.models.fast.forest import Forest, lowest_bit
from auditfolio.experiments.models.fast.leaf_sets import BITS, LEAF, Nodes
from auditfolio.experiments.models.fast.trees import Unsupported

compiled = compiler()
# Rows that share the work on a leaf. With more, their columns would leave the processor's cache.
BLOCK = 16_384
# Patterns of up to this many players are indexed in a table. On a longer path each row is worked out alone.
INDEXED_PLAYERS = 18
# A pattern is a word, and its last bit is the side taken at the split.
MAX_PLAYERS = BITS - 1
ONE = np.uint64(1)


def tree_shapley(
    forest: Forest, player_of: np.ndarray, background: np.ndarray, encoded: np.ndarray
) -> np.ndarray:
    """Return exact interventional Shapley values of the forest's margin, rows by players.

    `player_of` gives the player of each encoded column. Each row's values add up to its margin less the
    background's mean, or ArithmeticError is raised. Raises Unsupported if a path splits on more than
    MAX_PLAYERS players.
    """
    nodes = forest.nodes
    sizes = np.arange(BITS + 1)
    # In what share of all orders one player comes after `a` given others, and before `b` more.
    shapley_weights = beta(sizes[:, None] + 1, sizes + 1)
    levels = _depth(nodes) + 1
    values = np.empty((len(encoded), player_of.max() + 1))
    for start in range(0, len(encoded), BLOCK):
        by_column = np.vstack([background, encoded[start : start + BLOCK]]).T.copy()
        found = np.zeros((values.shape[1], by_column.shape[1] - len(background)))
        if not _add_trees(nodes, player_of, by_column, levels, shapley_weights, found):
            raise Unsupported
        values[start : start + BLOCK] = found.T
    margins = forest.margins(encoded) - forest.margins(background).mean()
    if not np.allclose(values.sum(1), margins, 1e-8, 1e-8):
        raise ArithmeticError("Shapley values do not add up to the trees' margins.")
    return values


def _depth(nodes: Nodes) -> int:
    """Return the number of splits on the longest path of any tree."""
    depth = 0
    level = nodes.roots
    while len(left := nodes.left[level[nodes.column[level] != LEAF]]):
        depth = depth + 1
        level = np.concatenate([left, left + 1])
    return depth


@compiled
def _add_trees(
    nodes: Nodes,
    player_of: np.ndarray,
    by_column: np.ndarray,
    levels: int,
    shares: np.ndarray,
    found: np.ndarray,
) -> bool:
    """Add every tree's Shapley values to `found` (players by rows), visiting the splits depth first.

    `by_column` holds the background and then the explained rows, transposed. Returns False if a path has more
    than MAX_PLAYERS.
    """
    rows, background_size = by_column.shape[1], by_column.shape[1] - found.shape[1]
    # For the split at each level of the path: each row's pattern there, the players so far, and its own.
    patterns = np.empty((levels, rows), np.uint64)
    counts, slots, players = np.zeros(levels, np.int64), np.zeros(levels, np.int64), np.zeros(BITS, np.int64)
    index = np.full(2 << INDEXED_PLAYERS, -1, np.int32)
    lines, distinct, sizes = np.empty(rows, np.uint32), np.empty(rows, np.uint64), np.empty(rows)
    table = np.empty((min(levels, BITS), rows))
    waiting = [(np.int64(root), 0, 0) for root in nodes.roots]
    while waiting:
        node, level, side = waiting.pop()
        if nodes.column[node] == LEAF:
            continue
        pattern, player = patterns[level], player_of[nodes.column[node]]
        count, slot = counts[level - 1] if level else 0, 0
        while slot < count and players[slot] != player:
            slot += 1
        if slot == MAX_PLAYERS:
            return False
        count = max(count, slot + 1)
        players[slot], slots[level], counts[level] = player, slot, count
        above, bit = patterns[max(level - 1, 0)], slots[max(level - 1, 0)]
        for row in range(rows):
            pattern[row] = _failures(above[row], side, bit) << ONE if level else np.uint64(0)
        _mark_right(nodes, node, by_column[nodes.column[node]], pattern)

        left = np.int64(nodes.left[node])
        waiting.append((left, level + 1, 0))
        waiting.append((left + 1, level + 1, 1))
        if nodes.column[left] != LEAF and nodes.column[left + 1] != LEAF:
            continue
        # Two leaves under one split share their look-ups.
        n_background = _distinct(pattern[:background_size], count, index, lines, distinct)
        sizes[:n_background] = 0
        for row in range(background_size):
            sizes[lines[row]] += 1 / background_size
        n_explained = _distinct(pattern[background_size:], count, index, lines, distinct[n_background:])
        table[:count, :n_explained] = 0
        for side in range(2):
            if nodes.column[left + side] == LEAF:
                worth = nodes.number[left + side] * sizes[:n_background]
                _add_leaf(
                    distinct[n_background : n_background + n_explained],
                    distinct[:n_background],
                    worth,
                    side,
                    slot,
                    shares,
                    table,
                )
        for position in range(count):
            sums, gains = found[players[position]], table[position]
            for row in range(len(sums)):
                sums[row] += gains[lines[row]]
    return True


@compiled
def _failures(pattern: np.uint64, side: int, slot: int) -> np.uint64:
    """Return as bits the players at which a row fails, on the path to `side` of a split on player `slot`."""
    return (pattern >> ONE) | ((pattern ^ np.uint64(side)) & ONE) << np.uint64(slot)


@compiled
def _mark_right(nodes: Nodes, node: int, values: np.ndarray, patterns: np.ndarray) -> None:
    """Set the lowest bit of the pattern of each row that goes right at `node`.

    Missing values and unknown codes go where the split sends them.
    """
    threshold, missing_right, line = nodes.number[node], nodes.missing_right[node], nodes.set_number[node]
    if line >= 0:
        last = nodes.sets.shape[1] - 1
        for row in range(len(values)):
            value = values[row]
            right = nodes.sets[line, int(value) if 0 <= value < last else last]
            patterns[row] |= np.uint64(right if value == value else missing_right)
    else:
        for row in range(len(values)):
            value = values[row]
            patterns[row] |= np.uint64((value > threshold) | (missing_right & (value != value)))


@compiled
def _distinct(
    patterns: np.ndarray, players: int, index: np.ndarray, lines: np.ndarray, kept: np.ndarray
) -> int:
    """Put the distinct patterns in `kept` and each row's index among them in `lines`, and return how many.

    With more than INDEXED_PLAYERS players, duplicates are kept. `index` is scratch space, which must hold
    only -1 and is left so.
    """
    if players > INDEXED_PLAYERS:
        for row in range(len(patterns)):
            kept[row], lines[row] = patterns[row], row
        return len(patterns)
    count = 0
    for row in range(len(patterns)):
        pattern = patterns[row]
        if index[pattern] < 0:
            index[pattern], kept[count] = count, pattern
            count += 1
        lines[row] = index[pattern]
    for line in range(count):
        index[kept[line]] = -1
    return count


@compiled
def _add_leaf(
    explained: np.ndarray,
    background: np.ndarray,
    worth: np.ndarray,
    side: int,
    slot: int,
    shares: np.ndarray,
    table: np.ndarray,
) -> None:
    """Add to `table` (players by patterns) what a leaf gives each player, for each `explained` pattern.

    `worth` is the leaf's value times each `background` pattern's share of the rows. A player at which the
    background row fails gains the leaf when it is the last of those to take the row's value. One at which the
    row fails loses the leaf when it is the first of those.
    """
    needed, numbers = np.empty(len(background), np.uint64), np.empty(len(background), np.int64)
    for other in range(len(background)):
        needed[other] = _failures(background[other], side, slot)
        numbers[other] = _count(needed[other])
    for line in range(len(explained)):
        barred = _failures(explained[line], side, slot)
        number, loss = _count(barred), 0.0
        for other in range(len(background)):
            if not needed[other] & barred:
                loss += worth[other] * shares[numbers[other], max(number - 1, 0)]
                gain = worth[other] * shares[max(numbers[other] - 1, 0), number]
                _add_to_each(needed[other], gain, table, line)
        _add_to_each(barred, -loss, table, line)


@compiled
def _add_to_each(players: np.uint64, value: float, table: np.ndarray, line: int) -> None:
    """Add `value` to `table[player, line]` for each player whose bit is set."""
    while players:
        table[lowest_bit(players), line] += value
        players &= players - ONE


@compiled
def _count(players: np.uint64) -> int:
    """Return the number of set bits."""
    count = 0
    while players:
        players &= players - ONE
        count += 1
    return count
