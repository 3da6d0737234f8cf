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


def split_with_rest(
    strata: np.ndarray, people: np.ndarray, basis: np.ndarray, held_out: np.ndarray | None, seed: int
) -> np.ndarray:
    """`split` for the rows in `basis`, which `strata` covers. The rest are held out or not as their people
    are, and leave the others' parts as they would be without them."""
    parts = np.full(len(people), TRAIN)
    parts[basis] = split(strata, people[basis], None if held_out is None else held_out[basis], seed)
    if held_out is None and not basis.all():
        drawn = _draw(np.zeros(len(people)), people, TEST_SHARE, np.random.default_rng([seed, 1]))
        is_known = np.isin(people, people[basis])
        held_out = np.where(is_known, np.isin(people, people[parts == TEST]), drawn)
    if held_out is not None:
        parts[held_out & ~basis] = TEST
    return parts


def _draw(strata: np.ndarray, people: np.ndarray, share: float, rng: np.random.Generator) -> np.ndarray:
    """The same share of the people in each stratum."""
    _, firsts, person = np.unique(people, return_index=True, return_inverse=True)
    drawn = np.zeros(len(firsts), bool)
    for stratum in np.unique(strata):
        members = np.flatnonzero(strata[firsts] == stratum)
        drawn[rng.permutation(members)[: round(share * len(members))]] = True
    return drawn[person]
