"""Assign people, with all their rows, to training, validation and held-out parts."""

import numpy as np

TRAIN, VALIDATION, TEST = range(3)
TEST_SHARE = 0.25
VALIDATION_SHARE = 0.2


def split(strata: np.ndarray, people: np.ndarray, held_out: np.ndarray | None, seed: int) -> np.ndarray:
    """Return each row's part (TRAIN, VALIDATION or TEST), by a stratified split that keeps people whole.

    `held_out` marks the TEST rows; if it is None, a quarter of the people are drawn. A fifth of the remaining
    people form the validation part. A given `held_out` is followed even if it divides a person's rows.
    """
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
    """Return each row's part, where only the rows in the mask `basis` take part in `split`.

    `strata` covers only those. Any other row is TEST or TRAIN: it follows `held_out` if given, or else its
    person's rows in `basis`, or else a separate random draw.
    """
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
    """Return a row mask that samples `share` of the people in each stratum, with all their rows.

    A person is in the stratum of their first row. The number drawn is rounded, so a tiny stratum may give
    none.
    """
    _, firsts, person = np.unique(people, return_index=True, return_inverse=True)
    drawn = np.zeros(len(firsts), bool)
    for stratum in np.unique(strata):
        members = np.flatnonzero(strata[firsts] == stratum)
        drawn[rng.permutation(members)[: round(share * len(members))]] = True
    return drawn[person]
