"""A forest's leaves as bits, so that a split is one AND and no row has to branch (as in QuickScorer).

A word holds up to 64 leaves of one tree. Each split rules out the leaves on the side that a row does not
take, and at most one bit of a word survives all its splits.
"""

from typing import NamedTuple

import numpy as np

LEAF = -1
BITS = 64
EVERY = 2**BITS - 1


class Nodes(NamedTuple):
    """A forest's nodes, as parallel arrays. A split's right child is `left + 1`; both follow their parent."""

    # The column that a split tests, or LEAF.
    column: np.ndarray
    # A split's threshold (left at or below it), or a leaf's value.
    number: np.ndarray
    left: np.ndarray
    missing_right: np.ndarray
    # For a split on codes, its row of `sets`, which is true for the codes that go right; else -1.
    set_number: np.ndarray
    sets: np.ndarray
    roots: np.ndarray


class LeafSets(NamedTuple):
    """A forest's leaves packed into 64-bit words, with the bit masks that each split applies."""

    # For each word: its leaves, the value of each bit (and last of no bit), and where its splits begin.
    leaves: np.ndarray
    values: np.ndarray
    first_split: np.ndarray
    # For each split: its node, and the leaves that going left and going right keep.
    node: np.ndarray
    kept: np.ndarray


def leaf_sets(nodes: Nodes) -> LeafSets:
    """Pack a forest's leaves into words. A tree of more than BITS leaves takes several."""
    words: list[int] = []
    values: list[np.ndarray] = []
    first_split = [0]
    split_nodes = []
    kept = []
    for root in nodes.roots.tolist():
        leaves: list[int] = []
        splits = _splits(nodes, root, leaves)
        for start in range(0, len(leaves), BITS):
            own = leaves[start : start + BITS]
            words.append(2 ** len(own) - 1)
            values.append(np.pad(nodes.number[own], (0, BITS + 1 - len(own))))
            for node, left, right in splits:
                if (left | right) >> start & EVERY:
                    split_nodes.append(node)
                    kept.append((~right >> start & EVERY, ~left >> start & EVERY))
            first_split.append(len(kept))
    return LeafSets(
        np.array(words, np.uint64),
        np.array(values),
        np.array(first_split),
        np.array(split_nodes, np.intp),
        np.array(kept, np.uint64).reshape(-1, 2),
    )


def _splits(nodes: Nodes, root: int, leaves: list[int]) -> list[tuple[int, int, int]]:
    """Return each split of a tree as (node, bits of the leaves on its left, bits of those on its right).

    Children come before their parents. Appends the tree's leaves to `leaves` from left to right, which is the
    order of their bits.
    """
    order = []
    waiting = [root]
    while waiting:
        order.append(node := waiting.pop())
        if nodes.column[node] != LEAF:
            waiting += [int(nodes.left[node]), int(nodes.left[node]) + 1]
    below: dict[int, int] = {}
    splits = []
    for node in reversed(order):
        if nodes.column[node] == LEAF:
            below[node] = 1 << len(leaves)
            leaves.append(node)
        else:
            left = below[nodes.left[node]]
            right = below[nodes.left[node] + 1]
            below[node] = left | right
            splits.append((node, left, right))
    return splits
