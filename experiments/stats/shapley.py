"""Shapley values by permutation sampling (Castro, Gómez and Tejada, 2009), for any kind of player.

A permutation is given as `positions`: the step, counted from 0, in which each player joins the coalition.
"""

import numpy as np


def antithetic_positions(count: int, players: int, rng: np.random.Generator) -> np.ndarray:
    """Return `count` random permutations and then their reverses, of shape (2 * count, players)."""
    return with_reverses(rng.permuted(np.tile(np.arange(players), (count, 1)), axis=1))


def with_reverses(positions: np.ndarray) -> np.ndarray:
    """Return the permutations and then their reverses. Each pair is exact for interactions of two players."""
    return np.vstack([positions, positions.shape[1] - 1 - positions])


def coalitions_along(positions: np.ndarray) -> np.ndarray:
    """Return a mask of shape (permutations * (players + 1), players): the coalitions, step by step."""
    players = positions.shape[1]
    return (positions[:, None] < np.arange(players + 1)[:, None]).reshape(-1, players)


def marginal_contributions(scores: np.ndarray, positions: np.ndarray) -> np.ndarray:
    """Return the change in score as each player joins, of shape (..., permutations, players).

    `scores` has shape (..., permutations, players + 1), with a score for each coalition along a permutation.
    """
    steps = np.diff(scores)
    return np.take_along_axis(steps, np.broadcast_to(positions, steps.shape), axis=-1)
