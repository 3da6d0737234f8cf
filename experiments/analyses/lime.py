"""LIME: a linear model of the predictions close to one person, with how well it fits."""

from collections.abc import Callable, Iterator
from importlib.util import find_spec
from itertools import combinations

import numpy as np
from sklearn.linear_model import Ridge
from sklearn.metrics import r2_score

from auditfolio.experiments.context import Case, Context, NotApplicable, Result
from auditfolio.experiments.data.bins import Bins
from auditfolio.experiments.data.dataset import Rows
from auditfolio.experiments.data.design import Design
from auditfolio.experiments.stats import intervals
from auditfolio.findings import Finding
from auditfolio.specs.analyses.lime import Weighed
from auditfolio.specs.settings import Settings

POOL = 5000
# lime's own sampler redraws every feature, and so fits the whole table rather than the case's surroundings.
KEPT = 0.8
# A run draws enough variations for its terms, within what a slow model can score.
DRAWS_A_TERM, FEWEST_DRAWS, MOST_DRAWS = 5, 800, 4000
# lime's default for tables, times the root of the number of features.
KERNEL_WIDTH = 0.75
# A term is in few draws, so lime's default of 1 would shrink it by several per cent.
PENALTY = 0.1
RUNS = 5
TOP = 3
POOR_FIT = 0.5
# Scores that differ by less than this share of their scale are the same but for rounding.
FLAT = 1e-9
UNCHANGED = -1


def run(context: Context[Settings]) -> Result:
    context.need_model()
    if not context.cases:
        raise NotApplicable("There are too few held-out rows to build a composite person from.")
    pool = context.sample(POOL)
    bins = [
        Bins.of(column, values) for column, values in zip(context.dataset.features, pool.x.T, strict=True)
    ]
    return Result([finding for case in context.cases for finding in _findings(context, case, pool, bins)])


def _findings(context: Context[Settings], case: Case, pool: Rows, bins: list[Bins]) -> Iterator[Finding]:
    weights, fits = _explain(context, case.x, pool, bins)
    runs = Design(np.arange(RUNS))
    for index, cut in enumerate(bins):
        detail = Weighed(state=cut.state(cut.codes(case.x[[index]])[0]), against="average")
        weight = intervals.mean(weights[:, index], runs)
        yield weight.finding("weight", row=case.row, feature=cut.column.name, detail=detail)
    fidelity = intervals.mean(fits, runs).clipped(0, 1)
    yield fidelity.finding("fidelity", row=case.row, verdict="poor" if fidelity.value < POOR_FIT else None)
    tops = [set(np.argsort(-np.abs(line))[:TOP]) for line in weights]
    shared = np.mean([len(one & other) / len(one) for one, other in combinations(tops, 2)])
    yield Finding(metric="stability", row=case.row, value=float(shared), n=RUNS)


def _explain(
    context: Context[Settings], own: np.ndarray, pool: Rows, bins: list[Bins]
) -> tuple[np.ndarray, np.ndarray]:
    """Each run's weights, and its R² on the next run's variations, which it was not fitted to."""
    terms, shares = _terms(own, pool, bins)
    features, count = shares.shape
    shape = RUNS, int(np.clip(DRAWS_A_TERM * count, FEWEST_DRAWS, MOST_DRAWS)), features
    rng = context.rng()
    lenders, kept = pool.design.draw(shape, rng), rng.random(shape) < KEPT
    varied = np.where(kept, own, pool.x[lenders, np.arange(features)])
    scores = context.model.predict(varied.reshape(-1, features)).reshape(RUNS, -1)
    if not count or np.ptp(scores) < FLAT * context.model.output.scale:
        return np.zeros((RUNS, features)), np.ones(RUNS)
    drawn = np.where(kept, UNCHANGED, terms[lenders, np.arange(features)])
    distances = np.sqrt((drawn != UNCHANGED).sum(2))

    def kernel(distance: np.ndarray) -> np.ndarray:
        return np.exp(-((distance / KERNEL_WIDTH) ** 2) / features / 2)

    def design(run: int) -> np.ndarray:
        marks = np.zeros((shape[1], count + 1))
        np.put_along_axis(marks, drawn[run], 1, axis=1)
        # UNCHANGED marks the spare last column.
        return marks[:, :-1]

    weights, fits = [], []
    for run in range(RUNS):
        linear = _fit_surrogate(design(run), scores[run], distances[run], kernel)
        other = (run + 1) % RUNS
        weights.append(-shares @ linear.coef_)
        fit = r2_score(scores[other], linear.predict(design(other)), sample_weight=kernel(distances[other]))
        fits.append(max(fit, 0))
    return np.array(weights), np.array(fits)


def _fit_surrogate(
    design: np.ndarray, scores: np.ndarray, distances: np.ndarray, kernel: Callable[[np.ndarray], np.ndarray]
) -> Ridge:
    """LIME's local surrogate: a ridge regression that is weighted by the kernel of each draw's distance.

    The lime package is optional, because it brings Matplotlib and scikit-image. It makes the same fit.
    """
    surrogate = Ridge(PENALTY)
    if not find_spec("lime"):
        # lime hands the matrix on in column order, which decides the last digits of the sums.
        return surrogate.fit(np.asfortranarray(design), scores, sample_weight=kernel(distances))
    from lime.lime_base import LimeBase

    LimeBase(kernel).explain_instance_with_data(
        design, scores[:, None], distances, 0, design.shape[1], "none", surrogate
    )
    return surrogate


def _terms(own: np.ndarray, pool: Rows, bins: list[Bins]) -> tuple[np.ndarray, np.ndarray]:
    """The term of each value in the pool, and for each feature the share of the pool that each term has.

    A term is one state of one feature. The case's own value has none.
    """
    starts = np.cumsum([0, *map(len, bins)])[:-1]
    states = np.column_stack([cut.codes(values) for cut, values in zip(bins, pool.x.T, strict=True)]) + starts
    differs = (pool.x != own) & ~(np.isnan(pool.x) & np.isnan(own))
    terms = np.full(pool.x.shape, UNCHANGED)
    seen, terms[differs] = np.unique(states[differs], return_inverse=True)
    weights = pool.design.relative
    counts = [np.bincount(line[line != UNCHANGED], weights[line != UNCHANGED], len(seen)) for line in terms.T]
    return terms, np.array(counts) / len(pool)
