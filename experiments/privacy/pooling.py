"""Pool the classes that have too few people for their own row or column in a confusion matrix."""

import numpy as np

from auditfolio.experiments.data.column import people_per_code

POOLED = -1


def pooled_classes(codes: np.ndarray, people: np.ndarray, rows: np.ndarray, min_people: int) -> np.ndarray:
    """Return a copy of `codes`, with POOLED for each class of fewer than `min_people` people among `rows`.

    If the pool has somebody but is itself that small, the next smallest class joins it. Codes outside `rows`
    are replaced too.
    """
    sizes = people_per_code(codes[rows], people[rows], codes.max() + 1)
    smallest_first = np.argsort(sizes, kind="stable")
    n_rare = int((sizes < min_people).sum())
    pooled = np.isin(codes, smallest_first[:n_rare])
    if 0 < len(np.unique(people[rows][pooled[rows]])) < min_people:
        pooled = np.isin(codes, smallest_first[: n_rare + 1])
    return np.where(pooled, POOLED, codes)
