"""Interventional Shapley values of any model, against a background of rows.

A walk changes a background row into the explained row, one feature at a time in the order of a permutation,
and scores each step. Each permutation is also walked in reverse (antithetic sampling).
"""

from collections.abc import Callable
from functools import partial
from itertools import product

import numpy as np
from joblib import Parallel, delayed

from auditfolio.experiments.models.fast.scorer import BATCH, RowWalk, differs, in_batches
from auditfolio.experiments.models.model import Model
from auditfolio.experiments.stats.shapley import (
    antithetic_positions,
    coalitions_along,
    marginal_contributions,
)

# With weights, this many candidates are drawn by weight from a stratum. More would favour light rows.
CANDIDATES = 8
# A model with no fast form is scored on every coalition of features, if there are at most this many.
FEW_SETS = 32

# From rows, background rows and each one's order of changes to the scores, as `_black_box_walks` gives them.
BatchWalks = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]


def stratified(
    scores: np.ndarray, count: int, weights: np.ndarray | None = None, outputs: np.ndarray | None = None
) -> np.ndarray:
    """Return the indices of `count` rows, one from each equally weighted stratum of the sorted scores.

    They are chosen so that their unweighted mean score tracks the weighted mean of all rows. Given `outputs`
    (rows by outputs), those means are tracked instead. With no weights and at most `count` rows, returns all.
    With weights, a row can be chosen more than once. The choice is deterministic.
    """
    if len(scores) <= count and weights is None:
        return np.arange(len(scores))
    values = scores[:, None] if outputs is None else outputs
    ranked = np.argsort(scores, kind="stable")
    mass = np.ones(len(scores)) if weights is None else weights[ranked]
    cumulative_mass = np.append(0, np.cumsum(mass))
    edges = np.linspace(0, cumulative_mass[-1], count + 1)
    totals = [
        np.interp(edges, cumulative_mass, np.append(0, np.cumsum(mass * column)))
        for column in values[ranked].T
    ]
    means = np.diff(totals).T * count / cumulative_mass[-1]
    chosen: list[int] = []
    shortfall = np.zeros(values.shape[1])
    for start, end, mean in zip(edges[:-1], edges[1:], means, strict=True):
        # Tied rows are taken in the order of a fixed shuffle, in case the table is sorted.
        rng = np.random.default_rng(len(chosen))
        if weights is None:
            rows = rng.permutation(ranked[round(start) : round(end)])
        else:
            rows = ranked[np.searchsorted(cumulative_mass[1:-1], rng.uniform(start, end, CANDIDATES))]
        chosen.append(rows[np.linalg.norm(values[rows] - mean - shortfall, axis=1).argmin()])
        shortfall += mean - values[chosen[-1]]
    return np.array(chosen)


def contributions(model: Model, background: np.ndarray, x: np.ndarray, orders: int, seed: int) -> np.ndarray:
    """Return Shapley values, of the shape of `x`, from `orders` antithetic permutations per background row.

    With no fast form and at most FEW_SETS coalitions, they are exact and come from `by_shap`, which seeds
    NumPy's global generator. Raises ArithmeticError if they do not add up.
    """
    if not model.fast and 2 ** x.shape[1] <= FEW_SETS:
        return by_shap(model, background, x, orders, seed)
    return _check_efficiency(model, background, x, _by_permutations(model, background, x, orders, seed))


def by_shap(model: Model, background: np.ndarray, x: np.ndarray, orders: int, seed: int) -> np.ndarray:
    """Return Shapley values by KernelSHAP, from as many coalitions as `orders` antithetic pairs would visit.

    At least FEW_SETS coalitions are allowed, and the values are exact if that covers them all. Otherwise, a
    feature that is not seen to change a row's score gets 0. It seeds NumPy's global generator. shap's other
    explainers are not used, as they take seconds to compile. Raises ArithmeticError if the values do not add
    up.
    """
    import shap

    def coalition_values(row: np.ndarray, players: np.ndarray, coalitions: np.ndarray) -> np.ndarray:
        # Any other feature goes with the first, so that the values add up even if it does matter.
        from_row = np.tile(coalitions[:, :1, None] > 0, len(row))
        from_row[:, 0, players] = coalitions
        mixed = np.where(from_row, row, background).reshape(-1, len(row))
        return model.predict(mixed).reshape(len(coalitions), -1).mean(1)

    samples = max(orders * (2 * x.shape[1] + 1), FEW_SETS)
    result = np.zeros(x.shape)
    # Sampled sets would give some of their noise to a feature that changes nothing.
    matters = _matters(model, background, x, seed) if 2 ** x.shape[1] > samples else np.ones(x.shape, bool)
    np.random.seed(seed % 2**32)
    for row, values, marked in zip(x, result, matters, strict=True):
        if len(players := np.flatnonzero(marked & differs(background, row).any(0))):
            # shap takes nearly equal numbers for equal, so it sees only which features are in a set.
            game = partial(in_batches, partial(coalition_values, row, players), size=BATCH // len(background))
            explainer = shap.KernelExplainer(game, np.zeros((1, len(players))))
            values[players] = explainer.shap_values(
                np.ones(len(players)), nsamples=samples, l1_reg=False, silent=True
            )
    return _check_efficiency(model, background, x, result)


def _matters(model: Model, background: np.ndarray, x: np.ndarray, seed: int) -> np.ndarray:
    """Return a mask of the shape of `x`: whether the feature moves the score on any sampled walk."""
    every = np.tile(np.arange(len(background))[:, None], len(x))
    return np.asarray(pairwise(model, x, background, every, np.random.default_rng(seed)).any(0))


def _check_efficiency(model: Model, background: np.ndarray, x: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Return `values`. Raises ArithmeticError unless they sum to each score less the background's mean.

    The tolerance is 1e-5 times the scale of the model's output.
    """
    residuals = model.predict(background).mean() + values.sum(1) - model.predict(x)
    if np.abs(residuals).max() > 1e-5 * model.output.scale:
        raise ArithmeticError("Shapley values do not add up: does the model score a row the same way twice?")
    return values


def drawn_backgrounds(
    scores: np.ndarray, size: int, count: int, rng: np.random.Generator, weights: np.ndarray | None = None
) -> np.ndarray:
    """Return row indices of shape (size, count): `count` random backgrounds, each stratified by score.

    `size` is capped at the number of rows. Rows are drawn in proportion to any `weights`, and can repeat
    within a background.
    """
    size = min(size, len(scores))
    shuffled = rng.permutation(len(scores))
    ranked = shuffled[np.argsort(scores[shuffled], kind="stable")]
    if weights is not None:
        shares = (np.arange(size)[:, None] + rng.random((size, count))) / size
        return ranked[np.searchsorted(np.cumsum(weights[ranked])[:-1], shares * weights.sum())]
    offsets = rng.integers(len(scores), size=(size, count))
    ranks = (np.arange(size)[:, None] * len(scores) + offsets) // size
    return ranked[ranks]


def pairwise(
    model: Model, x: np.ndarray, pool: np.ndarray, backgrounds: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Return contributions of shape (background rows, rows of `x`, features), by one antithetic pair each.

    `backgrounds` holds indices into `pool`, with a column for each row of `x`.
    """
    used, indices = np.unique(backgrounds, return_inverse=True)
    background = pool[used]
    indices = np.tile(indices.reshape(backgrounds.shape), (2, 1))
    walks = _walks(model, x, background)
    shape = (len(backgrounds), x.shape[1])
    return np.stack(
        [
            _antithetic_contributions(walks(row_background), row, shape, rng)
            for row, row_background in enumerate(indices.T)
        ],
        axis=1,
    )


def with_shared_permutations(
    model: Model, background: np.ndarray, x: np.ndarray, walks: BatchWalks | None = None
) -> np.ndarray:
    """Return Shapley values from one antithetic pair per background row, the same for all rows of `x`.

    For a model with no fast form, `walks` may be a quicker equivalent of scoring every step.
    """
    positions = antithetic_positions(len(background), x.shape[1], np.random.default_rng(0))
    twice = np.tile(np.arange(len(background)), 2)
    fast_walk = model.fast.walks(x, background)(twice) if model.fast else None
    # One large call costs a user's model much less than many small ones.
    batch_walks = walks or partial(_black_box_walks, model)

    def values_of(rows: np.ndarray) -> np.ndarray:
        if fast_walk:
            scores = np.array([fast_walk(row, positions) for row in rows])
        else:
            scores = batch_walks(x[rows], background[twice], positions)
        return np.asarray(marginal_contributions(scores, positions).mean(1))

    parts = np.array_split(np.arange(len(x)), min(len(x), 1 + len(x) * positions.size // BATCH))
    # Our fast forms can run on several threads at once, but a user's model may not.
    threads = Parallel(-1 if model.fast else 1, require="sharedmem")
    return np.concatenate(threads(delayed(values_of)(rows) for rows in parts))


def _walks(model: Model, x: np.ndarray, pool: np.ndarray) -> Callable[[np.ndarray], RowWalk]:
    """Return a function from the indices of a background in `pool` to its walk towards any row of `x`."""
    if model.fast:
        return model.fast.walks(x, pool)

    def walk(background: np.ndarray, row: int, positions: np.ndarray) -> np.ndarray:
        return np.asarray(_black_box_walks(model, x[[row]], background, positions)[0])

    return lambda indices: partial(walk, pool[indices])


def _antithetic_contributions(
    walk: RowWalk, row: int, shape: tuple[int, int], rng: np.random.Generator
) -> np.ndarray:
    """Return marginal contributions averaged over a random permutation and its reverse.

    The result has `shape`: background rows by features. `walk` must start from two copies of the background.
    """
    count, features = shape
    positions = antithetic_positions(count, features, rng)
    steps = marginal_contributions(walk(row, positions), positions)
    return (steps[:count] + steps[count:]) / 2


def _black_box_walks(
    model: Model, x: np.ndarray, background: np.ndarray, positions: np.ndarray
) -> np.ndarray:
    """Return the scores as each background row turns into each row of `x`, for a model with no fast form.

    The shape is (rows of `x`, background, features + 1). `positions` gives each feature's index in each
    background row's order of changes. A step that changes no value is not scored again.
    """
    changes = differs(background, x[:, None])
    is_new = np.ones((len(x), len(background), x.shape[1] + 1), bool)
    np.put_along_axis(is_new, np.broadcast_to(positions + 1, changes.shape), changes, axis=2)
    coalitions = coalitions_along(positions).reshape(*is_new.shape[1:], -1)

    def score(triples: np.ndarray) -> np.ndarray:
        rows, starts, steps = triples.T
        return model.predict(np.where(coalitions[starts, steps], x[rows], background[starts]))

    return in_batches(score, np.argwhere(is_new))[np.cumsum(is_new) - 1].reshape(is_new.shape)


def _by_permutations(
    model: Model, background: np.ndarray, x: np.ndarray, orders: int, seed: int
) -> np.ndarray:
    """Return Shapley values, of the shape of `x`, averaged over `orders` antithetic pairs per background row.

    Each background row gets its own permutations, which errs less than shared ones at the same cost.
    """
    walk = _walks(model, x, background)(np.tile(np.arange(len(background)), 2))
    rng = np.random.default_rng(seed)
    result = np.zeros(x.shape)
    for row, _ in product(range(len(x)), range(orders)):
        result[row] += _antithetic_contributions(walk, row, background.shape, rng).mean(0)
    return result / orders
