"""Assign people, with all their rows, to training, validation and held-out parts."""

import numpy as np

TRAIN, VALIDATION, TEST = range(3)
TEST_SHARE = 0.25
VALIDATION_SHARE = 0.2


def split(strata: np.ndarray, people: np.ndarray, held_out: np.ndarray | None, seed: int) -> np.ndarray:
    """Each row's part. `held_out` marks the held-out rows; without it a quarter is drawn."""
    rng = np.random.default_rng(seed)
    if held_out is None:
        held_out = _draw(strata, people, TEST_SHARE, rng)
    parts = np.full(len(people), TEST)
    if not held_out.all():
        rest = ~held_out
        parts[rest] = np.where(_draw(strata[rest], people[rest], VALIDATION_SHARE, rng), VALIDATION, TRAIN)
    return parts


def _draw(strata: np.ndarray, people: np.ndarray, share: float, rng: np.random.Generator) -> np.ndarray:
    """The same share of the people in each stratum."""
    _, firsts, person = np.unique(people, return_index=True, return_inverse=True)
    drawn = np.zeros(len(firsts), bool)
    for stratum in np.unique(strata):
        members = np.flatnonzero(strata[firsts] == stratum)
        drawn[rng.permutation(members)[: round(share * len(members))]] = True
    return drawn[person]
