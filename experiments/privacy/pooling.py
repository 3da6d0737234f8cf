"""Classes that hold too few people to have a line or a column of their own."""

import numpy as np

from auditfolio.experiments.data.column import people_per_code

POOLED = -1


def pooled_classes(codes: np.ndarray, people: np.ndarray, rows: np.ndarray, min_people: int) -> np.ndarray:
    """The codes, with POOLED for the classes that few of `rows` have, and for the next smallest while those
    are still few together."""
    sizes = people_per_code(codes[rows], people[rows], codes.max() + 1)
    smallest_first, count = np.argsort(sizes, kind="stable"), int((sizes < min_people).sum())
    pooled = np.isin(codes, smallest_first[:count])
    if 0 < len(np.unique(people[rows][pooled[rows]])) < min_people:
        pooled = np.isin(codes, smallest_first[: count + 1])
    return np.where(pooled, POOLED, codes)
