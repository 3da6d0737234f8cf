"""Shapley values of any model, against a background of rows."""

from collections.abc import Callable
from functools import partial
from itertools import product

import numpy as np

from auditfolio.experiments.models.fast.scorer import BATCH, RowWalk, differs, in_batches
from auditfolio.experiments.models.model import Model

# Under weights, a slice offers this many rows, drawn as they weigh. More would let light rows win too often.
CANDIDATES = 8
# A model that can only be called is asked about every set of features, if they are this few.
FEW_SETS = 32


def stratified(
    scores: np.ndarray, count: int, weights: np.ndarray | None = None, outputs: np.ndarray | None = None
) -> np.ndarray:
    """A row from each slice of the ranked scores, chosen so that their plain mean follows the table's.

    Slices weigh alike. Given `outputs`, a column each, it is their means that are followed.
    """
    if len(scores) <= count and weights is None:
        return np.arange(len(scores))
    values, ranked = scores[:, None] if outputs is None else outputs, np.argsort(scores, kind="stable")
    mass = np.ones(len(scores)) if weights is None else weights[ranked]
    below = np.append(0, np.cumsum(mass))
    edges = np.linspace(0, below[-1], count + 1)
    totals = [np.interp(edges, below, np.append(0, np.cumsum(mass * line))) for line in values[ranked].T]
    means = np.diff(totals).T * count / below[-1]
    chosen: list[int] = []
    owed = np.zeros(values.shape[1])
    for start, end, mean in zip(edges[:-1], edges[1:], means, strict=True):
        # Tied rows are taken in the order of a fixed shuffle, in case the table is sorted.
        rng = np.random.default_rng(len(chosen))
        if weights is None:
            rows = rng.permutation(ranked[round(start) : round(end)])
        else:
            rows = ranked[np.searchsorted(below[1:-1], rng.uniform(start, end, CANDIDATES))]
        chosen.append(rows[np.linalg.norm(values[rows] - mean - owed, axis=1).argmin()])
        owed += mean - values[chosen[-1]]
    return np.array(chosen)


def contributions(model: Model, background: np.ndarray, x: np.ndarray, orders: int, seed: int) -> np.ndarray:
    """`orders` is the number of orders drawn for each background row. Each is also walked backwards."""
    if not model.fast and 2 ** x.shape[1] <= FEW_SETS:
        return by_shap(model, background, x, orders, seed)
    return _checked(model, background, x, _by_walks(model, background, x, orders, seed))


def by_shap(model: Model, background: np.ndarray, x: np.ndarray, orders: int, seed: int) -> np.ndarray:
    """From as many sets of features as `orders` would walk through; exact if those are all there are.

    It is KernelSHAP, as shap's other explainers take seconds to compile.
    """
    import shap

    def worth(row: np.ndarray, players: np.ndarray, sets: np.ndarray) -> np.ndarray:
        # Any other feature goes with the first, so that the values add up even if it does matter.
        own = np.tile(sets[:, :1, None] > 0, len(row))
        own[:, 0, players] = sets
        mixed = np.where(own, row, background).reshape(-1, len(row))
        return model.predict(mixed).reshape(len(sets), -1).mean(1)

    samples, result = max(orders * (2 * x.shape[1] + 1), FEW_SETS), np.zeros(x.shape)
    # Sampled sets would give some of their noise to a feature that changes nothing.
    matters = _matters(model, background, x, seed) if 2 ** x.shape[1] > samples else np.ones(x.shape, bool)
    np.random.seed(seed % 2**32)
    for row, values, marked in zip(x, result, matters, strict=True):
        if len(players := np.flatnonzero(marked & differs(background, row).any(0))):
            # shap takes nearly equal numbers for equal, so it sees only which features are in a set.
            game = partial(in_batches, partial(worth, row, players), size=BATCH // len(background))
            explainer = shap.KernelExplainer(game, np.zeros((1, len(players))))
            values[players] = explainer.shap_values(
                np.ones(len(players)), nsamples=samples, l1_reg=False, silent=True
            )
    return _checked(model, background, x, result)


def _matters(model: Model, background: np.ndarray, x: np.ndarray, seed: int) -> np.ndarray:
    """For each row and feature, whether it moves the prediction on any walk from the background."""
    every = np.tile(np.arange(len(background))[:, None], len(x))
    return np.asarray(pairwise(model, x, background, every, np.random.default_rng(seed)).any(0))


def _checked(model: Model, background: np.ndarray, x: np.ndarray, values: np.ndarray) -> np.ndarray:
    apart = model.predict(background).mean() + values.sum(1) - model.predict(x)
    if np.abs(apart).max() > 1e-5 * model.output.scale:
        raise ArithmeticError("Shapley values do not add up: does the model score a row the same way twice?")
    return values


def drawn_backgrounds(
    scores: np.ndarray, size: int, count: int, rng: np.random.Generator, weights: np.ndarray | None = None
) -> np.ndarray:
    """`count` backgrounds, a column each: the places of a random row from each slice of the ranked scores."""
    size, shuffled = min(size, len(scores)), rng.permutation(len(scores))
    ranked = shuffled[np.argsort(scores[shuffled], kind="stable")]
    if weights is not None:
        shares = (np.arange(size)[:, None] + rng.random((size, count))) / size
        return ranked[np.searchsorted(np.cumsum(weights[ranked])[:-1], shares * weights.sum())]
    return ranked[
        (np.arange(size)[:, None] * len(scores) + rng.integers(len(scores), size=(size, count))) // size
    ]


def pairwise(
    model: Model, x: np.ndarray, pool: np.ndarray, backgrounds: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Contributions by background row, row of `x` and feature, from one order and its reverse for each pair.

    Each row has a column of `backgrounds`, which holds places in `pool`.
    """
    used, places = np.unique(backgrounds, return_inverse=True)
    lenders, places = pool[used], np.tile(places.reshape(backgrounds.shape), (2, 1))
    walks, shape = _walks(model, x, lenders), (len(backgrounds), x.shape[1])
    return np.stack(
        [_there_and_back(walks(own), row, shape, rng) for row, own in enumerate(places.T)], axis=1
    )


def in_like_orders(model: Model, background: np.ndarray, x: np.ndarray) -> np.ndarray:
    """Contributions from one order and its reverse for each background row. All rows of `x` get the same."""
    once = _one_order(model, background, x)
    return np.array([once(row, np.random.default_rng(0)) for row in range(len(x))])


def _one_order(
    model: Model, background: np.ndarray, x: np.ndarray
) -> Callable[[int, np.random.Generator], np.ndarray]:
    """From a row's place to its contributions, by one order and its reverse for each background row."""
    walk = _walks(model, x, background)(np.tile(np.arange(len(background)), 2))
    return lambda row, rng: _there_and_back(walk, row, background.shape, rng).mean(0)


def _walks(model: Model, x: np.ndarray, pool: np.ndarray) -> Callable[[np.ndarray], RowWalk]:
    return model.fast.walks(x, pool) if model.fast else lambda own: partial(_called, model, x, pool[own])


def _there_and_back(walk: RowWalk, row: int, shape: tuple[int, int], rng: np.random.Generator) -> np.ndarray:
    """Each feature's step, for each background row. `walk` starts from the background twice over."""
    count, features = shape
    turns = rng.permuted(np.tile(np.arange(features), (count, 1)), axis=1)
    turns = np.vstack([turns, features - 1 - turns])
    steps = np.take_along_axis(np.diff(walk(row, turns), axis=1), turns, axis=1)
    return (steps[:count] + steps[count:]) / 2


def _called(model: Model, x: np.ndarray, background: np.ndarray, row: int, turns: np.ndarray) -> np.ndarray:
    """The walk of a model that can only be called. A step that changes no value is not scored."""
    new = np.ones((len(background), x.shape[1] + 1), bool)
    np.put_along_axis(new, turns + 1, differs(background, x[row]), axis=1)

    def score(places: np.ndarray) -> np.ndarray:
        lines, steps = places.T
        return model.predict(np.where(turns[lines] < steps[:, None], x[row], background[lines]))

    return in_batches(score, np.argwhere(new))[np.cumsum(new) - 1].reshape(new.shape)


def _by_walks(model: Model, background: np.ndarray, x: np.ndarray, orders: int, seed: int) -> np.ndarray:
    """Each background row gets its own orders, which errs less than shared ones at the same cost."""
    once, rng = _one_order(model, background, x), np.random.default_rng(seed)
    result = np.zeros(x.shape)
    for row, _ in product(range(len(x)), range(orders)):
        result[row] += once(row, rng)
    return result / orders
